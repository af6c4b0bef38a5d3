"""Flywheel is a replica of each peer and a primary for each, so users can move in, fail over and move back out."""

from functools import partial

import pytest

from tests.compat import rdb_data
from tests.compat.contents import assert_same, contents
from tests.compat.differential import workload
from tests.support import LONG, ReplyError, peer, wait_for
from tests.support.replicas import catch_up, follow, follows, is_primary, syncs

PEERS = ["redis72", "redis", "valkey"]
# The workload now and then disconnects the replicas, which must then find their place in the backlog.
FLAGS = ("--enable-debug-command", "yes", "--repl-diskless-sync-delay", 0, "--repl-backlog-size", "64mb")
WORKLOAD_COMMANDS = 500_000 if LONG else 20_000
LIBRARY = "#!lua name=a\nredis.register_function('a', function() return 7 end)"
FIELD_TTL_WRITES = {b"HEXPIRE", b"HPEXPIRE", b"HEXPIREAT", b"HPEXPIREAT", b"HSETEX", b"HGETEX"}


@pytest.fixture
def start(start_server):
    """start(name, *flags) starts "flywheel" or a peer."""
    return lambda name, *flags: start_server(*FLAGS, *flags, program=None if name == "flywheel" else peer(name))


@pytest.fixture(params=[names for name in PEERS for names in ((name, "flywheel"), ("flywheel", name))], ids="-to-".join)
def pair(request, start):
    """A primary and its replica, one of which is Flywheel."""
    primary, replica = map(start, request.param)
    primary.client.pipeline(rdb_data.small_commands())
    return primary, follow(replica, primary)


def fill(server, name):
    server.client.pipeline([*rdb_data.small_commands(), *rdb_data.big_commands(), ("FUNCTION", "LOAD", LIBRARY)])
    if name != "redis72":
        server.client.pipeline(rdb_data.field_deadline_commands())


def is_left_out(primary, replica, request):
    """Requests after which this pair would differ or sync again, each for a known reason."""
    words = {word.upper() for word in request}
    names = {primary, replica}
    return (
        # A BITFIELD that fails can grow a peer's string without telling its replicas.
        (primary != "flywheel" and b"FAIL" in words)
        # Only a peer's big sorted sets keep the sign of zero, so its digests agree only under the same limits.
        or (primary != "flywheel" and b"ZSET-MAX-LISTPACK-ENTRIES" in words)
        # Redis 7.2 crashes if a script raises an empty table.
        or (primary == "redis72" and any(b"ERROR(" in word for word in words))
        # These two let a new group claim to have read more entries than there ever were.
        or (primary in ("redis72", "valkey") and {b"CREATE", b"ENTRIESREAD"} <= words)
        # The peers disagree on what a number is.
        or ("redis72" in names and {b"SORT", b"STORE"} <= words and b"ALPHA" not in words)
        or (replica == "valkey" and any(word.startswith(b"0X") for word in words))
        # Redis does not always ask for a partial sync after it was disconnected.
        or (primary == "flywheel" and b"KILL" in words)
        # Flywheel gives the replica a full sync instead.
        or (replica == "redis72" and bool(words & FIELD_TTL_WRITES))
        or (replica in ("redis72", "valkey") and bool(words & {b"XADD", b"XTRIM"} and words & {b"DELREF", b"ACKED"}))
    )


def digest(server):
    return server.client("DEBUG", "DIGEST")


def assert_nothing_failed(replica):
    """A peer skips a command of its primary that it cannot run, and only these two places tell."""
    assert "CRITICAL" not in replica.output()
    assert replica.client.info("stats")["unexpected_error_replies"] == "0"


def assert_is_copy(replica, primary):
    expected = contents(primary)
    catch_up(replica, primary)
    assert expected
    assert_same(expected, contents(replica))
    assert_nothing_failed(replica)


@pytest.mark.parametrize("name", PEERS)
def test_data_moves_in_and_back_out(start, name):
    old = start(name)
    fill(old, name)
    ours = follow(start("flywheel"), old)
    assert_is_copy(ours, old)

    ours.client("REPLICAOF", "NO", "ONE")
    fresh = follow(start(name, "--sanitize-dump-payload", "yes"), ours)
    assert digest(fresh) == digest(old)
    assert rdb_data.described(fresh.client) == rdb_data.described(old.client)
    assert_same(contents(old), contents(fresh))


@pytest.mark.parametrize("name", PEERS)
def test_big_values_of_every_type_reach_a_peer_as_commands(start, name):
    ours, direct = start("flywheel"), start(name)
    replica = follow(start(name), ours)
    fill(ours, name)
    fill(direct, name)
    assert_is_copy(replica, ours)
    assert digest(replica) == digest(direct)


