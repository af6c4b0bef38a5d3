"""Strings and counters."""

from itertools import pairwise

from tests.compat.differential.family import Family, Form
from tests.compat.differential.grammar import Dice
from tests.compat.differential.replies import Request
from tests.compat.differential.vocabulary import INT64_MAX, NOT_INTEGERS, keys, pool

KEYS = (b"s1", b"s2", b"s3", b"{t}s4")
COUNTERS = (b"n1", b"n2")
# What DIGEST gives for "a" and "b".
DIGESTS = ("e6c632b61e964e1f", "575a0b1c44d8843f", "E6C632B61E964E1F")


def _text(dice: Dice) -> bytes:
    return bytes(dice.choices(b"abc", k=dice.randrange(30)))


def _gets_two_replies(request: Request) -> bool:
    """To SET with GET and a digest of the wrong length, Redis sends the old value and then an error as well."""
    words = [word.upper() for word in request]
    if words[:1] != [b"SET"] or b"GET" not in words[3:]:
        return False
    return any(option in (b"IFDEQ", b"IFDNE") and len(digest) != 16 for option, digest in pairwise(words[3:]))


FAMILY = Family(
    "string",
    keys=(*KEYS, *COUNTERS),
    vocabulary={
        "string": keys(KEYS),
        "counter": keys(COUNTERS),
        "digest": pool(DIGESTS, ("z" * 16, "0" * 16), 0.2),
        "bad_digest": pool(("", "abc", "0" * 17)),
        "condition": "<IFEQ $name | IFNE $name | IFEQ $value | IFDEQ $digest | IFDNE $digest>",
        "offset": pool((*range(12), 40, 300), (-1, 20_000, 512 * 2**20, INT64_MAX, *NOT_INTEGERS)),
        "text": _text,
        "lapsed": "<GET @string | APPEND @string a | INCR @string | SETNX @string a | GETDEL @string"
        " | SET @string a <XX | GET | KEEPTTL> | STRLEN @string | SETRANGE @string 1 a | GETEX @string PERSIST>",
    },
    forms=(
        Form("SET $string $value", 4),
        Form("SET $string <a | b>"),
        Form("SET $string $value [NX | XX | $condition] [GET] [$expiry | KEEPTTL]", 5),
        Form("SET $string $value {NX | XX | $condition | GET | $expiry | KEEPTTL}", 2),
        Form("<SET $string a | DELEX $string> <IFDEQ | IFDNE> $bad_digest", 0.2),
        Form("SET $counter <$integer | $float>", 2),
        Form("<SETNX | GETSET | APPEND> $string $value", 4),
        Form("SETEX $string $seconds $value"),
        Form("PSETEX $string $milliseconds $value"),
        Form("<MSET | MSETNX> ($string $value)+", 2),
        Form("MSET ($numbered $value)*", 0.03),
        Form("MSETEX ($string $value)# [NX | XX] [$expiry | KEEPTTL]"),
        Form("MSETEX ($string $value)# {NX | XX | $expiry | KEEPTTL}", 0.5),
        Form("<GET | GET | STRLEN | DIGEST | GETDEL> <$string | $counter>", 6),
        Form("MGET ($key)+"),
        Form("GETEX $string [$expiry | PERSIST]"),
        Form("GETEX $string {$expiry | PERSIST}", 0.5),
        Form("DELEX $string [$condition]", 2),
        Form("<GETRANGE | SUBSTR> $string $index $index", 3),
        Form("SETRANGE $string $offset $value", 2),
        Form("<INCR | DECR> $counter", 2),
        Form("<INCRBY | DECRBY> $counter $integer", 3),
        Form("INCRBYFLOAT $counter $float", 2),
        Form("<APPEND $counter 1 | SETRANGE $counter 0 2>", 0.5),
        Form("OBJECT ENCODING <$string | $counter>", 3),
        # LCS takes quadratic time, so its second key is always short.
        Form("MSET lcs1 $text lcs2 $text; ?LCS <lcs1 | lcs1 | $string> lcs2 {LEN | IDX | IDX WITHMATCHLEN}"),
        Form("MSET lcs1 $text lcs2 $text; ?LCS lcs1 lcs2 IDX MINMATCHLEN $count [WITHMATCHLEN]", 0.5),
        Form("PEXPIRE @string 1; DEBUG SLEEP 0.003; $lapsed; PTTL @string", 0.04),
    ),
    never_drawn=_gets_two_replies,
    valkey_forms=(
        Form("SET $key <a | b | 1 | ''>", 2),
        Form("DELIFEQ $key <a | b | 1 | 01 | ''>", 4),
        Form("GET $key"),
        Form("DEL $key"),
        Form("RPUSH $key a", 0.3, needs=["list"]),
    ),
)
