"""Server processes on loopback, each with a port and a scratch folder of its own."""

import contextlib
import random
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from tests.support.client import Client
from tests.support.resp import ReplyError
from tests.support.waiting import PATIENCE_SECONDS, wait_for

# With their cluster bus ports, these lie below the range that the kernel hands to outgoing connections.
PORTS = range(11000, 20000)
CLUSTER_BUS_OFFSET = 10000


class ServerExitedError(Exception):
    """The process ended when it should have been serving; the message holds its output."""


def free_port(holder: contextlib.ExitStack) -> int:
    """A free port, whose cluster bus port is free too. No test process is given it again until `holder` closes."""
    for port in random.SystemRandom().sample(PORTS, 200):
        with contextlib.suppress(OSError), contextlib.ExitStack() as attempt:
            # A name in the abstract socket namespace is a machine-wide lock that dies with its process.
            attempt.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0flywheel-test-port-{port}")
            for wanted in (port, port + CLUSTER_BUS_OFFSET):
                socket.create_server(("127.0.0.1", wanted)).close()
            holder.enter_context(attempt.pop_all())
            return port
    raise OSError(f"no free port in {PORTS}")


class Server:
    """One process of Flywheel or a peer. As a context manager it is started, and at the end killed and cleaned up.

    `flags` follow the defaults (loopback, a free port, the scratch folder, no snapshots), so they override them.
    `config` is a configuration file, and `launcher` a prefix of the command line such as ["taskset", "-c", "0"].
    """

    process: subprocess.Popen[bytes]

    def __init__(
        self, program: Path | str, *flags: object, config: Path | None = None, launcher: Sequence[str] = ()
    ) -> None:
        self._resources = contextlib.ExitStack()
        self.port = free_port(self._resources)
        self.folder = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="flywheel-")))
        defaults = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder, "--save", ""]
        self.argv = [str(word) for word in (*launcher, program, *([config] if config else []), *defaults, *flags)]
        self._output = self.folder / "output.log"

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> Self:
        """Starts the process, or starts it again in the same folder, and waits until it answers."""
        self.__dict__.pop("client", None)
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(self.argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        self._resources.callback(self.kill)
        wait_for(self._answers, f"{self.argv} answers PING")
        return self

    def stop(self) -> int:
        """Asks for a clean stop with SIGTERM, and returns the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        """Kills the process, closes the connections made by connect(), and removes the folder."""
        self._resources.close()

    def connect(self, protocol: int = 2, timeout: float = PATIENCE_SECONDS) -> Client:
        return self._resources.enter_context(Client(self.port, protocol=protocol, timeout=timeout))

    @cached_property
    def client(self) -> Client:
        """A RESP2 connection, opened on first use."""
        return self.connect()

    def output(self) -> str:
        """What the process has written to stdout and stderr."""
        return self._output.read_text(errors="replace")

    def commands(self) -> set[str]:
        """The names that COMMAND lists, in lower case; a subcommand is "client|id"."""
        rows = self.client("COMMAND")
        subcommands = [subcommand for row in rows for subcommand in row[-1]]
        return {row[0].decode().lower() for row in rows + subcommands}

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise ServerExitedError(f"{self.argv} exited with status {self.process.returncode}:\n{self.output()}")
        try:
            with Client(self.port) as client:
                client("PING")
        except ReplyError as refusal:
            return not str(refusal).startswith("LOADING")
        except ConnectionError:
            return False
        return True
