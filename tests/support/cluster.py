"""Clusters of server processes on loopback, of any programs, and a client that follows their redirections."""

import binascii
import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from tests.support.client import Client
from tests.support.resp import ReplyError
from tests.support.server import Server
from tests.support.waiting import wait_for

SLOTS = 16384
NODE_FLAGS = ("--cluster-enabled", "yes", "--repl-diskless-sync-delay", "0")
MOST_REDIRECTIONS = 16


def slot_of(key: object) -> int:
    name = key if isinstance(key, bytes) else str(key).encode()
    tag, is_closed, _ = name.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if is_closed and tag else name, 0) % SLOTS


class NodeLine(NamedTuple):
    """What lasts of a line of CLUSTER NODES."""

    port: int
    flags: frozenset[str]  # Without "myself".
    primary: str
    epoch: int
    slots: tuple[str, ...]


def node_id(server: Server) -> str:
    return str(server.client("CLUSTER", "MYID").decode())


def cluster_info(server: Server) -> dict[str, str]:
    return dict(line.split(":", 1) for line in server.client("CLUSTER", "INFO").decode().splitlines())


def cluster_nodes(server: Server) -> dict[str, NodeLine]:
    """One node's view, by id."""
    view = {}
    for line in server.client("CLUSTER", "NODES").decode().splitlines():
        name, address, flags, primary, _, _, epoch, _, *slots = line.split()
        port = int(address.partition("@")[0].rpartition(":")[2])
        view[name] = NodeLine(port, frozenset(flags.split(",")) - {"myself"}, primary, int(epoch), tuple(slots))
    return view


def linked_nodes(server: Server) -> set[str]:
    """The ids of this node, and of those to which it has a link of its own."""
    lines = map(str.split, server.client("CLUSTER", "NODES").decode().splitlines())
    return {words[0] for words in lines if words[7] == "connected"}


class Cluster:
    """A context manager that ends all of its nodes. `flags` go to each, unless start() or form() override them."""

    def __init__(self, program: Path, *flags: object) -> None:
        self._program = program
        self._flags = flags
        self._resources = contextlib.ExitStack()
        self.nodes: list[Server] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def start(self, *flags: object, program: Path | None = None) -> Server:
        """A new node, which knows no other."""
        server = Server(program or self._program, *NODE_FLAGS, *self._flags, *flags)
        self.nodes.append(self._resources.enter_context(server))
        return server

    def form(self, shards: int, replicas: int = 0) -> Self:
        """Divides the slots evenly among the first `shards` nodes, and has node i follow node i % shards.

        It takes the nodes that were started before, and starts as many more as it needs.
        """
        while len(self.nodes) < shards * (1 + replicas):
            self.start()
        for index, server in enumerate(self.nodes):
            server.client("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            if index < shards:
                server.client("CLUSTER", "ADDSLOTSRANGE", SLOTS * index // shards, SLOTS * (index + 1) // shards - 1)
        for index, server in enumerate(self.nodes):
            for other in self.nodes[:index]:
                server.client("CLUSTER", "MEET", "127.0.0.1", other.port)
        self.settle()
        for index, server in enumerate(self.nodes[shards:]):
            self.replicate(server, self.nodes[index % shards])
        self.settle()
        return self

    def join(self, server: Server) -> Server:
        """Makes a started node a member, with no slots."""
        for other in self.running():
            if other is not server:
                server.client("CLUSTER", "MEET", "127.0.0.1", other.port)
        self.settle()
        return server

    def replicate(self, replica: Server, primary: Server) -> None:
        replica.client("CLUSTER", "REPLICATE", node_id(primary))
        wait_for(lambda: replica.client.info().get("master_link_status") == "up", f"{replica.port} has synced")

    def running(self) -> list[Server]:
        return [server for server in self.nodes if server.process.poll() is None]

    def settle(self, servers: Iterable[Server] | None = None) -> None:
        """Waits until these nodes, or all that run, are linked, agree on roles and slots, and are up."""
        members = list(servers or self.running())
        names = {node_id(server) for server in members}

        def shape(server: Server) -> dict[str, object]:
            return {
                name: (line.flags, line.primary, [slots for slots in line.slots if "[" not in slots])
                for name, line in cluster_nodes(server).items()
            }

        def is_settled() -> bool:
            first, *others = map(shape, members)
            is_up = all(cluster_info(server)["cluster_state"] == "ok" for server in members)
            are_linked = all(names <= linked_nodes(server) for server in members)
            return is_up and are_linked and all(other == first for other in others)

        wait_for(is_settled, "the nodes agree")

    def owner(self, slot: int) -> Server:
        """The slot's primary, as the first running node sees it."""
        ranges = self.running()[0].client("CLUSTER", "SLOTS")
        port = next(nodes[0][1] for first, last, *nodes in ranges if first <= slot <= last)
        return next(server for server in self.nodes if server.port == port)

    def output(self) -> str:
        return "".join(f"--- {server.port}\n{server.output()}" for server in self.nodes)


class ClusterClient:
    """Follows MOVED and ASK, and raises every other error. A request's second word must be its key."""

    def __init__(self, port: int) -> None:
        self._first_port = port
        self._ports: dict[int, int] = {}  # By slot.
        self._clients: dict[int, Client] = {}
        self.redirections = {"MOVED": 0, "ASK": 0}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for client in self._clients.values():
            client.close()

    def __call__(self, *command: object) -> Any:
        slot = slot_of(command[1])
        port, code = self._ports.get(slot, self._first_port), ""
        for _ in range(MOST_REDIRECTIONS):
            if port not in self._clients:
                self._clients[port] = Client(port)
            try:
                if code == "ASK":
                    self._clients[port]("ASKING")
                return self._clients[port](*command)
            except ReplyError as error:
                code = str(error).partition(" ")[0]
                if code not in self.redirections:
                    raise
                self.redirections[code] += 1
                port = int(str(error).rpartition(":")[2])
                if code == "MOVED":
                    self._ports[slot] = port
        raise ReplyError(f"more than {MOST_REDIRECTIONS} redirections of {command[:2]}")
