"""What FUNCTION DUMP gives on one server, FUNCTION RESTORE takes on another."""

import random

import pytest

from tests.support import peer


def library(name, padding):
    return f"#!lua name={name}\nredis.register_function('{name}', function() return 1 end) --{padding}".encode()


# Each width of a length, and texts that the peers do and do not compress.
LIBRARIES = [
    b"#!lua name=a\nredis.register_function('a',function() end)",
    library("b", "x" * 500),
    library("c", random.Random(1).randbytes(10_000).hex()),
    library("d", "y" * 100_000),
]


@pytest.mark.parametrize("name", ["redis", "redis72", "valkey"])
def test_payloads_travel_both_ways(server, start_server, name):
    ours, theirs = server.client, start_server(program=peer(name)).client
    for source, target in ((ours, theirs), (theirs, ours)):
        source("FUNCTION", "FLUSH")
        assert target("FUNCTION", "RESTORE", source("FUNCTION", "DUMP"), "FLUSH") == "OK"
        assert target("FUNCTION", "LIST") == []
        source.pipeline(("FUNCTION", "LOAD", code) for code in LIBRARIES)
        target("FUNCTION", "RESTORE", source("FUNCTION", "DUMP"))
        assert sorted(entry[-1] for entry in target("FUNCTION", "LIST", "WITHCODE")) == LIBRARIES
        assert target("FCALL", "d", 0) == 1
