"""Where the differential test allows two replies to differ, it must still refuse wrong ones."""

import pytest

from tests.compat.differential.families import JUDGES
from tests.compat.differential.judging import first_mismatch
from tests.support.resp import Reply

SLACK_MS = 50


def reply(value):
    if isinstance(value, list):
        return Reply(b"*", b"", tuple(map(reply, value)))
    if value == "QUEUED":
        return Reply(b"+", b"QUEUED")
    return Reply(b":" if isinstance(value, int) else b"$", str(value).encode())


ABC = ["a", "b", "c"]
HASH = ["f", "1", "g", "2"]
FIXED = 30_000_000_000_000
BIG = {"OBJECT ENCODING k": "hashtable", "SMEMBERS k": ABC}

# Earlier requests with their replies; the request; the oracle's reply; one that is allowed; some that are not.
CASES = [
    ({}, "KEYS *", ABC, ["c", "a", "b"], [["a", "b"], ["a", "b", "b"], []]),
    ({}, "HGETALL k", HASH, ["g", "2", "f", "1"], [["f", "2", "g", "1"]]),
    ({"OBJECT ENCODING k": "listpack"}, "HGETALL k", HASH, HASH, [["g", "2", "f", "1"]]),
    ({"OBJECT ENCODING k": "intset"}, "SMEMBERS k", ["1", "2"], ["1", "2"], [["2", "1"]]),
    ({}, "PTTL k", 10_000, 10_040, [10_100, -1, "10000"]),
    ({}, "TTL k", -1, -1, [-2, 0]),
    ({}, "PEXPIRETIME k", FIXED, FIXED, [FIXED + 1]),
    ({}, "HPTTL k FIELDS 2 f g", [900, -1], [910, -1], [[900, -2], [900], [2000, -1]]),
    ({"KEYS *": ABC}, "RANDOMKEY", "a", "c", ["d"]),
    ({"SMEMBERS k": ABC}, "SRANDMEMBER k 2", ["a", "b"], ["c", "a"], [["a", "a"], ["a"], ["a", "d"]]),
    ({"SMEMBERS k": ABC}, "SRANDMEMBER k -2", ["a", "b"], ["c", "c"], [["c"], ["d", "d"]]),
    ({"HGETALL k": HASH}, "HRANDFIELD k 1 WITHVALUES", ["f", "1"], ["g", "2"], [["g", "1"], ["1", "g"]]),
    (BIG, "SSCAN k 0 MATCH [ab]", ["0", ["a", "b"]], ["7", ["b"]], [["0", ["a"]], ["7", ["c"]], ["x", []]]),
    ({"OBJECT ENCODING k": "listpack"}, "SSCAN k 0", ["0", ABC], ["0", ABC[::-1]], [["7", ["a"]]]),
    ({"DEL k": 0, "RPUSH k a": 1}, "OBJECT ENCODING k", "listpack", "listpack", ["quicklist"]),
    ({}, "OBJECT ENCODING k", "quicklist", "listpack", ["hashtable"]),
    ({}, "XPENDING k g - + 9", [["1-0", "c", 5, 1]], [["1-0", "c", 9, 1]], [[["1-0", "c", 5, 2]]]),
    ({}, "XINFO CONSUMERS k g", ["pending", 1, "idle", 5], ["pending", 1, "idle", 9], [["pending", 2, "idle", 5]]),
    ({}, "GEOSEARCH k FROMMEMBER a BYRADIUS 1 m ASC", ABC, ABC, [ABC[::-1]]),
    ({}, "SORT sort:set BY w_*", ABC, ABC, [ABC[::-1]]),
    ({"MULTI": "OK", "KEYS *": "QUEUED", "GET k": "QUEUED"}, "EXEC", [ABC, "v"], [ABC[::-1], "v"], [[ABC, "w"], [ABC]]),
]


@pytest.mark.parametrize(
    ("before", "command", "expected", "allowed", "refused"), CASES, ids=[case[1] for case in CASES]
)
def test_judge(before, command, expected, allowed, refused):
    def agrees(actual):
        requests = [line.encode().split() for line in (*before, command)]
        earlier = [reply(value) for value in before.values()]
        return not first_mismatch(requests, [*earlier, reply(expected)], [*earlier, reply(actual)], JUDGES, SLACK_MS)

    assert agrees(allowed)
    assert not [actual for actual in refused if agrees(actual)]
