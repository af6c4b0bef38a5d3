"""redis-cli and redis-benchmark, as found on PATH, drive the server without a warning."""

import contextlib
import csv
import os
import pty
import re
import select
import subprocess
import termios

import pytest

from tests.support import LONG, encode
from tests.support.waiting import PATIENCE_SECONDS


def run_tool(tool, server, *arguments, stdin=b""):
    argv = [tool, "-p", str(server.port), *map(str, arguments)]
    result = subprocess.run(argv, input=stdin, capture_output=True, timeout=10 * PATIENCE_SECONDS, check=False)
    output = result.stdout.decode()
    assert (result.returncode, result.stderr) == (0, b""), output
    assert not re.search(r"warning|\berr(or)?\b", output, re.IGNORECASE)
    return output


def cli(server, *arguments, stdin=b""):
    return run_tool("redis-cli", server, *arguments, stdin=stdin)


class Terminal:
    """The user's end of a pseudo-terminal."""

    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._screen = ""

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def expect(self, pattern):
        """Waits for the pattern, and returns what appeared up to its end."""
        while not (match := re.search(pattern, self._screen)):
            ready, _, _ = select.select([self._descriptor], [], [], PATIENCE_SECONDS)
            assert ready, f"no {pattern!r} in {self._screen!r}"
            self._screen += os.read(self._descriptor, 65536).decode(errors="replace")
        shown, self._screen = self._screen[: match.end()], self._screen[match.end() :]
        return shown


@contextlib.contextmanager
def cli_on_terminal(server, *arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "HOME": str(server.folder)}
    argv = ["redis-cli", "-p", str(server.port), *arguments]
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        try:
            yield Terminal(ours)
        finally:
            process.kill()
            os.close(ours)


def test_interactive_session_with_hints_and_help(server):
    prompt = rf"127\.0\.0\.1:{server.port}> "
    summary = server.connect(protocol=3)("COMMAND", "DOCS", "get")[b"get"][b"summary"].decode()
    with cli_on_terminal(server) as terminal:
        assert re.fullmatch(r"(\r|\x1b\[\w+)*" + prompt, terminal.expect(prompt))
        for typed, shown in [
            ("set greeting 'hello world'\r", r"\nOK\r\n"),
            ("get greeting\r", r'\n"hello world"\r\n'),
            ("get missing\r", r"\n\(nil\)\r\n"),
            ("incr greeting\r", r"\n\(error\) ERR value is not an integer or out of range\r\n"),
            ("help get\r", re.escape(summary)),
        ]:
            terminal.type(typed)
            terminal.expect(shown)
            terminal.expect(prompt)
        terminal.type("incrby ")
        terminal.expect("key increment")


def test_resp3(server):
    assert cli(server, "-3", "--no-raw", "CONFIG", "GET", "maxmemory") == '1# "maxmemory" => "0"\n'
    assert cli(server, "-3", "INFO", "server").startswith("# Server")


def test_pipe(server):
    requests = b"".join(encode(["SET", number, "v"]) for number in range(20_000)) + b"SET inline v\r\n"
    assert cli(server, "--pipe", stdin=requests).endswith("errors: 0, replies: 20001\n")
    assert server.client("DBSIZE") == 20_001


def test_scan(server):
    keys = {f"{prefix}:{number}" for prefix in ("user", "cart") for number in range(1000)}
    server.client.pipeline(("SET", key, "v") for key in keys)
    assert set(cli(server, "--scan").split()) == keys
    assert set(cli(server, "--scan", "--pattern", "user:*").split()) == {key for key in keys if "user" in key}


def test_stat(server):
    server.client("MSET", "a", 1, "b", 2, "c", 3)
    with cli_on_terminal(server, "--stat", "-i", "0.01") as terminal:
        # Keys, memory, clients, blocked clients, requests and their increase, connections.
        shown = terminal.expect(r"\n3 +[\d.]+[BKM] +2 +0 +[1-9]\d* \(\+1\) +[1-9]\d* ")
    assert "ERR" not in shown


def test_latency(server):
    *_, samples = cli(server, "--latency", "-i", "0.1").split()
    assert int(samples) > 0


@pytest.mark.parametrize("mode", ["--bigkeys", "--memkeys"])
def test_biggest_key_is_found(server, mode):
    server.client.pipeline(("SET", number, "v") for number in range(200))
    server.client("SET", "whale", bytes(50_000))
    output = cli(server, mode)
    assert "Sampled 201 keys" in output
    assert 50_000 <= int(re.search(r"Biggest string found '?\"whale\"'? has (\d+) bytes", output)[1]) < 100_000


def test_hottest_key_is_found(start_server):
    server = start_server("--maxmemory-policy", "allkeys-lfu")
    server.client.pipeline(("SET", number, "v") for number in range(200))
    server.client.pipeline([("GET", 77)] * 2000)
    assert re.search(r'hot key found with counter: \d+\s+keyname: "(\d+)"', cli(server, "--hotkeys"))[1] == "77"


def benchmark(server, *arguments):
    """The names of the tests that ran."""
    output = run_tool("redis-benchmark", server, "--csv", *arguments)
    return [row["test"].split()[0] for row in csv.DictReader(output.splitlines())]


def test_benchmark_of_strings(server):
    requests = 100_000 if LONG else 10_000
    ran = benchmark(server, "-t", "ping,set,get,incr,mset", "-P", 32, "-r", 2_000_000, "-n", requests)
    assert ran == ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET"]
    assert server.client("DBSIZE") > requests


def test_default_benchmark(server):
    ran = benchmark(server, *([] if LONG else ["-n", 1000]))
    assert {"LPUSH", "SADD", "HSET", "ZADD", "ZPOPMIN", "LRANGE_600", "MSET"} <= set(ran)
