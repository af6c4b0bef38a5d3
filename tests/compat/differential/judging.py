"""Deciding whether replies whose bytes differ still mean the same. Families choose a judge for each such command."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from tests.compat.differential.replies import Request, command_name, relayed
from tests.compat.differential.vocabulary import FIXED_DEADLINES_FROM_SECONDS
from tests.support.resp import Reply

QUEUED = Reply(b"+", b"QUEUED")


@dataclass(frozen=True)
class Exchange:
    """A request with the oracle's reply and the subject's. A judge sees it only if both are of one kind, no error."""

    request: Request
    expected: Reply
    actual: Reply
    before: Sequence["Exchange"]  # The step's earlier exchanges.
    slack_ms: int  # The episode's age, which bounds how far apart the two servers' readings of the clock were.

    def has(self, keyword: bytes) -> bool:
        return any(word.upper() == keyword for word in self.request[2:])

    def earlier(self, *names: str) -> "Exchange | None":
        return next((other for other in reversed(self.before) if command_name(other.request) in names), None)

    def earlier_reply(self, *names: str) -> Reply:
        """The oracle's reply to the step's latest command of those names, or a null."""
        other = self.earlier(*names)
        return other.expected if other else Reply(b"_")

    @property
    def encoding(self) -> bytes:
        """The key's encoding, if the step has asked for it and only listed the key since; otherwise empty."""
        for other in reversed(self.before):
            name = command_name(other.request)
            if name == "object|encoding" and other.request[2:] == self.request[1:2]:
                return other.expected.text
            if name not in LISTINGS:
                break
        return b""


Judge: TypeAlias = Callable[[Exchange], bool]
LISTINGS = ("keys", "hkeys", "hgetall", "smembers", "zrange")


def groups(items: Sequence[Reply], width: int) -> list[tuple[Reply, ...]]:
    return [tuple(items[start : start + width]) for start in range(0, len(items), width)]


def unordered(exchange: Exchange, width: int = 1) -> bool:
    expected, actual = exchange.expected.items, exchange.actual.items
    return bool(expected) and sorted(groups(expected, width)) == sorted(groups(actual, width))


def close(expected: Reply, actual: Reply, slack: int) -> bool:
    """Whether two readings of a clock agree. Negative numbers are codes, not times."""
    if expected.kind != b":" or actual.kind != b":" or b"-" in expected.text + actual.text:
        return expected == actual
    return abs(int(expected.text) - int(actual.text)) <= slack


