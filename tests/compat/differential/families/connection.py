"""Handshakes and CLIENT. QUIT ends every episode."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.judging import Exchange, any_count, help_text, without_identity
from tests.compat.differential.vocabulary import INT64_MAX, pool
from tests.support.resp import Reply

# The fields of CLIENT LIST that follow from the commands sent.
SETTLED_FIELDS = (
    b"name",
    b"flags",
    b"db",
    b"sub",
    b"psub",
    b"ssub",
    b"multi",
    b"user",
    b"resp",
    b"lib-name",
    b"lib-ver",
)


def _client_lines(exchange: Exchange) -> bool:
    def settled(reply: Reply) -> list[list[bytes]]:
        lines = reply.text.split(b"\n")
        return sorted([pair for pair in line.split() if pair.split(b"=")[0] in SETTLED_FIELDS] for line in lines)

    return settled(exchange.expected) == settled(exchange.actual)


FAMILY = Family(
    "connection",
    nests=False,
    vocabulary={
        "label": pool(("app", "worker-1", "1.2.3", ""), ("two words", "line\nbreak", b"\xff", "x" * 200), 0.2),
        "user": pool(("default", "default", "nobody", "")),
        "nobody": pool((10**12, INT64_MAX), (0, -1, "x", ""), 0.3),
        "kind": pool(("normal", "master", "replica", "slave", "pubsub", "NORMAL"), ("junk", "")),
        "version": pool((2, 3), (0, 1, 4, -1, "x", "", "3.0"), 0.3),
    },
    forms=(
        Form("PING [$value]"),
        Form("ECHO $value"),
        Form("SELECT $db", 0.3),
        Form("AUTH [default] $value; PING", 0.5),
        Form("?HELLO [$version {SETNAME $label}]; GET absent; CLIENT GETNAME; HELLO $protocol"),
        Form("HELLO $version {AUTH default $name | SETNAME $label}; CLIENT GETNAME; HELLO $protocol", 0.5),
        Form("?RESET; GET absent; CLIENT INFO; HELLO $protocol", 0.2),
        Form("<NOSUCH | nosuch | ''> {$value}", 0.3),
        Form("CLIENT <ID | GETNAME | INFO | HELP | UNPAUSE | NOSUCH>", 2),
        Form("CLIENT SETNAME $label"),
        Form("CLIENT SETINFO <LIB-NAME | LIB-VER | NOSUCH> $label"),
        Form("CLIENT <NO-EVICT | NO-TOUCH> <ON | OFF>", 0.5),
        Form("CLIENT LIST [TYPE $kind | ID ($nobody)+]", 0.5),
        # The first filter matches no connection.
        Form("CLIENT KILL ID $nobody {TYPE $kind | USER $user | SKIPME <YES | NO> | MAXAGE $count}", 0.5),
        Form("CLIENT KILL <127.0.0.1:1 | ADDR 127.0.0.1:1 | LADDR 127.0.0.1:1 | TYPE <MASTER | REPLICA | SLAVE>>", 0.3),
        Form("CLIENT UNBLOCK $nobody [TIMEOUT | ERROR]", 0.3),
        Form("CLIENT PAUSE 100000 WRITE; GET $key; CLIENT UNPAUSE", 0.1),
        Form("CLIENT PAUSE <-1 | x | 1.5> [WRITE | ALL]", 0.1),
        Form("CLIENT PAUSE 0 [ALL]; CLIENT UNPAUSE", 0.002),
        Form("?CLIENT REPLY <ON | OFF | SKIP>; SET $key $value; ECHO $value; CLIENT REPLY ON", 0.5, pushes=True),
    ),
    valkey_forms=(
        Form("CLIENT CAPA (<redirect | REDIRECT | unknown>)+", 0.5),
        # Redis 8.8 sends no reply at all to a wrong password while earlier replies of the pipeline are unsent.
        Form("AUTH [$user] $value", 0.3),
        Form("HELLO <2 | 3> AUTH $user $name; GET absent; HELLO $protocol", 0.3),
    ),
    judges={
        "hello": lambda exchange: without_identity(exchange.expected) == without_identity(exchange.actual),
        "client|id": any_count,
        "client|info": _client_lines,
        "client|list": _client_lines,
        "client|help": help_text,
    },
)
