"""What tests and benchmarks share: a RESP client, server processes on loopback, and the peer servers."""

from tests.support.client import Client
from tests.support.environment import LONG, ROOT, flywheel_program
from tests.support.peers import peer
from tests.support.resp import ProtocolError, Push, ReplyError, Set, Verbatim, encode
from tests.support.server import Server, ServerExitedError, free_port
from tests.support.waiting import wait_for

__all__ = [
    "LONG",
    "ROOT",
    "Client",
    "ProtocolError",
    "Push",
    "ReplyError",
    "Server",
    "ServerExitedError",
    "Set",
    "Verbatim",
    "encode",
    "flywheel_program",
    "free_port",
    "peer",
    "wait_for",
]
