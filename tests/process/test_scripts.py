"""A long script on a real event loop: other clients are answered meanwhile, and can stop it or the server."""

import pytest

from tests.process.helpers import replies_until_closed, stopped
from tests.support import ReplyError, encode, wait_for

SPIN = "while true do end"


@pytest.fixture
def server(start_server):
    return start_server("--busy-reply-threshold", 1)


def is_busy(client):
    try:
        client("PING")
    except ReplyError as error:
        assert str(error).startswith("BUSY ")
        return True
    return False


def wait_until_busy(server):
    # A connection that is made while the script runs must be accepted too.
    wait_for(lambda: is_busy(server.client), "the script is busy")
    newcomer = server.connect()
    assert is_busy(newcomer)
    return newcomer


def test_kill_ends_a_script_and_its_pipeline_goes_on(server):
    runner = server.connect()
    runner.send_raw(encode(["SET", "k", "before"]) + encode(["EVAL", SPIN, 0]) + encode(["GET", "k"]))
    killer = wait_until_busy(server)
    runner.send("ECHO", "sent meanwhile")
    assert killer("SCRIPT", "KILL") == "OK"
    assert runner.read() == "OK"
    with pytest.raises(ReplyError, match="Script killed by user"):
        runner.read()
    assert [runner.read(), runner.read()] == [b"before", b"sent meanwhile"]
    assert not is_busy(killer)
    assert server.stop() == 0


def test_script_outlives_its_client(server):
    with server.connect() as runner:
        runner.send("EVAL", SPIN, 0)
        killer = wait_until_busy(server)
    assert is_busy(killer)
    killer("SCRIPT", "KILL")
    wait_for(lambda: not is_busy(killer), "the script has ended")
    assert server.stop() == 0


def test_function_is_shown_and_killed(server):
    runner = server.connect()
    runner("FUNCTION", "LOAD", f"#!lua name=l\nredis.register_function('spin', function() {SPIN} end)")
    runner.send("FCALL", "spin", 1, "k")
    killer = wait_until_busy(server)
    assert killer("FUNCTION", "STATS")[1][:4] == [b"name", b"spin", b"command", [b"FCALL", b"spin", b"1", b"k"]]
    killer("FUNCTION", "KILL")
    with pytest.raises(ReplyError, match="Script killed by user"):
        runner.read()
    assert server.stop() == 0


def test_only_shutdown_nosave_stops_a_script_that_has_written(server):
    runner = server.connect()
    runner.send_raw(encode(["EVAL", f"redis.call('set', 'k', 1) {SPIN}", 0]) + encode(["GET", "k"]))
    admin = wait_until_busy(server)
    with pytest.raises(ReplyError, match=r"^UNKILLABLE "):
        admin("SCRIPT", "KILL")
    with pytest.raises(ReplyError, match=r"^BUSY "):
        admin("SHUTDOWN")
    admin.send("SHUTDOWN", "NOSAVE")
    assert replies_until_closed(runner) == b""
    assert server.process.wait() == 0


def test_requests_that_arrived_with_the_script_are_answered_meanwhile(server):
    runner, *others = clients = [server.connect() for _ in range(20)]
    with stopped(server, clients):
        runner.send("EVAL", SPIN, 0)
        for client in others:
            client.send("GET", "k")
    for client in others:
        try:
            assert client.read() is None  # It overtook the script.
        except ReplyError as error:
            assert str(error).startswith("BUSY ")
    assert wait_until_busy(server)("SCRIPT", "KILL") == "OK"