def times(unit_ms: int, absolute: bool) -> Judge:
    """The judge of TTL, PEXPIRETIME and their like, for one key or several fields."""

    def judge(exchange: Exchange) -> bool:
        def agree(expected: Reply, actual: Reply) -> bool:
            fixed = absolute and int(expected.text) * unit_ms >= FIXED_DEADLINES_FROM_SECONDS * 1000
            return close(expected, actual, 0 if fixed else exchange.slack_ms // unit_ms + 1)

        expected, actual = exchange.expected, exchange.actual
        return expected.shape() == actual.shape() and all(map(agree, expected.leaves(), actual.leaves()))

    return judge


def any_count(exchange: Exchange) -> bool:
    return exchange.actual.kind == b":" and exchange.actual.text.isdigit()


def help_text(exchange: Exchange) -> bool:
    return {line.kind for line in exchange.actual.items} == {b"+"}


def random_picks(exchange: Exchange) -> bool:
    """As many as the oracle picked, all from the step's listing, and distinct unless the count is negative."""
    listing = exchange.earlier(*LISTINGS)
    if listing is None or exchange.expected.shape() != exchange.actual.shape():
        return False
    listed_width = 2 if command_name(listing.request) in ("hgetall", "zrange") else 1
    width = 2 if len(exchange.request) == 4 else 1
    candidates = {group[:width] for group in groups(listing.expected.leaves(), listed_width)}
    picks = groups(exchange.actual.leaves(), width)
    may_repeat = len(exchange.request) > 2 and exchange.request[2].startswith(b"-")
    return candidates.issuperset(picks) and (may_repeat or len(set(picks)) == len(picks))


def scan_page(exchange: Exchange) -> bool:
    """A compact collection comes whole. Otherwise a page holds only listed names, and a full walk misses none."""
    name = command_name(exchange.request)
    if [item.kind for item in exchange.actual.items] != [b"$", b"*"]:
        return False
    (expected_cursor, expected_page), (cursor, page) = exchange.expected.items, exchange.actual.items
    width = 2 if name == "zscan" or (name == "hscan" and not exchange.has(b"NOVALUES")) else 1
    expected, actual = groups(expected_page.items, width), groups(page.items, width)
    encoding = exchange.encoding
    if name != "scan" and encoding not in (b"hashtable", b"skiplist"):
        order_is_free = encoding == b"listpackex" or (name, encoding) == ("sscan", b"listpack")
        return order_is_free and cursor == expected_cursor and sorted(expected) == sorted(actual)
    from_start = not exchange.request[1 if name == "scan" else 2].strip(b"0 ")
    if from_start and cursor.text == b"0" and not set(expected) <= set(actual):
        return False
    if from_start and expected_cursor.text == b"0" and not set(actual) <= set(expected):
        return False
    return cursor.text.isdigit() and {group[0] for group in actual} <= set(exchange.earlier_reply(*LISTINGS).items)


def without_identity(reply: Reply) -> Reply:
    """HELLO's reply with the values that name the server and the connection blanked; any other reply unchanged."""
    if not reply.items or reply.items[0].text != b"server" or len(reply.items) % 2:
        return reply
    items: list[Reply] = []
    for field, value in groups(reply.items, 2):
        own = field.text in (b"version", b"id", b"modules") or value.text in (b"redis", b"valkey")
        items += [field, Reply(value.kind) if own else value]
    return reply._replace(items=tuple(items))


def in_settled_order(messages: Sequence[Reply]) -> list[Reply]:
    """What a subscriber received, with the order fixed among a message's patterns and among dropped subscriptions."""
    settled: list[Reply] = []
    for topic, run in groupby(messages, lambda message: message.items[0].text if message.items else b""):
        batch = list(run)
        if topic == b"pmessage":
            for _, copies in groupby(batch, lambda message: message.items[2:]):
                settled += sorted(copies)
        elif topic.endswith(b"unsubscribe"):
            channels = sorted(message.items[1:2] for message in batch)
            for message, channel in zip(batch, channels, strict=True):
                settled.append(message._replace(items=(message.items[0], *channel, *message.items[2:])))
        else:
            settled += map(without_identity, batch)
    return settled


def first_mismatch(
    requests: Sequence[Request],
    expected: Sequence[Reply],
    actual: Sequence[Reply],
    judges: Mapping[str, Judge],
    slack_ms: int,
) -> Exchange | None:
    """The first request whose replies disagree, looking inside EXEC. Each request must have one reply on each side."""
    done: list[Exchange] = []
    queued: list[Request] = []
    for request, wanted, got in zip(map(relayed, requests), expected, actual, strict=True):
        triples = [(request, wanted, got)]
        if wanted == QUEUED:
            queued.append(request)
        elif command_name(request) in ("exec", "discard", "reset"):
            if wanted.kind == got.kind == b"*" and len(wanted.items) == len(got.items) == len(queued):
                triples = list(zip(queued, wanted.items, got.items, strict=True))
            queued = []
        for triple in triples:
            exchange = Exchange(*triple, before=tuple(done), slack_ms=slack_ms)
            if not _agrees(exchange, judges):
                return exchange
            done.append(exchange)
    return None


def _agrees(exchange: Exchange, judges: Mapping[str, Judge]) -> bool:
    if exchange.expected == exchange.actual:
        return True
    if exchange.expected.kind != exchange.actual.kind or exchange.expected.is_error or exchange.expected == QUEUED:
        return False
    judge = judges.get(command_name(exchange.request))
    return judge is not None and judge(exchange)
