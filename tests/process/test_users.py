"""Users and renamed commands in real files, across restarts; and what a stranger can make the server hold."""

import pytest

from tests.process.helpers import let_server_read, replies_until_closed, run_to_end, send_until_closed
from tests.support import ReplyError
from tests.support.resp import encode

ODD_RULES = ("on", ">open sesame", '~q"uote', "~back\\slash", b"&\xff#", "+get", '("~a)" "~it\'s" +set)')


def test_users_survive_config_rewrite_and_a_restart(start_server, tmp_path):
    config = tmp_path / "flywheel.conf"
    config.write_text("# Users.\nuser app on >secret ~app:* +@read\nuser gone on nopass\n")
    server = start_server(config=config)
    server.client("ACL", "DELUSER", "gone")
    server.client("ACL", "SETUSER", 'o"dd', *ODD_RULES)
    server.client("CONFIG", "REWRITE")
    users = server.client("ACL", "LIST")
    assert "secret" not in config.read_text()
    assert server.stop() == 0
    assert server.start().client("ACL", "LIST") == users
    assert server.client("AUTH", "app", "secret") == "OK"
    with pytest.raises(ReplyError, match=r"^NOPERM "):
        server.client("GET", "other")


def test_users_survive_acl_save_and_a_restart(start_server, tmp_path):
    path = tmp_path / "users.acl"
    path.touch(mode=0o600)
    server = start_server("--aclfile", path)
    server.client("ACL", "SETUSER", "odd", *ODD_RULES)
    server.client("ACL", "SAVE")
    users = server.client("ACL", "LIST")
    assert path.read_bytes().splitlines() == users
    assert path.stat().st_mode & 0o777 == 0o600
    assert server.stop() == 0
    assert server.start().client("ACL", "LIST") == users
    assert server.client("AUTH", "odd", "open sesame") == "OK"


def test_failed_save_says_why_in_the_log(start_server, tmp_path):
    path = tmp_path / "folder" / "users.acl"
    path.parent.mkdir()
    path.touch()
    server = start_server("--aclfile", path)
    path.unlink()
    path.parent.rmdir()
    with pytest.raises(ReplyError, match="error trying to save the ACLs"):
        server.client("ACL", "SAVE")
    assert server.stop() == 0
    assert f"{path}: No such file or directory" in server.output()


@pytest.mark.parametrize(
    ("settings", "users", "message"),
    [
        ("user app on >secret +nosuch", "", "f.conf:1: user: rule 3: Unknown command or category name in ACL"),
        ("aclfile users.acl", "\r\nuser app on >my secret\r\n", "users.acl:2: rule 3: Syntax error"),
        ("aclfile absent.acl", "", "opening file 'absent.acl': No such file or directory"),
        ("rename-command NOSUCH secret", "", "f.conf:1: rename-command: No such command in rename-command"),
    ],
)
def test_mistake_stops_the_start(tmp_path, settings, users, message):
    (tmp_path / "f.conf").write_text(settings)
    (tmp_path / "users.acl").write_text(users)
    status, output = run_to_end("f.conf", "--port", 0, "--unixsocket", "s", cwd=tmp_path)
    assert status == 1
    assert message in output
    assert "secret" not in output
    assert not (tmp_path / "s").exists()


def test_connections_of_a_deleted_user_are_closed(server, client):
    client("ACL", "SETUSER", "app", "on", "nopass", "+@all", "~*")
    waiter = server.connect()
    waiter("AUTH", "app", "")
    waiter.send("BLPOP", "jobs", 0)
    let_server_read(server)
    assert client.pipeline([("ACL", "DELUSER", "app"), ("RPUSH", "jobs", 1), ("LLEN", "jobs")]) == [1, 1, 1]
    assert replies_until_closed(waiter) == b""


def test_strangers_hold_little_memory(start_server):
    server = start_server("--requirepass", "secret")
    server.client("AUTH", "secret")
    before = int(server.client.info("memory")["used_memory"])
    strangers = [server.connect() for _ in range(50)]
    for stranger in strangers:
        stranger.send_raw(b"\n" * 50_000 + b"*2\r\n$4\r\nAUTH\r\n$16000\r\n" + bytes(3000))
        let_server_read(server)
    assert server.client.info("clients")["connected_clients"] == "51"
    assert int(server.client.info("memory")["used_memory"]) - before < 50 * 10_000
    assert send_until_closed(strangers[0], bytes(2000)) == b""


def test_pipeline_after_a_wrong_password_is_cut_short(start_server):
    server = start_server("--requirepass", "secret")
    replies = send_until_closed(server.connect(), encode(("AUTH", "guess")) + b"PING\n" * 2000)
    assert replies.startswith(b"-WRONGPASS ")
    assert len(replies) < 5000


def test_long_pipeline_may_start_with_auth(start_server):
    client = start_server("--requirepass", "secret").connect()
    client.send_raw(encode(("AUTH", "secret")) + encode(("ECHO", bytes(100))) * 5000 + encode(("PING",)))
    assert client.read_through(b"+PONG\r\n").count(b"$100\r\n") == 5000
