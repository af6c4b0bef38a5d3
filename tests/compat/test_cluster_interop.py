"""Flywheel nodes and a peer's nodes make one cluster, which can thus be replaced node by node, and back."""

import contextlib
import itertools
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.compat import rdb_data
from tests.compat.contents import assert_same, contents
from tests.support import ReplyError, flywheel_program, peer, wait_for
from tests.support.cluster import Cluster, ClusterClient, cluster_nodes, linked_nodes, node_id, slot_of
from tests.support.replicas import catch_up, is_primary

PEERS = [pytest.param("redis72", marks=pytest.mark.long), "redis", pytest.param("valkey", marks=pytest.mark.long)]
FLAGS = ("--cluster-node-timeout", 3000)
# What the peers warn of in the same tests when there is no Flywheel in the cluster.
USUAL_WARNINGS = re.compile("WARNING|no config file|Cluster state changed|Cluster is currently down|ready to exit")


def tags_for(slots):
    """A hash tag for each of these slots."""
    return [next(f"{{{number}}}" for number in itertools.count() if slot_of(number) == slot) for slot in slots]


# Each of three shards begins with two of these, and resharding takes a node's lowest slots.
TAGS = tags_for([0, 1, 5461, 5462, 10922, 10923])


@pytest.fixture
def cluster(name):
    with Cluster(peer(name), *FLAGS) as cluster:
        yield cluster
        print(cluster.output())  # pytest shows it if the test fails.


def assert_peers_are_untroubled(cluster, excused=""):
    logs = [server.output() for server in cluster.nodes if server.argv[0] != str(flywheel_program())]
    warnings = [line for log in logs for line in re.findall(r"^\d+:\w [^#*\n]* # .*", log, re.MULTILINE)]
    # A Flywheel replica stands at once, so its first request may overtake the news of the failure. It asks again.
    warnings = [line for line in warnings if not re.search("Failover auth denied .* its (master|primary) is up", line)]
    assert not [line for line in warnings if not USUAL_WARNINGS.search(line) and line not in excused]


def fill(cluster, name):
    """Puts data of every type into each shard. It keeps to the commands whose second word is the key."""
    commands = [*rdb_data.small_commands(), *(rdb_data.field_deadline_commands() if name != "redis72" else ())]
    for tag in TAGS[::2]:
        tagged = []
        for command, *words in commands:
            if command != "SELECT":
                position = 1 if command == "XGROUP" else 0
                tagged.append([command, *words[:position], tag + words[position], *words[position + 1 :]])
        cluster.owner(slot_of(tag)).client.pipeline(tagged)


def cluster_contents(cluster):
    """Those of all primaries together."""
    parts = {}
    for server in filter(is_primary, cluster.running()):
        parts |= contents(server)
    # MIGRATE sends a key's TTL, so its deadline moves by the time that it travels.
    kinds = {name: (part[0], round(part[1], -6)) for name, part in parts.items() if name[2] == b"type and deadline"}
    return parts | kinds


class Writer:
    """Appends rising numbers to a list in each tagged slot. It repeats nothing, so any error fails the test."""

    def __init__(self, port):
        self._port = port
        self.acknowledged = 0
        self.is_done = threading.Event()

    def run(self):
        with ClusterClient(self._port) as client:
            while not self.is_done.wait(0.002):
                for tag in TAGS:
                    client("RPUSH", f"{tag}log", self.acknowledged)
                self.acknowledged += 1


@contextlib.contextmanager
def under_writes(cluster):
    """Gives a function that waits for more writes to every shard. At the end, each must be there exactly once."""
    writer = Writer(cluster.running()[0].port)
    with ThreadPoolExecutor(1) as pool:
        task = pool.submit(writer.run)

        def await_writes():
            goal = writer.acknowledged + 2
            wait_for(lambda: writer.acknowledged >= goal or (task.done() and task.result()), "writes go on")

        try:
            await_writes()
            yield await_writes
            await_writes()
        finally:
            writer.is_done.set()
        task.result()
    with ClusterClient(cluster.running()[0].port) as client:
        for tag in TAGS:
            assert list(map(int, client("LRANGE", f"{tag}log", 0, -1))) == list(range(writer.acknowledged))
            client("DEL", f"{tag}log")


def add_replicas(cluster, primaries, program):
    replicas = [cluster.start(program=program) for _ in primaries]
    for replica in replicas:
        replica.client("CLUSTER", "MEET", "127.0.0.1", primaries[0].port)
    cluster.settle()
    for replica, primary in zip(replicas, primaries, strict=True):
        replica.client("CLUSTER", "REPLICATE", node_id(primary))
    for replica, primary in zip(replicas, primaries, strict=True):
        catch_up(replica, primary)
    cluster.settle()
    return replicas


def retire(cluster, servers):
    names = [node_id(server) for server in servers]
    for server in servers:
        assert server.stop() == 0
    for survivor, name in itertools.product(cluster.running(), names):
        # The others may have told it already.
        with contextlib.suppress(ReplyError):
            survivor.client("CLUSTER", "FORGET", name)
        assert name not in cluster_nodes(survivor)