@pytest.mark.parametrize("name", PEERS)
def test_flywheel_applies_all_that_a_peer_sends(start, name):
    """The judge is the peer's own replica, at the end of the chain, since a peer keeps some changes to itself."""
    primary = start(name)
    ours = follow(start("flywheel"), primary)
    last = follow(start(name), ours)
    parts = 0
    for episode in workload.play(primary, WORKLOAD_COMMANDS, partial(is_left_out, name, "flywheel")):
        catch_up(ours, primary)
        catch_up(last, ours)
        assert_nothing_failed(ours)
        expected = contents(last)
        assert_same(expected, contents(ours), f"episode {episode.number}")
        assert digest(last) == digest(primary), f"episode {episode.number}"
        parts += len(expected)
    assert parts > 100
    assert (syncs(primary)[0], syncs(ours)[0]) == (1, 1)


@pytest.mark.parametrize("name", PEERS)
def test_a_peer_applies_all_that_flywheel_sends(start, name):
    ours = start("flywheel")
    replica = follow(start(name), ours)
    parts = 0
    for episode in workload.play(ours, WORKLOAD_COMMANDS, partial(is_left_out, "flywheel", name)):
        expected = contents(ours)
        catch_up(replica, ours)
        assert_nothing_failed(replica)
        assert_same(expected, contents(replica), f"episode {episode.number}")
        parts += len(expected)
    assert parts > 100
    assert syncs(ours)[0] == 1


def test_a_replica_and_a_restart_end_as_the_primary_does(start):
    primary = start("flywheel", "--appendonly", "yes", "--auto-aof-rewrite-min-size", "256kb")
    replica = follow(start("flywheel"), primary)
    digests = set()
    for episode in workload.play(primary, WORKLOAD_COMMANDS):
        primary.client("DEBUG", "SET-ACTIVE-EXPIRE", 1)
        expected = contents(primary)
        catch_up(replica, primary)
        assert_nothing_failed(replica)
        assert_same(expected, contents(replica), f"episode {episode.number}")
        assert digest(replica) == digest(primary), f"episode {episode.number}"
        digests.add(digest(primary))

        assert syncs(primary)[0] <= 1
        assert primary.stop() == 0
        primary.start()
        assert_same(expected, contents(primary), f"episode {episode.number}")
        assert digest(primary) in digests
        # Without this, the replica's own back-off would set the pace.
        replica.client("REPLICAOF", "NO", "ONE")
        follow(replica, primary)
    assert len(digests) > 5


def test_the_old_primary_follows_a_promoted_replica_without_a_full_sync(pair):
    old, new = pair
    old.client("INCR", "counter")
    old.client("CLIENT", "PAUSE", 600_000, "WRITE")
    catch_up(new, old)
    new.client("REPLICAOF", "NO", "ONE")
    new.client("INCR", "counter")
    old.client("REPLICAOF", "127.0.0.1", new.port)
    old.client("CLIENT", "UNPAUSE")
    assert_is_copy(old, new)
    assert old.client("GET", "counter") == b"2"
    assert syncs(new) == (0, 1)


def test_failover_swaps_the_roles_and_swaps_them_back(pair):
    for count, (old, new) in enumerate([pair, pair[::-1]], start=1):
        assert old.client("INCR", "counter") == count
        wait_for(lambda old=old: "state=online" in old.client.info("replication")["slave0"], "the replica is online")
        old.client("FAILOVER", "TO", "127.0.0.1", new.port)
        wait_for(lambda old=old, new=new: is_primary(new) and follows(old, new), "the roles are swapped")
        assert old.client.info("replication")["master_failover_state"] == "no-failover"
        with pytest.raises(ReplyError, match=r"^READONLY"):
            old.client("INCR", "counter")
        assert_is_copy(old, new)
    assert [syncs(server) for server in pair] == [(1, 1), (0, 1)]


def test_wait_and_waitaof_count_the_replica_once_it_has_the_write(pair):
    primary, replica = pair
    primary.client("SET", "k", "first")
    assert primary.client("WAIT", 1, 0) == 1
    assert replica.client("GET", "k") == b"first"
    assert primary.client("WAITAOF", 0, 1, 1) == [0, 0]

    replica.client("CONFIG", "SET", "appendfsync", "always", "appendonly", "yes")
    wait_for(lambda: list(replica.folder.glob("appendonlydir/*.incr.aof")), "the replica has an append-only file")
    primary.client("SET", "k", "second")
    assert primary.client("WAITAOF", 0, 1, 0) == [0, 1]
    assert any(b"second" in file.read_bytes() for file in replica.folder.glob("appendonlydir/*.aof"))

    replica.kill()
    primary.client("SET", "k", "third")
    assert primary.client("WAIT", 1, 1) == 0


