"""Comparing everything that two servers hold."""

from collections.abc import Iterator

from tests.compat.differential.comparing import Difference, Duel
from tests.compat.differential.family import Step
from tests.compat.differential.replies import Request, parse
from tests.compat.differential.vocabulary import DATABASES
from tests.support import Client, ProtocolError
from tests.support.resp import Reply

CONTENTS = {
    "string": "GET KEY",
    "hash": "HGETALL KEY",
    "list": "LRANGE KEY 0 -1",
    "set": "SMEMBERS KEY",
    "zset": "ZRANGE KEY 0 -1 WITHSCORES",
    "stream": "XINFO STREAM KEY FULL COUNT 0",
}
SCANS = {"hash": b"HSCAN", "set": b"SSCAN", "zset": b"ZSCAN"}
MAX_PAGES = 20_000


def check_data(duel: Duel) -> Iterator[Difference]:
    """Reads every key that the oracle has from both servers, and follows every kind of cursor to its end."""
    oracle = duel.oracle.client
    for database in DATABASES:
        select = [b"SELECT", b"%d" % database]
        oracle(*select)
        keys = sorted(oracle("KEYS", "*"))
        steps = [Step([select, [b"KEYS", b"*"], [b"DBSIZE"]])]
        scans = [[b"SCAN"]]
        for key, kind in zip(keys, oracle.pipeline(["TYPE", key] for key in keys), strict=True):
            contents = [key if word == "KEY" else word.encode() for word in CONTENTS[kind].split()]
            requests = [select, [b"TYPE", key], [b"PEXPIRETIME", key], contents]
            if kind == "hash":
                fields = sorted(oracle("HKEYS", key))
                requests.append([b"HPEXPIRETIME", key, b"FIELDS", b"%d" % len(fields), *fields])
            if kind in SCANS:
                scans.append([SCANS[kind], key])
            steps.append(Step(requests))
        yield from duel.play(steps)
        for scan in scans:
            expected = _walk(oracle, scan)
            try:
                actual = _walk(duel.subject.client, scan)
            except (OSError, ProtocolError) as error:
                yield duel.failure(error, scan)
                return
            if expected != actual:
                yield Difference(len(duel.history) - 1, "walk", scan, expected, actual)


def _walk(client: Client, scan: Request) -> Reply:
    """The distinct items of all pages in sorted order, or the reply that was no page."""
    cursor = b"0"
    items: set[Reply] = set()
    for _ in range(MAX_PAGES):
        client.send(*scan, cursor, "COUNT", 5 if len(scan) == 1 else 40)
        (page,) = parse(client.read_raw())
        if len(page.items) != 2:
            return page
        cursor = page.items[0].text
        items.update(page.items[1].items)
        if cursor == b"0":
            return Reply(b"*", b"", tuple(sorted(items)))
    return Reply(b"?", b"the cursor never returned to 0")
