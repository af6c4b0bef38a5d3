"""Flywheel against its peers on random commands, and checks that this comparison is complete and can fail."""

import re
from collections import defaultdict
from itertools import islice

import pytest

from tests.compat.differential.episodes import Generator
from tests.compat.differential.families import FAMILIES
from tests.compat.differential.replies import command_name
from tests.compat.differential.runner import Options, run
from tests.support import LONG, flywheel_program, peer

GROUPS = {
    *("string", "generic", "connection", "pubsub", "hash", "list", "set", "sorted-set", "stream", "bitmap", "geo"),
    *("hyperloglog", "transactions"),
}
OF_ONE_PEER = {"delex", "digest", "xdelex", "xackdel", "delifeq", "client|capa"}
NOT_DRAWN = {
    "dump",
    "restore",
    "migrate",
    "wait",
    "waitaof",
    "pfdebug",
    "pfselftest",
    "quit",
}  # QUIT ends each episode.


def test_flywheel_answers_as_its_peers_do(capsys):
    report = run(Options(flywheel_program(), FAMILIES, commands=10_000_000 if LONG else 300_000))
    assert not report.findings, str(report)
    with capsys.disabled():
        print(f"\n{report}")


def test_redis_does_not_differ_from_itself():
    report = run(Options(peer("redis"), FAMILIES, commands=1_000_000 if LONG else 100_000, with_valkey=False))
    assert not report.findings, str(report)


def test_an_older_redis_differs_and_the_history_is_shrunk():
    report = run(Options(peer("redis72"), ["string"], commands=3000, keep_going=True))
    descriptions = [finding.description for (name, *_), finding in report.findings.items() if name == "digest"]
    assert descriptions
    history = re.search(r"To reproduce:\n(.*)\n  The last step", descriptions[0], re.DOTALL)[1].splitlines()
    assert len(history) <= 6
    assert history[-1].split()[0].upper() == "DIGEST"


def test_a_server_that_hangs_up_is_reported(tmp_path):
    # This limit closes the connection as soon as replies pile up.
    program = tmp_path / "server"
    program.write_text(f'#!/bin/sh\nexec "{peer("redis")}" "$@" --client-output-buffer-limit normal 1 0 0\n')
    program.chmod(0o755)
    report = run(Options(program, ["string"], commands=20_000, with_valkey=False))
    assert [finding.difference.what for finding in report.findings.values()] == ["failure"]


def test_a_set_that_redis_answers_twice_is_never_drawn(start_server):
    redis = start_server(program=peer("redis")).client
    episodes = islice(Generator(["string"]).episodes(seed=1), 200)
    requests = (request for episode in episodes for step in episode.steps for request in step.requests)
    risky = [request for request in requests if b"GET" in request[1:] and {b"IFDEQ", b"IFDNE"} & set(request)]
    assert len(risky) > 100
    for request in risky:
        redis("SET", request[1], "a")
        redis.send(*request)
        redis.read_raw()
        assert redis("PING") == "PONG", request


def keywords(arguments):
    found = {argument[b"token"].upper() for argument in arguments if b"token" in argument}
    return found.union(*(keywords(argument.get(b"arguments", [])) for argument in arguments))


def documented_options(server):
    options = {}
    for name, docs in server.connect(protocol=3)("COMMAND", "DOCS").items():
        for full_name, leaf in docs.get(b"subcommands", {name: docs}).items():
            if leaf[b"group"].decode() in GROUPS:
                options[full_name.decode()] = keywords(leaf.get(b"arguments", []))
    return options


@pytest.fixture
def options_in_scope(start_server):
    """The commands that both peers document, with the options that both do, and the few taken from one peer."""
    redis, valkey = (documented_options(start_server(program=peer(name))) for name in ("redis", "valkey"))
    scope = {name: redis[name] & valkey[name] for name in (redis.keys() & valkey.keys()) - NOT_DRAWN}
    return scope | {name: (valkey | redis)[name] for name in (*OF_ONE_PEER, "set")}


def test_every_command_and_option_is_drawn(options_in_scope):
    drawn = defaultdict(set)
    for episode in islice(Generator(FAMILIES).episodes(seed=1), 300):
        for step in episode.steps:
            for request in step.requests:
                drawn[command_name(request)].update(word.upper() for word in request[1:20])
    assert len(options_in_scope) > 200
    assert not options_in_scope.keys() - drawn.keys()
    assert not {name: missing for name, options in options_in_scope.items() if (missing := options - drawn[name])}
