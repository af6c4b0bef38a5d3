"""SORT, over lists, sets and sorted sets."""

from itertools import pairwise

from tests.compat.differential.family import Family, Form
from tests.compat.differential.judging import Exchange, unordered
from tests.compat.differential.vocabulary import pool


def _unsorted_set(exchange: Exchange) -> bool:
    """A set that BY leaves unsorted comes in any order, so with LIMIT only the length is known."""
    words = exchange.request
    unsorted = any(word.upper() == b"BY" and b"*" not in pattern for word, pattern in pairwise(words))
    if not unsorted or words[1] != b"sort:set":
        return False
    return len(exchange.expected.items) == len(exchange.actual.items) if exchange.has(b"LIMIT") else unordered(exchange)


FAMILY = Family(
    "sort",
    vocabulary={
        # Keys and members are its own: under ALPHA, the order of strings that differ only after a NUL is unspecified.
        "source": pool(("sort:list", "sort:list", "sort:set", "sort:zset"), ("absent", "w_1")),
        "item": pool((*range(1, 9), 10, -1, "2.5", "1e1"), ("a", "B", "", " 1", "inf", "nan", "0x2", b"\xff"), 0.02),
        "weight_key": pool(f"w_{n}" for n in range(1, 9)),
        "object_key": pool(f"o_{n}" for n in range(1, 9)),
        "weight": pool((*range(5), "-1.5"), ("a", ""), 0.03),
        "by": pool(("w_*", "w_*", "o_*->f", "nosort", "none_*")),
        "get": pool(("#", "w_*", "o_*->f", "o_*->g", "o_*", "fixed", "o_*->", "*", "w_*->f")),
        "options": "{ASC | DESC | LIMIT <0 | 1 | $index> <$count | -1> | GET $get | GET $get}",
        "how": "[ALPHA] $options",
    },
    forms=(
        Form("RPUSH sort:list ($item)+", needs=["list"]),
        Form("SADD sort:set ($item)+", needs=["set"]),
        Form("ZADD sort:zset ($weight $item)+", needs=["sorted-set"]),
        Form("HSET $object_key <f | g> $weight", needs=["hash"]),
        Form("SET $weight_key $weight"),
        Form("DEL $source", 0.3),
        Form("<SORT | SORT_RO> $source $how", 4),
        Form("<SORT | SORT_RO> sort:list BY $by $options"),
        # Weights are looked up in the order in which the members happen to be stored, and misses are events.
        Form("<SORT | SORT_RO> $source BY $by $options", 2, compare_events=False),
        Form(
            "SORT $source BY $by $options STORE sort:result; LRANGE sort:result 0 -1", 1, ["list"], compare_events=False
        ),
        Form("SORT_RO $source STORE sort:result", 0.1),
        Form("SORT $source $how STORE sort:result; LRANGE sort:result 0 -1", 2, needs=["list"]),
        # Under BY with ALPHA the order of equal weights is unspecified, so these are distinct.
        Form(
            "RPUSH scratch 1 2 3; MSET a_1 $fresh a_2 $fresh a_3 $fresh;"
            " SORT scratch BY a_* ALPHA $options; DEL scratch",
            0.5,
            needs=["list"],
        ),
    ),
    judges={"sort": _unsorted_set, "sort_ro": _unsorted_set},
)
