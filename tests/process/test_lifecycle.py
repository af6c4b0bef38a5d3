"""Starting and stopping: the command line, signals, SHUTDOWN, the pid file, daemonize and the log."""

import contextlib
import os
import re
import signal
import socket

import pytest

from tests.process.helpers import MIB, answers, replies_until_closed, run_to_end
from tests.support import Client, ReplyError, wait_for
from tests.support.waiting import PATIENCE_SECONDS


@pytest.mark.parametrize("flag", ["--version", "-v"])
def test_version_is_the_one_in_info(client, flag):
    status, output = run_to_end(flag)
    assert status == 0
    assert re.search(r"\d+\.\d+\.\d+", output)[0] == client.info("server")["flywheel_version"]


@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_help(flag):
    status, output = run_to_end(flag)
    assert "usage" in output.lower()
    assert "--version" in output
    assert status == 0


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, "SHUTDOWN", "SHUTDOWN NOSAVE NOW"], ids=str)
def test_clean_stop_closes_clients_and_removes_its_files(start_server, tmp_path, socket_path, how):
    pidfile = tmp_path / "server.pid"
    server = start_server("--pidfile", pidfile, "--unixsocket", socket_path)
    assert int(pidfile.read_text()) == server.process.pid
    server.client("SET", "big", bytes(16 * MIB))
    subscriber, not_reading = server.connect(), server.connect()
    subscriber("SUBSCRIBE", "news")
    not_reading.send("GET", "big")
    assert not_reading.has_input(PATIENCE_SECONDS)

    if isinstance(how, str):
        server.client.send(*how.split())
    else:
        server.process.send_signal(how)
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert replies_until_closed(server.client) == b""
    assert replies_until_closed(subscriber) == b""
    assert not pidfile.exists()
    assert not socket_path.exists()


def test_shutdown_with_a_bad_option_keeps_serving(server, client):
    with pytest.raises(ReplyError, match=r"^ERR syntax error$"):
        client("SHUTDOWN", "SOON")
    assert answers(server.port)


@pytest.mark.parametrize("ignored", [signal.SIGHUP, signal.SIGPIPE], ids=str)
def test_signal_is_ignored(server, ignored):
    server.process.send_signal(ignored)
    assert answers(server.port)


def test_stop_and_continue_loses_nothing(server, client):
    client("SET", "k", "v")
    server.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, server.process.pid, os.WSTOPPED)
    client.send("GET", "k")
    server.process.send_signal(signal.SIGCONT)
    assert client.read() == b"v"


def test_restart_takes_the_same_port_at_once_with_a_new_run_id(server):
    run_id = server.client.info("server")["run_id"]
    assert server.stop() == 0
    assert server.start().client.info("server")["run_id"] != run_id


def test_daemonize(tmp_path, spare_port):
    pidfile, logfile = tmp_path / "server.pid", tmp_path / "server.log"
    flags = ["--bind", "127.0.0.1", "--port", spare_port, "--save", "", "--pidfile", pidfile, "--logfile", logfile]
    try:
        # This returns only when the daemon has let go of the pipe that it was started with.
        status, output = run_to_end(*flags, "--daemonize", "yes", cwd=tmp_path)
        assert status == 0, output
        wait_for(lambda: answers(spare_port), "the daemon answers")
        with Client(spare_port) as client:
            pid = int(client.info("server")["process_id"])
        assert int(pidfile.read_text()) == pid
        assert os.getsid(pid) != os.getsid(0)
        wait_for(lambda: str(spare_port) in logfile.read_text(), "the daemon logs its port")
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not pidfile.exists(), "the daemon stops")
    finally:
        with contextlib.suppress(ConnectionError), Client(spare_port) as client:
            client("SHUTDOWN", "NOSAVE")


def test_log_goes_to_standard_output_while_running(server):
    wait_for(lambda: str(server.port) in server.output(), "the port is logged")


def test_logfile_is_appended_to_instead(start_server, tmp_path):
    logfile = tmp_path / "server.log"
    logfile.write_text("an earlier line\n")
    server = start_server("--logfile", logfile)
    wait_for(lambda: str(server.port) in logfile.read_text(), "the port is logged")
    assert server.stop() == 0
    assert logfile.read_text().startswith("an earlier line\n")
    assert server.output() == ""


def test_logfile_is_made_anew_after_rotation(start_server, tmp_path):
    """The logrotate rules that come with Redis's packages move the file and send no signal."""
    logfile = tmp_path / "server.log"
    server = start_server("--logfile", logfile)
    logfile.rename(tmp_path / "server.log.1")
    assert server.stop() == 0
    assert logfile.read_text() != ""


def test_higher_loglevel_logs_less(start_server):
    lines = {}
    for level in ("notice", "warning", "nothing"):
        server = start_server("--loglevel", level)
        assert server.stop() == 0
        lines[level] = len(server.output().splitlines())
    assert lines["notice"] > lines["warning"] >= lines["nothing"] == 0


def test_loglevel_changes_at_run_time(start_server):
    server = start_server("--loglevel", "nothing")
    server.client("CONFIG", "SET", "loglevel", "notice")
    assert server.stop() == 0
    assert server.output() != ""


def test_port_in_use_stops_the_start(spare_port, tmp_path):
    with socket.create_server(("127.0.0.1", spare_port)):
        status, output = run_to_end("--bind", "127.0.0.1", "--port", spare_port, cwd=tmp_path)
    assert status == 1
    assert str(spare_port) in output
    assert "Address already in use" in output


def test_failed_start_leaves_the_running_servers_pidfile(start_server, tmp_path):
    pidfile = tmp_path / "server.pid"
    server = start_server("--pidfile", pidfile)
    status, _ = run_to_end(*server.argv[1:])
    assert status == 1
    assert int(pidfile.read_text()) == server.process.pid


@pytest.mark.parametrize("setting", ["dir", "logfile", "unixsocket"])
def test_path_in_a_missing_folder_stops_the_start(spare_port, tmp_path, setting):
    flags = ["--bind", "127.0.0.1", "--port", spare_port, f"--{setting}", "missing/name"]
    status, output = run_to_end(*flags, cwd=tmp_path)
    assert status == 1
    assert "No such file or directory" in output


def test_nothing_to_listen_on_stops_the_start(tmp_path):
    status, output = run_to_end("--port", 0, cwd=tmp_path)
    assert status == 1
    assert "listen" in output.lower()
