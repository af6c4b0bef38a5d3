"""Sets."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.judging import Exchange, random_picks, scan_page, unordered
from tests.compat.differential.vocabulary import INT64_MAX, INT64_MIN, keys, pool

KEYS = (b"e1", b"e2", b"{t}e3")
INTEGER_KEYS = (b"i1", b"i2")


def _members(exchange: Exchange) -> bool:
    """After SPOP, exactly the others remain. A compact set of integers is listed in ascending order."""
    previous = exchange.before[-1] if exchange.before else None
    if previous and previous.request[1:2] == [b"scratch"] and previous is exchange.earlier("spop"):
        popped = [leaf for leaf in previous.actual.leaves() if leaf.kind == b"$"]
        return sorted([*exchange.actual.items, *popped]) == sorted(previous.earlier_reply("smembers").items)
    return exchange.encoding != b"intset" and unordered(exchange)


FAMILY = Family(
    "set",
    keys=(*KEYS, *INTEGER_KEYS),
    # Were the limit for integers the lower one, a union's encoding would depend on the order of its members.
    settings=(
        "set-max-intset-entries 512 set-max-listpack-entries 128 set-max-listpack-value 64",
        "set-max-intset-entries <8 | 12> set-max-listpack-entries <0 | 4 | 8> set-max-listpack-value <8 | 64>",
    ),
    vocabulary={
        "set": keys((*KEYS, *KEYS, *INTEGER_KEYS)),
        "integers": keys(INTEGER_KEYS),
        "whole": pool(range(-2, 12), (32767, 32768, -32769, 2**31, -(2**31) - 1, INT64_MAX, INT64_MIN)),
        "element": "<$member | $member | $whole>",
    },
    forms=(
        Form("SADD $set ($element)+", 4),
        Form("SADD $integers ($whole)+", 3),
        Form("SADD $set ($numbered)*", 0.2),
        Form("DEL @set; SADD @set <($fresh)* | ($fresh_integer)* [$member]>; OBJECT ENCODING @set", 0.3),
        Form("SREM $set ($element)+", 2),
        Form("SREM $set ($numbered)*", 0.2),
        Form("DEL $set", 0.5),
        Form("SMOVE $set $set $element", 2),
        Form("SCARD $set"),
        Form("SISMEMBER $set $element"),
        Form("SMISMEMBER $set ($element)+"),
        Form("OBJECT ENCODING @set; ?SMEMBERS @set", 2),
        Form("<SINTER | SUNION | SDIFF> ($set)+", 2),
        Form("<SINTERSTORE | SUNIONSTORE> $set ($set)+", 1.4),
        # Redis sometimes encodes a difference as its first operand needed; the union gives it the smallest encoding.
        Form("?SDIFFSTORE @set ($set)+; SUNIONSTORE @set @set", 0.7),
        Form("SINTERCARD ($set)# [LIMIT $count]"),
        Form("SMEMBERS @set; ?SRANDMEMBER @set [$picks]", 0.7),
        Form("COPY $set scratch; SMEMBERS scratch; ?SPOP scratch [$count]; SMEMBERS scratch; DEL scratch", 0.7),
        Form("SPOP @set <0 | 100000 | -1>; SCARD @set", 0.2),
        Form("OBJECT ENCODING @set; SMEMBERS @set; ?SSCAN @set $cursor $scan_options", 0.7),
    ),
    judges={
        "smembers": _members,
        "sinter": unordered,
        "sunion": unordered,
        "sdiff": unordered,
        "srandmember": random_picks,
        "spop": lambda exchange: random_picks(exchange) if exchange.request[1] == b"scratch" else unordered(exchange),
        "sscan": scan_page,
    },
)
