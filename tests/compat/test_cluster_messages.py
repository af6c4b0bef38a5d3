"""Messages pass both ways between Flywheel and real nodes of the same cluster."""

import pytest

from tests.support import flywheel_program, peer
from tests.support.cluster import Cluster, slot_of

PAYLOADS = [b"", b"\0\r\n", *(b"%d" % index for index in range(300)), b"x" * 3_000_000, b"end"]


@pytest.fixture(scope="module", params=["redis", "valkey"])
def cluster(request):
    """Two shards: a real primary with a replica of Flywheel's, and the other way round."""
    with Cluster(flywheel_program()) as nodes:
        for program in (peer(request.param), flywheel_program(), flywheel_program(), peer(request.param)):
            nodes.start(program=program)
        nodes.form(2, replicas=1)
        yield nodes
        print(nodes.output())


def subscribers(nodes, *command):
    clients = [node.connect() for node in nodes]
    for client in clients:
        client(*command)
    return clients


@pytest.mark.parametrize("source", range(4))
def test_publish_reaches_every_node_once_and_in_order(cluster, source):
    channel = f"news-{source}"
    listeners = subscribers(cluster.nodes, "SUBSCRIBE", channel)
    counts = cluster.nodes[source].client.pipeline(("PUBLISH", channel, payload) for payload in PAYLOADS)
    assert set(counts) == {1}
    for listener in listeners:
        assert all(listener.read() == [b"message", channel.encode(), payload] for payload in PAYLOADS)


@pytest.mark.parametrize("channel", ["a", "b"])
def test_spublish_reaches_the_shard_once_and_in_order(cluster, channel):
    primary = cluster.owner(slot_of(channel))
    shard = cluster.nodes[cluster.nodes.index(primary) :: 2]
    listeners = subscribers(shard, "SSUBSCRIBE", channel)
    assert set(primary.client.pipeline(("SPUBLISH", channel, payload) for payload in PAYLOADS)) == {1}
    for listener in listeners:
        assert all(listener.read() == [b"smessage", channel.encode(), payload] for payload in PAYLOADS)
