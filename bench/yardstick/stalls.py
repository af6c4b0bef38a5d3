"""How long big collections keep another client waiting.

One thread both sends the work and times the bystander, asking again and again until the work's replies have come.
So neither Python's interpreter lock nor the scheduler adds to the figures.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from bench.yardstick.loading import batches, exchange, load, template
from bench.yardstick.trial import Figures, Trial, knows
from tests.support import Server, encode
from tests.support.usage import resident_bytes

MEMBER = "m%09d"
MEMBERS_PER_REQUEST = 100
PATIENCE_SECONDS = 300
QUIET_SECONDS = 1

# The words that start a request, and the words of one member.
KINDS = {
    "hash": (("HSET", "big"), (MEMBER, "v")),
    "set": (("SADD", "big"), (MEMBER,)),
    "sorted set": (("ZADD", "big"), ("%010d", MEMBER)),
    "list": (("RPUSH", "big"), (MEMBER,)),
    "stream": (("XADD", "big", "*"), ("f", MEMBER)),
}

# The requests that do away with the collection, given a memory limit that it does not fit in.
ENDINGS: dict[str, Callable[[int], list[tuple[object, ...]]]] = {
    "is deleted": lambda _: [("DEL", "big")],
    "is overwritten": lambda _: [("SET", "big", "v")],
    "expires": lambda _: [("PEXPIRE", "big", 10)],
    "is evicted": lambda limit: [("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", limit)],
}


class Bystander:
    """Another client, which remembers its slowest reply."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._worker, self._client = server.connect(timeout=PATIENCE_SECONDS), server.connect(timeout=PATIENCE_SECONDS)
        self._slowest = 0.0

    def __call__(self, *command: object) -> Any:
        start = time.perf_counter()
        reply = self._client(*command)
        self._slowest = max(self._slowest, time.perf_counter() - start)
        return reply

    def take_slowest_ms(self) -> float:
        slowest, self._slowest = self._slowest, 0.0
        return slowest * 1000

    def used_memory(self) -> int:
        return int(self("INFO", "memory").split(b"used_memory:")[1].split()[0])

    def watch_requests(self, requests: Iterable[bytes]) -> None:
        for batch in batches(requests):
            exchange(self._worker, batch, meanwhile=lambda: self("PING"))

    def watch_until(self, done: Callable[[], bool]) -> None:
        """Watches until `done`, and then for as long as the server keeps freeing memory."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the data was not freed within {PATIENCE_SECONDS} s")
            self._watch_for(0.01)
        while True:
            used, resident = self.used_memory(), resident_bytes(self._server)
            self._watch_for(QUIET_SECONDS)
            if self.used_memory() >= used and resident_bytes(self._server) >= resident:
                return

    def _watch_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self("PING")


def _runs(members: int, length: int) -> Iterator[range]:
    return (range(first, min(first + length, members)) for first in range(0, members, length))


def _growth(kind: str, members: int) -> Iterator[bytes]:
    start, member = KINDS[kind]
    pattern = cache(lambda count: template(*start, *member * count))
    if kind == "stream":
        return map(pattern(1).__mod__, range(members))
    runs = _runs(members, MEMBERS_PER_REQUEST)
    if kind == "sorted set":  # Scores in no order, so that inserts land all over the tree.
        return (pattern(len(run)) % tuple([x for n in run for x in (n * 2654435761 % 2**32, n)]) for run in runs)
    return (pattern(len(run)) % tuple(run) for run in runs)


def _life(server: Server, kind: str, members: int, ending: str | None) -> Figures:
    bystander = Bystander(server)
    empty = bystander.used_memory()
    bystander.take_slowest_ms()
    bystander.watch_requests(_growth(kind, members))
    yield "grows", bystander.take_slowest_ms()
    if ending:
        size = bystander.used_memory() - empty
        bystander.watch_requests(map(encode, ENDINGS[ending](empty + size // 2)))
        bystander.watch_until(lambda: bystander.used_memory() <= empty + size // 2)
        yield ending, bystander.take_slowest_ms()


def _fields_falling_due(server: Server, fields: int) -> float:
    start = time.time()
    load(server.client, _growth("hash", fields))
    server.client("HSET", "big", "lasting", "v")
    due = time.time() + 1 + 5 * (time.time() - start)
    expire = cache(lambda count: template("HPEXPIREAT", "big", int(due * 1000), "FIELDS", count, *[MEMBER] * count))
    load(server.client, (expire(len(run)) % tuple(run) for run in _runs(fields, MEMBERS_PER_REQUEST)))
    if time.time() > due:
        raise RuntimeError("the fields fell due before they were loaded; is the machine busy?")
    time.sleep(max(0, due - 0.1 - time.time()))
    bystander = Bystander(server)
    bystander.watch_until(lambda: bystander("HLEN", "big") == 1)
    return bystander.take_slowest_ms()


def stalls(trial: Trial, members: int = 10_000_000, fields: int = 1_000_000) -> Figures:
    """Another client's slowest reply during the life of one big collection, which is built anew for each ending."""
    for kind, (start, _) in KINDS.items():
        endings: list[str | None] = [ending for ending in ENDINGS if trial.wants(f"{kind} {ending}, ms")]
        if not endings and trial.wants(f"{kind} grows, ms"):
            endings = [None]
        for ending in endings:
            with trial.server() as server:
                if not knows(server, start[0]):
                    break
                for event, slowest_ms in _life(server, kind, members, ending):
                    if event != "grows" or ending == endings[0]:
                        yield f"{kind} {event}, ms", slowest_ms
    if trial.wants(row := "fields fall due together, ms"):
        with trial.server() as server:
            if knows(server, "HPEXPIREAT"):
                yield row, _fields_falling_due(server, fields)
