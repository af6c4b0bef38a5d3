"""requirepass, and protected mode."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.process.helpers import send_until_closed
from tests.process.in_namespace import OUTER_NAMESPACE_VARIABLE, REMOTE, network_namespace
from tests.support import ROOT, Client, ReplyError

PASSWORD = "open sesame"


def test_password_is_needed_on_every_kind_of_socket(start_server, socket_path):
    server = start_server("--requirepass", PASSWORD, "--unixsocket", socket_path)
    for address in (server.port, socket_path):
        with Client(address) as client:
            with pytest.raises(ReplyError, match=r"^WRONGPASS "):
                client("AUTH", "guess")
            with pytest.raises(ReplyError, match=r"^NOAUTH Authentication required\.$"):
                client("GET", "k")
            assert client("AUTH", PASSWORD) == "OK"
            assert client("GET", "k") is None
    assert PASSWORD not in server.output()


def test_password_set_at_run_time_applies_to_new_connections(server, client):
    client("CONFIG", "SET", "requirepass", PASSWORD)
    assert client("PING") == "PONG"
    newcomer = server.connect()
    with pytest.raises(ReplyError, match=r"^NOAUTH "):
        newcomer("PING")
    assert newcomer("HELLO", 3, "AUTH", "default", PASSWORD)[b"proto"] == 3


@pytest.mark.parametrize(("request_start", "what"), [(b"*11\r\n", "multibulk"), (b"*1\r\n$16385\r\n", "bulk")])
def test_big_requests_are_refused_before_authentication(start_server, request_start, what):
    server = start_server("--requirepass", PASSWORD)
    refusal = f"-ERR Protocol error: unauthenticated {what} length\r\n".encode()
    assert send_until_closed(server.connect(), request_start) == refusal


def test_big_request_may_follow_auth_in_one_write(start_server):
    server = start_server("--requirepass", PASSWORD)
    pipeline = [("AUTH", PASSWORD), ("MGET", *range(20)), ("SET", "k", bytes(20_000))]
    assert server.client.pipeline(pipeline) == ["OK", [None] * 20, "OK"]


def test_protected_mode_and_default_addresses():
    """Runs in_namespace.py on a network of its own, where listening on every address exposes nothing."""
    setup = f'ip link set lo up && ip address add {REMOTE}/32 dev lo && exec "$@"'
    inside = ["unshare", "--map-root-user", "--net", "sh", "-c", setup, "sh"]
    environment = {**os.environ, OUTER_NAMESPACE_VARIABLE: network_namespace()}
    trial = subprocess.run([*inside, "true"], capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"cannot make a network namespace: {trial.stderr.strip()}")
    tests = [sys.executable, "-m", "pytest", Path(__file__).with_name("in_namespace.py")]
    assert subprocess.run([*inside, *tests], cwd=ROOT, env=environment, check=False).returncode == 0