UNHELD = {"an array": ("ARSET", "k", 0, "v"), "a vector set": ("VADD", "k", "VALUES", 2, 1, 2, "v")}


def link_error(replica, text):
    info = replica.client.info("replication")
    return text in info.get("flywheel_master_link_error", "") and info["master_link_status"] == "down"


@pytest.mark.parametrize("what", UNHELD)
def test_a_snapshot_with_what_cannot_be_held_is_refused_and_the_old_data_stays(start, what):
    theirs, ours = start("redis"), start("flywheel")
    theirs.client.pipeline([*rdb_data.small_commands(), UNHELD[what]])
    ours.client("SET", "old", "data")
    before = contents(ours)
    ours.client("REPLICAOF", "127.0.0.1", theirs.port)
    wait_for(lambda: link_error(ours, f"key 'k' holds {what}"), "the replica says why")
    assert f"key 'k' holds {what}" in ours.output()
    assert contents(ours) == before

    theirs.client("DEL", "k")
    assert_is_copy(ours, theirs)


@pytest.mark.parametrize("what", UNHELD)
def test_a_command_that_makes_what_cannot_be_held_takes_the_link_down(start, what):
    theirs = start("redis")
    ours = follow(start("flywheel"), theirs)
    theirs.client.pipeline([("SET", "before", 1), UNHELD[what], ("SET", "after", 1)])
    wait_for(lambda: link_error(ours, f"key 'k' holds {what}"), "the replica says why")
    assert UNHELD[what][0] in ours.output()
    assert ours.client("KEYS", "*") == [b"before"]


def test_redis_7_2_is_refused_field_ttls_and_keeps_its_data_until_they_are_dropped(start):
    ours, theirs = start("flywheel"), start("redis72")
    ours.client.pipeline(rdb_data.field_deadline_commands())
    theirs.client("SET", "old", "data")
    theirs.client("REPLICAOF", "127.0.0.1", ours.port)
    for server in (ours, theirs):
        wait_for(lambda server=server: "hash fields with a TTL" in server.output(), "the log says why")
    assert theirs.client("KEYS", "*") == [b"old"]

    ours.client("CONFIG", "SET", "flywheel-rdb-drop-field-ttls", "yes")
    catch_up(theirs, ours)
    assert theirs.client("HGETALL", "fields:small") == ours.client("HGETALL", "fields:small")
    assert "Retrying with SYNC" not in theirs.output()


@pytest.mark.parametrize("name", ["redis72", "redis", "valkey"])
def test_a_replica_that_is_refused_bloom_filters_follows_once_they_are_gone(start, name):
    ours, theirs = start("flywheel"), start(name)
    ours.client("BF.ADD", "filter", "item")
    theirs.client("REPLICAOF", "127.0.0.1", ours.port)
    wait_for(lambda: "Refusing replica" in ours.output(), "the primary's log says why")
    wait_for(lambda: "Bloom filters" in theirs.output(), "the replica's log says why")
    ours.client("DEL", "filter")
    catch_up(theirs, ours)
    assert "Retrying with SYNC" not in theirs.output()


def test_redis_7_2_is_cut_off_when_the_first_field_gets_a_ttl(start):
    """It would skip the command and stay in line, with a field that never expires."""
    ours = start("flywheel")
    theirs = follow(start("redis72"), ours)
    ours.client.pipeline([("HSET", "k", "f", "v"), ("HEXPIRE", "k", 1000, "FIELDS", 1, "f")])
    wait_for(lambda: "hash fields with a TTL" in theirs.output(), "the replica's log says why")
    assert not follows(theirs, ours)


@pytest.mark.parametrize("name", ["redis72", "valkey"])
def test_a_replica_gets_a_full_sync_in_place_of_what_it_would_not_understand(start, name):
    ours, redis = start("flywheel"), start("redis").client
    theirs = follow(start(name), ours)
    redis("FUNCTION", "LOAD", LIBRARY)
    ours.client.pipeline([*rdb_data.small_commands(), ("ZADD", "z", 5, "member")])
    requests = [
        ("XTRIM", "stream", "MAXLEN", 6, "DELREF"),
        ("XADD", "stream", "DELREF", "MAXLEN", 1, "*", "f", "v"),
        ("ZUNIONSTORE", "counts", 2, "z", "zset", "AGGREGATE", "COUNT"),
        ("FUNCTION", "RESTORE", redis("FUNCTION", "DUMP")),
    ]
    for count, request in enumerate(requests, start=2):
        ours.client(*request)
        assert_is_copy(theirs, ours)
        assert syncs(ours)[0] == count
