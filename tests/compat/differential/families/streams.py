"""Streams and consumer groups. IDs are given, not taken from the clock, except on the scratch key."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.grammar import Dice
from tests.compat.differential.judging import Exchange, any_count, close, help_text
from tests.compat.differential.vocabulary import INT64_MAX, keys, pool
from tests.support.resp import Reply

KEYS = (b"x1", b"x1", b"x1", b"{t}x2")
UINT64_MAX = 2**64 - 1
CLOCK_READINGS_FROM_MS = 10**12
ODD_IDS = ("0", "0-0", "0-1", "-", "+", "", "x", "1-", "-1", "1-x", "1-2-3", UINT64_MAX + 1, f"1-{UINT64_MAX}")
_odd_id = pool((*ODD_IDS, "$", ">", "(0", f"({UINT64_MAX}-{UINT64_MAX}", f"{UINT64_MAX}-{UINT64_MAX}"))
_odd_new_id = pool((*ODD_IDS, "0-*", "*-1"))


def _new_id(dice: Dice) -> bytes:
    if dice.misbehaves(0.05):
        return _odd_new_id(dice)
    return _rising_id(dice) if dice.random() < 0.7 else b"%d-*" % dice.stream_ms


def _rising_id(dice: Dice) -> bytes:
    dice.stream_ms += 1
    return dice.choice((b"%d", b"%d-0", b"%d-0", b"%d-1")) % dice.stream_ms


def _known_id(dice: Dice) -> bytes:
    """Probably that of a recent entry."""
    if dice.misbehaves(0.04):
        return _odd_id(dice)
    milliseconds = max(0, dice.stream_ms + 1 - int(dice.expovariate(dice.choice((0.2, 0.2, 0.02)))))
    return dice.choice((b"%d", b"%d-0", b"%d-0", b"%d-1")) % milliseconds


def _info(exchange: Exchange) -> bool:
    def agree(expected: Reply, actual: Reply, label: bytes) -> bool:
        if expected.kind != actual.kind or len(expected.items) != len(actual.items):
            return False
        if expected.kind != b":":
            labels = [b"", *(item.text for item in expected.items)]
            return expected.text == actual.text and all(map(agree, expected.items, actual.items, labels))
        is_time = label in (b"idle", b"inactive") or CLOCK_READINGS_FROM_MS < int(expected.text) < 2**62
        return label.startswith(b"radix-tree-") or close(expected, actual, exchange.slack_ms if is_time else 0)

    return agree(exchange.expected, exchange.actual, b"")


def _pending(exchange: Exchange) -> bool:
    """The long form's rows are ID, consumer, idle time and deliveries."""
    if len(exchange.request) == 3 or exchange.expected.shape() != exchange.actual.shape():
        return False
    return all(
        close(expected, actual, exchange.slack_ms if position % 4 == 2 else 0)
        for position, (expected, actual) in enumerate(
            zip(exchange.expected.leaves(), exchange.actual.leaves(), strict=True)
        )
    )


def _added(exchange: Exchange) -> bool:
    if exchange.request[1:3] != [b"scratch", b"*"] or not exchange.actual.text.endswith(b"-0"):
        return False
    expected, actual = (reply.text.removesuffix(b"-0") for reply in (exchange.expected, exchange.actual))
    return actual.isdigit() and abs(int(expected) - int(actual)) <= exchange.slack_ms


def _trimmed(exchange: Exchange) -> bool:
    """How much "~" removes is unspecified, but the exact trim that follows must remove just the rest."""
    if exchange.request[1] != b"scratch" or not any_count(exchange):
        return False
    rough = exchange.earlier("xtrim", "copy")
    if exchange.has(b"~") or rough is None or not rough.has(b"~"):
        return True
    expected, actual = zip(
        *((int(trim.expected.text), int(trim.actual.text)) for trim in (rough, exchange)), strict=True
    )
    return sum(expected) == sum(actual)


def _rough_trim(trim: str, strategy: str) -> Form:
    """Trims a copy roughly, then exactly: what is left shows whether the first removed too much."""
    requests = ("COPY $stream scratch", trim, f"XTRIM scratch {strategy}", "XRANGE scratch - +", "DEL scratch")
    return Form("; ".join(requests), 0.15, compare_events=False)


