"""Each policy, under several times more writes than the limit holds."""

import pytest

from tests.process.helpers import MIB
from tests.support import ReplyError, wait_for
from tests.support.usage import resident_bytes

LIMIT = 8 * MIB
SLACK = MIB  # A server may be over the limit by its buffers and the last writes.
VALUE = bytes(1000)
WRITES = 4 * LIMIT // len(VALUE)
OOM = r"^OOM command not allowed when used memory > 'maxmemory'\.$"
VOLATILE = ["volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"]


def write(client, prefix, count, *options):
    client.pipeline(("SET", f"{prefix}:{number}", VALUE, *options) for number in range(count))


def present(client, prefix, count):
    return client("EXISTS", *(f"{prefix}:{number}" for number in range(count)))


def write_until_refused(client):
    """Returns how many writes were taken."""
    with pytest.raises(ReplyError, match=OOM):
        for number in range(WRITES):
            client("SET", f"filler:{number}", VALUE)
    return number


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu", "allkeys-random", *VOLATILE])
def test_every_write_is_taken_and_memory_stays_bounded(start_server, policy):
    server = start_server("--maxmemory", LIMIT, "--maxmemory-policy", policy)
    client, empty = server.client, resident_bytes(server)
    volatile = policy in VOLATILE
    write(client, "lasting", 500)
    write(client, "key", WRITES, *(["EX", 3600] if volatile else []))

    info = client.info()
    keys = int(info["db0"].split(",")[0].removeprefix("keys="))
    assert keys + int(info["evicted_keys"]) == 500 + WRITES
    assert keys * len(VALUE) > LIMIT / 2
    assert int(info["used_memory"]) <= LIMIT + SLACK
    wait_for(lambda: resident_bytes(server) - empty < LIMIT + SLACK, "resident memory is near the limit")
    if volatile:
        assert present(client, "lasting", 500) == 500


@pytest.mark.parametrize("policy", ["noeviction", *VOLATILE])
def test_writes_are_refused_when_nothing_may_be_evicted(start_server, policy):
    client = start_server("--maxmemory", LIMIT, "--maxmemory-policy", policy).client
    taken = write_until_refused(client)
    assert LIMIT / 2 < taken * len(VALUE) < LIMIT + SLACK
    assert client("DBSIZE") == taken
    assert client("GET", "filler:0") == VALUE
    assert client("DEL", *(f"filler:{number}" for number in range(taken // 2))) == taken // 2
    assert client("SET", "k", VALUE) == "OK"


@pytest.mark.parametrize("policy", ["allkeys-lfu", "volatile-lfu"])
def test_lfu_keeps_the_keys_that_are_read(start_server, policy):
    client = start_server("--maxmemory", LIMIT, "--maxmemory-policy", policy).client
    write(client, "popular", 200, "EX", 3600)
    for batch in range(WRITES // 1000):
        client("MGET", *(f"popular:{number}" for number in range(200)))
        write(client, f"once:{batch}", 1000, "EX", 3600)
    assert present(client, "popular", 200) > 180


def test_volatile_ttl_keeps_the_keys_that_have_longest_to_live(start_server):
    client = start_server("--maxmemory", LIMIT, "--maxmemory-policy", "volatile-ttl").client
    write(client, "late", 200, "EX", 1_000_000)
    write(client, "soon", WRITES, "EX", 3600)
    assert present(client, "late", 200) > 180


def test_lowering_the_limit_evicts_without_a_write(client):
    write(client, "key", WRITES)
    client("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", LIMIT)
    wait_for(lambda: int(client.info("memory")["used_memory"]) <= LIMIT + SLACK, "memory falls to the limit")
    assert client("DBSIZE") * len(VALUE) > LIMIT / 2
