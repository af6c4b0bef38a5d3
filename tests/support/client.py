"""A small blocking client that shows exactly what a server sent."""

import select
import socket
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, Self

from tests.support.resp import Command, ReplyError, decode, encode, reply_end
from tests.support.waiting import PATIENCE_SECONDS

PIPELINE_DEPTH = 500


class Client:
    """One connection, to a port on loopback or to a Unix socket; a context manager.

    `client("SET", "k", 1)` returns the reply as tests.support.resp decodes it, and raises ReplyError for an error
    reply. Reading from a connection that the server has closed raises ConnectionError.
    """

    def __init__(
        self, address: int | Path, *, protocol: int = 2, host: str = "127.0.0.1", timeout: float = PATIENCE_SECONDS
    ) -> None:
        if isinstance(address, Path):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(timeout)
            self.socket.connect(str(address))
        else:
            self.socket = socket.create_connection((host, address), timeout)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unread = bytearray()
        if protocol != 2:
            self("HELLO", protocol)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def __call__(self, *command: object) -> Any:
        self.send(*command)
        return self.read()

    def send(self, *command: object) -> None:
        self.send_raw(encode(command))

    def send_raw(self, data: bytes) -> None:
        self.socket.sendall(data)

    def read(self) -> Any:
        """The next reply or push message."""
        reply = decode(self.read_raw())
        if isinstance(reply, ReplyError):
            raise reply
        return reply

    def read_raw(self) -> bytes:
        """The bytes of the next reply or push message."""
        while (end := reply_end(self._unread)) is None:
            self._receive()
        return self._take(end)

    def read_through(self, ending: bytes) -> bytes:
        """All bytes up to and including the next occurrence of `ending`, without parsing them."""
        searched = 0
        while (found := self._unread.find(ending, searched)) < 0:
            searched = max(0, len(self._unread) - len(ending))
            self._receive()
        return self._take(found + len(ending))

    def has_input(self, seconds: float = 0) -> bool:
        """Whether bytes, or the end of the connection, arrive within that time."""
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return bool(self._unread or poller.poll(seconds * 1000))

    def pipeline(self, commands: Iterable[Command]) -> list[Any]:
        """The replies to many commands. The first error reply is raised."""
        replies: list[Any] = []
        remaining = iter(commands)
        while batch := [encode(command) for command in islice(remaining, PIPELINE_DEPTH)]:
            self.send_raw(b"".join(batch))
            replies += [self.read() for _ in batch]
        return replies

    def info(self, *sections: str) -> dict[str, str]:
        """The fields of INFO."""
        lines = self("INFO", *sections).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def _receive(self) -> None:
        chunk = self.socket.recv(1 << 16)
        if not chunk:
            raise ConnectionError("the server closed the connection")
        self._unread += chunk

    def _take(self, size: int) -> bytes:
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data
