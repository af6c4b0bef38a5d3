"""TCP over IPv4 and IPv6, the Unix socket, and changing them while serving."""

import socket
import stat
from pathlib import Path

import pytest

from tests.process.helpers import answers, has_ipv6
from tests.support import Client, ReplyError, wait_for

needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="this machine has no ::1")


def test_serves_only_the_bound_addresses(start_server):
    server = start_server("--bind", "127.0.0.1", "127.0.0.2")
    assert answers(server.port, host="127.0.0.2")
    assert not answers(server.port, host="127.0.0.3")


def test_client_info_has_both_ends_of_an_ipv4_connection(server, client):
    ends = f" addr=127.0.0.1:{client.socket.getsockname()[1]} laddr=127.0.0.1:{server.port} "
    assert ends in client("CLIENT", "INFO").decode()


@needs_ipv6
def test_ipv4_and_ipv6_serve_the_same_data(start_server):
    server = start_server("--bind", "127.0.0.1", "::1")
    server.client("SET", "k", "v")
    with Client(server.port, host="::1") as client:
        assert client("GET", "k") == b"v"
        ends = f" addr=[::1]:{client.socket.getsockname()[1]} laddr=[::1]:{server.port} "
        assert ends in client("CLIENT", "INFO").decode()


def test_unix_socket_serves_the_same_data(start_server, socket_path):
    server = start_server("--unixsocket", socket_path)
    server.client("SET", "k", "v")
    with Client(socket_path, protocol=3) as client:
        assert client("GET", "k") == b"v"
        info = client("CLIENT", "INFO").decode()
    assert f" addr={socket_path}:0 " in info
    assert " flags=U " in info


@pytest.mark.parametrize("permissions", ["700", "770", "666"])
def test_unix_socket_has_the_given_permissions(start_server, socket_path, permissions):
    start_server("--unixsocket", socket_path, "--unixsocketperm", permissions)
    assert stat.S_IMODE(socket_path.stat().st_mode) == int(permissions, 8)


def test_unix_socket_left_by_a_crash_is_replaced(start_server, socket_path):
    server = start_server("--unixsocket", socket_path)
    server.kill()
    assert socket_path.is_socket()
    server.start()
    assert answers(socket_path)


def test_port_zero_serves_only_the_unix_socket(launch, socket_path):
    process = launch("--port", 0, "--bind", "127.0.0.1", "--unixsocket", socket_path, "--save", "")
    wait_for(lambda: answers(socket_path), "the Unix socket answers")
    tcp_inodes = {line.split()[9] for line in Path("/proc/net/tcp").read_text().splitlines()[1:]}
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            target = str(descriptor.readlink())
        except FileNotFoundError:  # The connection that asked above, closed meanwhile.
            continue
        assert target.removeprefix("socket:[").removesuffix("]") not in tcp_inodes


def test_config_set_port_moves_the_listener_and_keeps_connections(server, client, spare_port):
    assert client("CONFIG", "SET", "port", spare_port) == "OK"
    assert answers(spare_port)
    assert not answers(server.port)
    assert client.info("server")["tcp_port"] == str(spare_port)


def test_config_set_port_to_a_taken_one_changes_nothing(server, client, spare_port):
    with socket.create_server(("127.0.0.1", spare_port)), pytest.raises(ReplyError, match=r"^ERR CONFIG SET failed"):
        client("CONFIG", "SET", "port", spare_port)
    assert client("CONFIG", "GET", "port") == [b"port", b"%d" % server.port]
    assert answers(server.port)


def test_config_set_bind_moves_the_listener_and_keeps_connections(server, client):
    assert client("CONFIG", "SET", "bind", "127.0.0.2") == "OK"
    assert answers(server.port, host="127.0.0.2")
    assert not answers(server.port)
    assert client("CONFIG", "SET", "bind", "127.0.0.1 127.0.0.2") == "OK"
    assert answers(server.port, host="127.0.0.2")
    assert answers(server.port)


def test_config_set_bind_to_a_taken_address_changes_nothing(server, client):
    with socket.create_server(("127.0.0.2", server.port)), pytest.raises(ReplyError, match=r"^ERR CONFIG SET failed"):
        client("CONFIG", "SET", "bind", "127.0.0.2")
    assert client("CONFIG", "GET", "bind") == [b"bind", b"127.0.0.1"]
    assert answers(server.port)