FAMILY = Family(
    "stream",
    keys=(b"x1", b"{t}x2"),
    settings=("stream-node-max-entries <100 | 100 | 3 | 10> stream-node-max-bytes <4096 | 4096 | 200>",),
    vocabulary={
        "stream": keys(KEYS),
        "new": _new_id,
        "rising": _rising_id,
        "future": pool((f"{10**14}-5", f"{10**14}-{UINT64_MAX}", f"{UINT64_MAX}-{UINT64_MAX}")),
        "id": _known_id,
        "after": lambda dice: b"(" + _known_id(dice),
        "from": "<- | - | $id | $after>",
        "to": "<+ | + | $id | $after>",
        "group": pool(("g1", "g1", "g1", "g2"), ("", "absent", b"g\xff"), 0.05),
        "consumer": pool(("alice", "bob"), ("", "carol", b"c\xff")),
        "length": pool((2, 5, 10, 30, 100, 1000), (0, 1, -1, "x", INT64_MAX)),
        # How far MAXLEN with ACKED gets depends on where Redis's nodes end, so it has a form of its own.
        "trim": "<MAXLEN [=] $length [KEEPREF | DELREF] | $references MINID [=] $id>",
        "entry": "<a $value | a $name b $name | ($member $value)+>",
        "read": pool((0, 1, 3, 10, 100, -1), (-2, "x", INT64_MAX)),
        # Entries are idle for a moment, for six days (IDLE) or since 1970 (TIME): never near one of these.
        "idle": pool((0, 0, 0, 0, 10**8, 10**9, 10**13), (-1, "x", INT64_MAX)),
        "claim": "{IDLE <0 | 500000000 | -1> | TIME <1000000 | -1 | 99999999999999> | RETRYCOUNT $count | FORCE"
        " | JUSTID | LASTID $id}",
        "block": pool((0, 1, 1000), (-1, "x", "0.5", INT64_MAX)),
        "references": "[KEEPREF | DELREF | ACKED]",
        "settle": "<XACK @stream @group @rising | XACKDEL @stream $group $references IDS 2 @rising $id"
        " | XDELEX @stream $references IDS 1 @rising | XCLAIM @stream @group $consumer 0 @rising $id $claim>",
    },
    forms=(
        Form("XADD $stream $new $entry", 10),
        Form("XADD $stream [NOMKSTREAM] [$trim] $new $entry", 2),
        Form("XADD $stream {NOMKSTREAM | $trim | LIMIT $count} $new $entry", 0.3),
        Form("?XADD scratch * $entry; DEL scratch", 0.3),
        Form("XADD scratch $future a 1; XADD scratch * a 2; DEL scratch", 0.1),
        Form("XTRIM $stream $trim", 0.5),
        Form("XTRIM $stream MAXLEN 0 ACKED", 0.1),
        _rough_trim("?XTRIM scratch MAXLEN ~ @length [LIMIT $count]", "MAXLEN @length"),
        _rough_trim("?XTRIM scratch MINID ~ @id [LIMIT $count]", "MINID @id"),
        _rough_trim("XADD scratch MAXLEN ~ @length [LIMIT $count] $rising a 1", "MAXLEN @length"),
        Form("XDEL $stream ($id)+", 1.5),
        Form("XDELEX $stream $references IDS ($id)#"),
        Form("XACKDEL $stream $group $references IDS ($id)#"),
        Form("XLEN $stream", 0.5),
        Form("XRANGE $stream $from $to [COUNT $count]", 1.5),
        Form("XREVRANGE $stream $to $from [COUNT $count]"),
        Form("XREAD [COUNT $count] STREAMS ($stream)+ (<$id | $id | 0 | '$' | +>)=", 1.5),
        Form("XSETID $stream <$id | $rising> {ENTRIESADDED <$count | 5000> | MAXDELETEDID $id}", 0.5),
        Form("XGROUP CREATE $stream $group <0 | '$' | $id> {MKSTREAM | ENTRIESREAD $read}", 2),
        Form("XGROUP CREATE $stream $group 0 MKSTREAM"),
        Form("XGROUP SETID $stream $group <0 | '$' | $id> [ENTRIESREAD $read]", 0.5),
        Form("XGROUP DESTROY $stream $group", 0.1),
        Form("XGROUP <CREATECONSUMER | DELCONSUMER> $stream $group $consumer", 0.7),
        Form("<XGROUP | XINFO> <HELP | NOSUCH>", 0.1),
        Form("XREADGROUP GROUP $group $consumer [COUNT $count] STREAMS $stream '>'", 3),
        Form("XREADGROUP GROUP $group $consumer {COUNT $count | NOACK} STREAMS ($stream)+ (<'>' | 0 | $id>)=", 2),
        Form("XACK $stream $group ($id)+", 1.5),
        Form("XADD @stream @rising $entry; XREADGROUP GROUP @group $consumer STREAMS @stream '>'; ?$settle", 2),
        Form("XPENDING $stream $group"),
        Form("XPENDING $stream $group [IDLE $idle] $from $to $count [$consumer]", 1.5),
        Form("XCLAIM $stream $group $consumer $idle ($id)+ $claim", 2),
        Form("XAUTOCLAIM $stream $group $consumer $idle $from {COUNT $count | JUSTID}", 1.5),
        Form("XINFO STREAM $stream [FULL [COUNT $count]]"),
        Form("XINFO GROUPS $stream", 1.5),
        Form("XINFO CONSUMERS $stream $group", 0.7),
        Form("OBJECT ENCODING $stream", 0.1),
        Form("XADD scratch 1 a 1; XREAD BLOCK $block STREAMS $stream scratch $id 0; DEL scratch", 0.3),
        Form("XREADGROUP GROUP $group $consumer BLOCK $block STREAMS $stream 0; XLEN $stream", 0.3),
        Form("MULTI; ?XREAD BLOCK $block STREAMS $stream <$id | '$'>; EXEC", 0.3, needs=["transactions"]),
        Form("MULTI; ?XREADGROUP GROUP $group bob BLOCK $block STREAMS $stream '>'; EXEC", 0.3, needs=["transactions"]),
    ),
    judges={
        "xadd": _added,
        "xtrim": _trimmed,
        "xpending": _pending,
        "xinfo|stream": _info,
        "xinfo|consumers": _info,
        "xinfo|help": help_text,
        "xgroup|help": help_text,
    },
)
