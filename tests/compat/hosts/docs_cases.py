"""The commands that the docs print, run as printed. Their fixed ports and addresses need a network of their own."""

import contextlib
import json
import os
import re
import signal
import subprocess
import textwrap

import pytest

from tests.compat.hosts.network import BRIDGE, Network, run
from tests.support import ROOT, Client, flywheel_program, peer, wait_for
from tests.support.waiting import PATIENCE_SECONDS

OLD, NEW = "10.0.0.1", "10.0.0.2"


def printed(page, start):
    """The one block of a page that starts so, with each command that spans lines as one item."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)
    [block] = [block for block in blocks if block.startswith(start)]
    return re.findall(r'(?:[^\n"\\]|\\\n|"[^"]*")+', textwrap.dedent(block))


def listens(port, host):
    """It sends nothing, since the port may speak HTTP or TLS."""
    with contextlib.suppress(OSError), Client(port, host=host):
        return True
    return False


class Terminal:
    def __init__(self, folder, resources):
        self.folder, self.resources = folder, resources
        path = os.pathsep.join([str(flywheel_program().parent), str(peer("redis").parent), os.environ["PATH"]])
        self.options = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True}

    def __call__(self, command, typed=None):
        output = subprocess.check_output(["bash", "-c", command], input=typed, timeout=PATIENCE_SECONDS, **self.options)
        assert not re.search(r"^(ERR|NOPERM|READONLY) ", output, re.MULTILINE), f"{command}: {output}"
        return output.strip()

    def start(self, command, port, host="127.0.0.1"):
        """Leaves the command running until the test ends."""
        shell = subprocess.Popen(["bash", "-c", f"{command}\nwait"], start_new_session=True, **self.options)
        self.resources.callback(wait_for, lambda: not listens(port, host), "the port is free")
        self.resources.callback(shell.wait)
        self.resources.callback(os.killpg, shell.pid, signal.SIGKILL)
        wait_for(lambda: listens(port, host), f"{command} listens")

    def until(self, command, text=None):
        """Repeats the command until its output has the text, which by default is the last word of its comment."""
        text = text or command.split()[-1]
        wait_for(lambda: text in self(command), command)


@pytest.fixture
def terminal(tmp_path):
    with Network(OLD), contextlib.ExitStack() as resources:
        run("ip", "address", "add", f"{NEW}/24", "dev", BRIDGE)
        yield Terminal(tmp_path, resources)


def test_monitoring(terminal):
    start, doctor, top, metrics, findings = printed("monitoring.md", "flywheel-server")
    terminal.start(start, 8379)
    terminal("redis-cli SET greeting hello")
    terminal(doctor)
    assert "greeting" in terminal(top)
    assert "flywheel_node_info" in terminal(metrics)
    assert len(json.loads(terminal(findings))["nodes"]) == 1


def test_http(terminal):
    start, stats, invalidate = printed("http.md", "flywheel-server")
    terminal.start(start, 8379)
    terminal("redis-cli MSET product:1 a product:2 b other c")
    assert json.loads(terminal(stats))
    assert json.loads(terminal(invalidate))["deleted"] == 2


def test_http_as_an_operator(terminal):
    terminal.start("flywheel-server --metrics-port 8001", 8001)
    terminal("redis-cli SET product:1 a")
    assert terminal("redis-cli", "\n".join(printed("http.md", "ACL SETUSER"))).split() == ["OK"] * 3
    invalidate, reply = printed("http.md", "curl --fail-with-body")
    assert json.loads(terminal(invalidate)) == json.loads(reply) | {"deleted": 1, "shards": 1}


def test_users_scripts_and_filters(terminal):
    terminal.start("flywheel-server", 6379)
    created, denied = terminal("redis-cli", "\n".join(printed("access.md", "ACL SETUSER"))).splitlines()
    assert (created, "no permissions" in denied) == ("OK", True)
    assert terminal("redis-cli", *printed("monitoring.md", "ACL SETUSER")) == "OK"
    terminal("redis-cli RPUSH queue job")
    assert [terminal(command) for command in printed("scripting.md", "redis-cli")] == ["5", "demo", "job"]
    commands = [line.split("  ")[0] for line in printed("bloom.md", "BF.RESERVE")]
    assert terminal("redis-cli", "\n".join(commands)).split() == ["OK", "1", "1", "0"]


def test_tls(terminal):
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    terminal(f"{request} -subj /CN=ca -keyout ca.key -out ca.crt")
    for name in ("server", "client"):
        terminal(f"{request} -subj /CN={name} -keyout {name}.key -out {name}.crt -CA ca.crt -CAkey ca.key")
    start, ping = printed("tls.md", "flywheel-server")
    terminal.start(start, 6379)
    assert terminal(ping) == "PONG"
    assert terminal(*printed("tls.md", "redis-cli")) == "OK"


def test_replica(terminal):
    primary, replica, info = printed("replication.md", "flywheel-server")
    terminal.start(primary, 6379)
    terminal.start(replica, 6380)
    terminal.until(info)


def test_sentinels(terminal):
    (terminal.folder / "conf").symlink_to(ROOT / "conf")
    *start, ask = printed("replication.md", "cp -r")
    terminal.start("\n".join(start).replace("/tmp/ha", "ha"), 26379)
    assert terminal(ask).split() == ["127.0.0.1", "6379"]


def start_old_and_new(terminal, flags=""):
    for program, host in (("redis-server", OLD), ("flywheel-server", NEW)):
        (terminal.folder / host).mkdir()
        own = f"--bind {host} --bind-source-addr {host} --dir {host} --protected-mode no --repl-diskless-sync-delay 0"
        terminal.start(f"{program} {own} {flags}", 6379, host)


def assert_leads(terminal, primary, replica):
    terminal.until(f"redis-cli -h {primary} INFO replication", "role:master")
    assert terminal(f"redis-cli -h {primary} GET greeting") == "hello"
    terminal(f"redis-cli -h {primary} SET leader {primary}")
    terminal.until(f"printf 'READONLY\\nGET leader' | redis-cli -h {replica} | tail -1", primary)


def test_moving_in_live_and_back(terminal):
    start_old_and_new(terminal)
    terminal(f"redis-cli -h {OLD} SET greeting hello")
    for command in printed("migrating.md", f"redis-cli -h {NEW} REPLICAOF"):
        (terminal.until if "# Until" in command else terminal)(command)
    assert_leads(terminal, NEW, OLD)
    terminal.until(f"redis-cli -h {NEW} INFO replication", "state=online")
    terminal(*printed("migrating.md", f"redis-cli -h {NEW} FAILOVER"))
    assert_leads(terminal, OLD, NEW)


def test_moving_in_without_failover(terminal):
    start_old_and_new(terminal)
    terminal(f"redis-cli -h {OLD} SET greeting hello")
    follow, link, *_ = printed("migrating.md", f"redis-cli -h {NEW} REPLICAOF")
    terminal(follow)
    terminal.until(link)
    pause, note, compare, *switch = printed("migrating.md", f"redis-cli -h {OLD} CLIENT PAUSE")
    terminal(pause)
    terminal.until(compare, "slave_repl_offset:" + re.search(r"master_repl_offset:(\d+)", terminal(note))[1])
    assert [terminal(command) for command in switch] == ["OK"] * 3
    assert_leads(terminal, NEW, OLD)


def test_moving_a_shard(terminal):
    start_old_and_new(terminal, "--cluster-enabled yes")
    terminal(f"redis-cli -h {OLD} CLUSTER ADDSLOTSRANGE 0 16383")
    terminal.until(f"redis-cli -h {OLD} SET greeting hello", "OK")
    meet, name, nodes, replicate, link, known, failover, role = printed("migrating.md", f"redis-cli -h {NEW} CLUSTER")
    terminal(meet)
    old_id = terminal(name)
    terminal.until(nodes, old_id)
    terminal(replicate.replace("OLD_ID", old_id))
    terminal.until(link)
    terminal.until(known.replace("PRIMARY", OLD))
    terminal(failover)
    terminal.until(role)
    assert_leads(terminal, NEW, OLD)
