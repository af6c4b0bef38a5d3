"""Requests and replies as sockets really carry them: in pieces, in floods, huge, malformed or cut short."""

import random
import socket
import struct

import pytest

from tests.process.helpers import MIB, let_server_read, replies_until_closed, send_until_closed, wait_for_clients
from tests.support import ReplyError, encode

BINARY = b"\r\n\0\xff$3\r\n"
CONVERSATION = [
    (encode(["SET", BINARY, BINARY]), b"+OK\r\n"),
    (b"PING\r\n", b"+PONG\r\n"),
    (b'\r\n  ECHO "a b\\x21"\n', b"$4\r\na b!\r\n"),
    (b"*0\r\n" + encode(["ECHO", ""]), b"$0\r\n\r\n"),
    (encode(["GET", BINARY]), b"$8\r\n" + BINARY + b"\r\n"),
]
REQUESTS = b"".join(request for request, _ in CONVERSATION)
REPLIES = [reply for _, reply in CONVERSATION]


def test_input_split_at_any_byte(server):
    client = server.connect()
    for split in range(1, len(REQUESTS)):
        client.send_raw(REQUESTS[:split])
        let_server_read(server)
        client.send_raw(REQUESTS[split:])
        assert [client.read_raw() for _ in REPLIES] == REPLIES, f"split at byte {split}"


def test_connections_that_send_a_byte_each_in_turn_do_not_mix(server):
    clients = [server.connect() for _ in range(3)]
    for lead, client in enumerate(clients):
        client.send_raw(REQUESTS[: 7 * lead])
    for position in range(len(REQUESTS)):
        for lead, client in enumerate(clients):
            client.send_raw(REQUESTS[position + 7 * lead :][:1])
        let_server_read(server)
    for client in clients:
        assert [client.read_raw() for _ in REPLIES] == REPLIES


def test_values_of_many_sizes_in_random_pieces(server):
    draw = random.Random(1)
    sizes = [2**power + offset for power in range(4, 19) for offset in (-2, -1, 0, 1)]
    values = [draw.randbytes(size) for size in draw.sample(sizes, len(sizes))]
    stream = b"".join(encode(["SET", number, value]) for number, value in enumerate(values))
    client, sent = server.connect(), 0
    while sent < len(stream):
        piece = stream[sent : sent + draw.choice([1, 10, 1000, 16384, 70000])]
        client.send_raw(piece)
        sent += len(piece)
        let_server_read(server)
    assert [client.read() for _ in values] == ["OK"] * len(values)
    assert client.pipeline(("GET", number) for number in range(len(values))) == values


def test_pipeline_that_is_written_whole_before_any_reply_is_read(client):
    """Client libraries do this. Both directions exceed the kernel's buffers, so a server that stops reading hangs."""
    words = [b"%01000d" % number for number in range(30_000)]
    client.send_raw(b"".join(encode(["ECHO", word]) for word in words))
    assert all(client.read() == word for word in words)


def test_deep_pipeline_of_tiny_requests_is_answered_in_order(client):
    count = 100_000
    client.send_raw(encode(["INCR", "n"]) * count)
    expected = b"".join(b":%d\r\n" % number for number in range(1, count + 1))
    assert client.read_through(b":%d\r\n" % count) == expected


def test_request_with_many_arguments(client):
    keys = range(100_000)
    assert client("MSET", *(word for key in keys for word in (key, key))) == "OK"
    assert client("EXISTS", *keys) == len(keys)


