"""What reaches a client without its asking, or later than it asked: the event loop must wake up for these."""

import re

import pytest

from tests.process.helpers import let_server_read, replies_until_closed, stopped, wait_for_clients
from tests.support import Client, Push, encode


def test_message_reaches_subscribers_of_both_protocols(server):
    old, new = server.connect(), server.connect(protocol=3)
    old("SUBSCRIBE", "news")
    new("PSUBSCRIBE", "n*")
    assert server.client("PUBLISH", "news", "hello") == 2
    assert old.read() == [b"message", b"news", b"hello"]
    message = new.read()
    assert isinstance(message, Push)
    assert message == [b"pmessage", b"n*", b"news", b"hello"]


def test_subscriber_that_leaves_is_forgotten(server):
    with server.connect() as subscriber:
        subscriber("SUBSCRIBE", "news")
    wait_for_clients(server, 1)
    assert server.client("PUBLISH", "news", "hello") == 0


def test_key_expires_on_a_silent_server(start_server):
    server = start_server("--notify-keyspace-events", "Ex")
    subscriber = server.connect()
    subscriber("SUBSCRIBE", "__keyevent@0__:expired")
    server.client("SET", "k", "v", "PX", 100)
    assert subscriber.read()[2] == b"k"
    assert server.client("DBSIZE") == 0


def test_client_kill_closes_the_socket(server):
    victim = server.connect()
    assert server.client("CLIENT", "KILL", "ID", victim("CLIENT", "ID")) == 1
    assert replies_until_closed(victim) == b""


def test_monitor_shows_commands_with_their_origin_and_hides_passwords(start_server, socket_path):
    server = start_server("--unixsocket", socket_path, "--requirepass", "secret")
    monitor, client = server.connect(), server.connect()
    monitor("AUTH", "secret")
    assert monitor("MONITOR") == "OK"
    client.pipeline([("AUTH", "secret"), ("SELECT", 2), ("set", "k", b'a"\r\n\xff')])
    with Client(socket_path) as local:
        local("AUTH", "secret")
    address = f"127.0.0.1:{client.socket.getsockname()[1]}"
    assert [re.fullmatch(r"\d+\.\d{6} (.*)", monitor.read())[1] for _ in range(4)] == [
        f'[0 {address}] "AUTH" "(redacted)"',
        f'[2 {address}] "SELECT" "2"',
        rf'[2 {address}] "set" "k" "a\"\r\n\xff"',
        f'[0 unix:{socket_path}] "AUTH" "(redacted)"',
    ]


def test_pause_of_writes_holds_a_pipeline_in_order_until_unpause(server):
    writer = server.connect()
    writer("PING")
    server.client("CLIENT", "PAUSE", 3_600_000, "WRITE")
    writer.send_raw(b"GET k\r\nSET k v\r\nGET k\r\n")
    assert writer.read() is None
    writer.send("ECHO", "sent while held")
    let_server_read(server)
    assert not writer.has_input()
    assert server.client("GET", "k") is None
    server.client("CLIENT", "UNPAUSE")
    assert [writer.read() for _ in range(3)] == ["OK", b"v", b"sent while held"]


def test_write_of_a_client_that_leaves_during_a_pause_is_dropped(server):
    server.client("CLIENT", "PAUSE", 3_600_000, "WRITE")
    with server.connect() as writer:
        writer("PING")
        writer.send("SET", "k", "v")
        let_server_read(server)
    wait_for_clients(server, 1)
    server.client("CLIENT", "UNPAUSE")
    assert server.client("EXISTS", "k") == 0


@pytest.mark.parametrize(("mode", "command"), [("ALL", "PING"), ("WRITE", "DEL k")])
def test_pause_ends_by_itself(client, mode, command):
    def server_ms():
        seconds, microseconds = map(int, client("TIME"))
        return seconds * 1000 + microseconds // 1000

    start = server_ms()
    client("CLIENT", "PAUSE", 300, mode)
    client(*command.split())
    assert server_ms() - start >= 290


def test_short_long_and_unfinished_requests_of_one_turn_are_kept_apart(server):
    clients = [server.connect() for _ in range(50)]
    values = [b"%d" % number * (1000 if number % 21 == 20 else 1) for number in range(len(clients))]
    unfinished = encode(["ECHO", "rest"])
    with stopped(server, clients):
        for client, value in zip(clients, values, strict=True):
            client.send_raw(encode(["RPUSH", "list", value]) + unfinished[:-5])
    for client, value in zip(clients, values, strict=True):
        client.send_raw(unfinished[-5:])
        assert server.client("LINDEX", "list", client.read() - 1) == value
        assert client.read() == b"rest"
    assert server.client("LLEN", "list") == len(clients)
