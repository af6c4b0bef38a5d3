"""Commands for keys of any type, and for whole databases."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.judging import Exchange, any_count, help_text, random_picks, scan_page, times, unordered
from tests.compat.differential.vocabulary import pool


def _encoding(exchange: Exchange) -> bool:
    """When a list that has shrunk is compact again depends on its chunks; one that has only grown is compared.

    A whole number is `int` whichever command wrote it, where the peers keep INCRBYFLOAT's as text.
    """
    # Redis's text is raw once it has been beside a long key.
    if exchange.expected.text in (b"embstr", b"raw") and exchange.actual.text == b"int":
        return True
    names = {exchange.expected.text, exchange.actual.text}
    just_made = [(other.request[0], other.request[1:2]) for other in exchange.before[-2:]] == [
        (command, exchange.request[2:]) for command in (b"DEL", b"RPUSH")
    ]
    return names == {b"listpack", b"quicklist"} and not just_made


FAMILY = Family(
    "generic",
    keys=(b"g1", b"g2", b"{t}g3"),
    vocabulary={
        "type": pool(("string", "hash", "list", "set", "zset", "stream"), ("STRING", "none", "junk", "")),
        "when": "<[NX | XX | GT | LT] | {NX | XX | GT | LT}>",
        "lapsed": "<EXISTS @key | TYPE @key | DEL @key | PERSIST @key | EXPIRE @key 5000 | RENAME @key g1 | TOUCH @key"
        " | MOVE @key 1 | COPY @key g1 | OBJECT ENCODING @key | TTL @key>",
    },
    forms=(
        Form("SET $key $value [$expiry]"),
        Form("<DEL | UNLINK> ($key)+"),
        Form("<EXISTS | TOUCH> ($key)+"),
        Form("TYPE $key"),
        Form("<RENAME | RENAMENX> $key $key", 1.5),
        Form("COPY $key $key {REPLACE | REPLACE | DB $db}", 1.5),
        Form("MOVE $key $db", 0.5),
        Form("EXPIRE $key $seconds $when"),
        Form("PEXPIRE $key $milliseconds $when"),
        Form("EXPIREAT $key $unix_seconds $when"),
        Form("PEXPIREAT $key $unix_milliseconds $when"),
        Form("<TTL | PTTL | EXPIRETIME | PEXPIRETIME> $key", 3),
        Form("PERSIST $key", 0.5),
        Form("PEXPIREAT @key $unix_milliseconds; ...; ...; PEXPIRETIME @key", 2),
        Form("PEXPIRE @key 1; DEBUG SLEEP 0.003; $lapsed; EXISTS @key", 0.03),
        Form("KEYS $glob", 0.5),
        # Which lapsed keys these two meet and remove is a matter of order, so a whole scan first removes them all.
        Form("KEYS *; SCAN 0 COUNT 100000; ?RANDOMKEY", 0.3, compare_events=False),
        Form("KEYS *; SCAN 0 COUNT 100000; ?SCAN $cursor $scan_options [TYPE $type]", 0.5, compare_events=False),
        Form("OBJECT <ENCODING | ENCODING | IDLETIME | FREQ> $key", 1.6),
        # Within a transaction, the peers also count the queued request that brought the value.
        Form("OBJECT REFCOUNT $key", 0.4, nests=False),
        Form("OBJECT <HELP | NOSUCH>", 0.1),
        Form("DBSIZE", 0.3),
        Form("SELECT $db", 0.2),
        Form("SWAPDB $db $db", 0.1),
        Form("<FLUSHDB | FLUSHALL> [SYNC | ASYNC]", 0.04),
    ),
    judges={
        "ttl": times(1000, absolute=False),
        "pttl": times(1, absolute=False),
        "expiretime": times(1000, absolute=True),
        "pexpiretime": times(1, absolute=True),
        "keys": unordered,
        "randomkey": random_picks,
        "scan": scan_page,
        "object|encoding": _encoding,
        "object|idletime": any_count,
        "object|help": help_text,
    },
)