@pytest.mark.parametrize("size", [24 * MIB, pytest.param(512 * MIB, marks=pytest.mark.long)])
def test_big_value(client, size):
    value = (random.Random(1).randbytes(MIB + 1) * (size // MIB))[:size]
    assert client("SET", "big", value) == "OK"
    assert client("STRLEN", "big") == size
    intact = client("GET", "big") == value  # Kept out of the assertion, which would print both.
    assert intact


@pytest.mark.parametrize("change", [("DEL", "big"), ("SETRANGE", "big", 20 * MIB, "x"), ("FLUSHALL",)], ids=str)
def test_reply_in_flight_keeps_the_value_that_was_read(server, change):
    value = random.Random(1).randbytes(24 * MIB)
    server.client("SET", "big", value)
    slow = server.connect()
    slow.send("GET", "big")
    assert slow.has_input(60)
    server.client(*change)
    server.client("SET", "other", bytes(len(value)))
    intact = slow.read() == value
    assert intact


MALFORMED = {
    "count is no number": (b"*x\r\n", "invalid multibulk length"),
    "count is too big": (b"*2147483648\r\n", "invalid multibulk length"),
    "argument is no bulk string": (b"*1\r\n:1\r\n", "expected '$', got ':'"),
    "length is no number": (b"*1\r\n$x\r\n", "invalid bulk length"),
    "length is negative": (b"*1\r\n$-1\r\n", "invalid bulk length"),
    "length is over 512 MiB": (b"*1\r\n$536870913\r\n", "invalid bulk length"),
    "quote is left open": (b'ECHO "a\r\n', "unbalanced quotes in request"),
    "inline request never ends": (b"a" * 300_000, "too big inline request"),
    "count never ends": (b"*" + b"1" * 300_000, "too big mbulk count string"),
    # Valkey's error; Redis 8.8 goes on buffering.
    "length never ends": (b"*1\r\n$" + b"1" * 300_000, "too big bulk count string"),
}


@pytest.mark.parametrize("case", MALFORMED)
def test_protocol_error_closes_that_connection_alone(server, case):
    malformed, cause = MALFORMED[case]
    bystander = server.connect()
    bystander.send_raw(b"*2\r\n$3\r\nGET\r\n$6\r\nbef")
    after = encode(["SET", "after", 1]) if malformed.endswith(b"\n") else b""
    replies = send_until_closed(server.connect(), encode(["SET", "before", 1]) + malformed + after)
    assert replies == f"+OK\r\n-ERR Protocol error: {cause}\r\n".encode()
    bystander.send_raw(b"ore\r\n")
    assert bystander.read() == b"1"
    assert bystander("EXISTS", "after") == 0


def test_command_error_keeps_the_connection(client):
    with pytest.raises(ReplyError, match=r"^ERR unknown command"):
        client("NOSUCH")
    assert client("PING") == "PONG"


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_body_of_an_http_request_is_not_run(server, method):
    """A web page can make a browser send this to a server on the same machine."""
    send_until_closed(server.connect(), f"{method} / HTTP/1.1\r\nHost: localhost\r\n\r\nSET k v\r\n".encode())
    assert server.client("EXISTS", "k") == 0


def test_quit_is_answered_and_nothing_after_it_runs(server):
    assert send_until_closed(server.connect(), b"PING\r\nQUIT\r\nSET k v\r\n") == b"+PONG\r\n+OK\r\n"
    assert server.client("EXISTS", "k") == 0


def test_half_closed_client_gets_its_replies(server):
    client = server.connect()
    client.send_raw(b"INCR n\r\n" * 500)
    client.socket.shutdown(socket.SHUT_WR)
    assert replies_until_closed(client) == b"".join(b":%d\r\n" % number for number in range(1, 501))


def test_request_cut_short_by_a_half_close_is_not_run(server):
    client = server.connect()
    client.send_raw(b"PING\r\n" + encode(["SET", "k", "value"])[:-3])
    client.socket.shutdown(socket.SHUT_WR)
    assert replies_until_closed(client) == b"+PONG\r\n"
    assert server.client("EXISTS", "k") == 0


def test_requests_of_a_client_that_leaves_at_once_still_run(server):
    with server.connect() as client:
        client("PING")
        client.send_raw(b"INCR n\r\n" * 500)
    wait_for_clients(server, 1)
    assert server.client("GET", "n") == b"500"


@pytest.mark.parametrize("reset", [False, True])
def test_client_that_leaves_during_a_big_reply_is_forgotten(server, reset):
    server.client("SET", "big", bytes(8 * MIB))
    for _ in range(5):
        with server.connect() as client:
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
            client.send("MGET", "big", "big")
    let_server_read(server)
    wait_for_clients(server, 1)
