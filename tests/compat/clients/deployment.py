"""The servers that scenarios run on, and the means for a scenario to interrupt them."""

import contextlib
import socketserver
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.support import Server, wait_for

SLOTS = 16384


@dataclass(frozen=True)
class Deployment:
    """Running servers. `interrupt` must drop their clients' connections, and return when the service is back."""

    servers: Sequence[Server]
    mode: str
    interrupt: Callable[[], None]

    @contextlib.contextmanager
    def environment(self) -> Iterator[dict[str, str]]:
        """The variables that describe it to scenarios. Their requests to interrupt are served until the exit."""
        interrupt = self.interrupt

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                interrupt()
                self.request.sendall(b"back")

        with socketserver.TCPServer(("127.0.0.1", 0), Handler) as interrupter:
            threading.Thread(target=interrupter.serve_forever).start()
            try:
                yield {
                    "SCENARIO_ADDRESSES": ",".join(f"127.0.0.1:{server.port}" for server in self.servers),
                    "SCENARIO_MODE": self.mode,
                    "SCENARIO_INTERRUPTER": f"127.0.0.1:{interrupter.server_address[1]}",
                }
            finally:
                interrupter.shutdown()


@contextlib.contextmanager
def standalone(program: Path) -> Iterator[Deployment]:
    """One server, interrupted by a restart."""
    with Server(program) as server:
        yield Deployment([server], "standalone", lambda: _restart([server]))


@contextlib.contextmanager
def cluster(program: Path) -> Iterator[Deployment]:
    """Three primaries, interrupted by a restart of all."""
    with contextlib.ExitStack() as stack:
        nodes = [stack.enter_context(Server(program, "--cluster-enabled", "yes")) for _ in range(3)]
        for number, node in enumerate(nodes):
            node.client("CLUSTER", "ADDSLOTSRANGE", SLOTS * number // 3, SLOTS * (number + 1) // 3 - 1)
            node.client("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for node in nodes[1:]:
            node.client("CLUSTER", "MEET", "127.0.0.1", nodes[0].port)

        def wait_until_serving() -> None:
            wait_for(lambda: all(b"cluster_state:ok" in node.client("CLUSTER", "INFO") for node in nodes), "cluster up")

        def interrupt() -> None:
            _restart(nodes)
            wait_until_serving()

        wait_until_serving()
        yield Deployment(nodes, "cluster", interrupt)


def _restart(servers: Sequence[Server]) -> None:
    for server in servers:
        if status := server.stop():
            raise RuntimeError(f"the server stopped with status {status}:\n{server.output()}")
    for server in servers:
        server.start()