@pytest.mark.parametrize("name", PEERS)
def test_a_cluster_is_replaced_shard_by_shard_and_back(cluster, name):
    primaries = list(cluster.form(shards=3).nodes)
    fill(cluster, name)
    expected = cluster_contents(cluster)
    for program in (flywheel_program(), peer(name)):
        with under_writes(cluster) as await_writes:
            heirs = add_replicas(cluster, primaries, program)
            for old, heir in zip(primaries, heirs, strict=True):
                heir.client("CLUSTER", "FAILOVER")
                catch_up(old, heir)
                await_writes()
            cluster.settle()
        assert [heir.client.info("stats")["sync_full"] for heir in heirs] == ["0"] * 3
        retire(cluster, primaries)
        assert cluster.running() == heirs
        assert_same(expected, cluster_contents(cluster))
        primaries = heirs
    assert_peers_are_untroubled(cluster)


@pytest.mark.parametrize("name", PEERS)
def test_a_replica_can_take_over_as_soon_as_it_is_listed(cluster, name):
    """For a moment, a peer lists a node that it has just met as a replica of nobody."""
    [old] = cluster.form(shards=1).nodes
    heir = cluster.start("--cluster-manual-failover-timeout", 60_000, program=flywheel_program())
    old_id, heir_id = node_id(old), node_id(heir)
    heir.client("CLUSTER", "MEET", "127.0.0.1", old.port)
    wait_for(lambda: old_id in cluster_nodes(heir), "the heir knows the primary")
    heir.client("CLUSTER", "REPLICATE", old_id)
    wait_for(lambda: (line := cluster_nodes(old).get(heir_id)) and "slave" in line.flags, "it is listed as a replica")
    heir.client("CLUSTER", "FAILOVER")
    wait_for(lambda: "Manual failover requested" in old.output(), "the primary heeds the request")


@pytest.mark.parametrize("name", PEERS)
def test_votes_are_not_asked_of_a_peer_that_has_no_link_to_send_them_on(cluster, name):
    """Redis would lose its vote, and give no other in that shard for twice the node time-out."""
    patience = ("--cluster-node-timeout", 300_000)
    old = cluster.start(*patience, program=peer(name))
    heir = cluster.start(*patience, "--cluster-manual-failover-timeout", 300_000, program=flywheel_program())
    cluster.form(shards=1, replicas=1)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        heir.client("CONFIG", "SET", "cluster-announce-bus-port", refusing.getsockname()[1])
        wait_for(lambda: node_id(heir) not in linked_nodes(old), "the primary has dropped its link")
        heir.client("CLUSTER", "FAILOVER", "FORCE")
        heir.client("CONFIG", "SET", "cluster-announce-bus-port", 0)
        wait_for(lambda: is_primary(heir), "the heir has taken over")
    assert "denied" not in old.output()


@pytest.mark.parametrize("name", PEERS)
def test_each_kind_takes_over_when_the_other_dies(cluster, name):
    """A majority needs the votes of both other primaries, which are one of each kind."""
    for program in (peer(name), peer(name), flywheel_program()):
        cluster.start(program=program)
    theirs = cluster.form(shards=3).nodes[0]
    fill(cluster, name)
    expected = cluster_contents(cluster)
    (ours,) = add_replicas(cluster, [theirs], flywheel_program())
    for old, heir in ((theirs, ours), (ours, theirs)):
        before = heir.output()
        old.kill()
        wait_for(lambda heir=heir: is_primary(heir), "the replica takes over")
        complaints_of_the_orphan = heir.output().removeprefix(before)
        cluster.settle()
        assert_same(expected, cluster_contents(cluster))
        with under_writes(cluster):
            catch_up(old.start(), heir)
            cluster.settle()
    assert_peers_are_untroubled(cluster, excused=complaints_of_the_orphan)


@pytest.mark.parametrize("name", PEERS)
def test_slots_and_messages_move_both_ways(cluster, name):
    """Each primary has a replica of the other kind, which must apply what resharding puts into the stream."""
    theirs, ours = cluster.start(), cluster.start(program=flywheel_program())
    for program in (peer(name), flywheel_program(), peer(name), flywheel_program()):
        cluster.start(program=program)
    cluster.form(shards=3, replicas=1)
    fill(cluster, name)
    expected = cluster_contents(cluster)

    with under_writes(cluster):
        # The second move takes the first's slots back, and two that began on Flywheel.
        for source, target, slots in ((theirs, ours, 2), (ours, theirs, 4)):
            move = ("--cluster-from", node_id(source), "--cluster-to", node_id(target), "--cluster-slots", str(slots))
            tool = (peer(name, "redis-cli"), "--cluster", "reshard", f"127.0.0.1:{source.port}", "--cluster-yes")
            subprocess.run([*tool, *move], check=True)
            cluster.settle()
            assert {cluster.owner(slot_of(tag)) for tag in TAGS[:4]} == {target}
    assert_same(expected, cluster_contents(cluster))
    for primary, replica in zip(cluster.nodes[:3], cluster.nodes[3:], strict=True):
        catch_up(replica, primary)
        assert_same(contents(primary), contents(replica))
        assert primary.client.info("stats")["sync_full"] == "1"

    listeners = [server.connect() for server in cluster.nodes]
    for listener in listeners:
        listener("SUBSCRIBE", "news")
    for publisher in (theirs, ours):
        publisher.client("PUBLISH", "news", publisher.port)
        assert [listener.read()[2] for listener in listeners] == [b"%d" % publisher.port] * len(listeners)
    assert_peers_are_untroubled(cluster)
