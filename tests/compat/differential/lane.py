"""One server's side of a run: sending steps in bulk, and cutting what comes back into one outcome a step."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from tests.compat.differential.family import Step
from tests.support import Client, Server, encode

# A second connection listens to keyspace events and to the channels that the pubsub family publishes on.
SUBSCRIPTIONS = (("SUBSCRIBE", "step-end", "news", "news.a"), ("PSUBSCRIBE", "__*", "n*"), ("SSUBSCRIBE", "news", "s"))
# Each step is followed by a mark on both connections, so replies and events are cut without being parsed.
STEP_END = encode(["PUBLISH", "step-end", ""]) + encode(["ECHO", "step-end"])
STEP_END_REPLY = b":1\r\n$8\r\nstep-end\r\n"
STEP_END_EVENT = encode(["message", "step-end", ""])
# An unknown command is answered even if a faulty server is stuck in MULTI or in a subscription.
BATCH_END = b"batch-end"


class Outcome(NamedTuple):
    replies: bytes
    events: bytes


def encode_batch(steps: Sequence[Step]) -> bytes:
    parts = []
    for step in steps:
        for request in step.requests:
            parts.append(b"*%d\r\n" % len(request))
            parts += [b"$%d\r\n%b\r\n" % (len(word), word) for word in request]
        parts.append(STEP_END)
    return b"".join(parts) + encode([BATCH_END])


class Lane:
    """Its methods raise OSError if the server hangs up or stays silent; restart() then makes it usable again."""

    client: Client
    _listener: Client

    def __init__(self, server: Server, timeout: float) -> None:
        self.server = server
        self._timeout = timeout
        self._connections: list[Client] = []

    def begin(self) -> None:
        """Replaces the connections with new ones."""
        self.end()
        self._connections = [Client(self.server.port, timeout=self._timeout) for _ in range(2)]
        self.client, self._listener = self._connections
        for subscription in SUBSCRIPTIONS:
            self._listener.send(*subscription)
        self._read_events()

    def end(self) -> None:
        """Returns only when the server has let go of the connections, so that later counts do not include them."""
        for connection in self._connections:
            connection.send("QUIT")
        while self._connections:
            with self._connections.pop() as connection:
                connection.read_through(b"+OK\r\n")
                with contextlib.suppress(ConnectionError):
                    raise OSError(f"a reply after QUIT: {connection.read_raw()!r}")

    def drop(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def restart(self) -> None:
        self.drop()
        self.server.kill()
        self.server.start()

    def send(self, batch: bytes) -> None:
        self.client.send_raw(batch)

    def receive(self, steps: int) -> list[Outcome]:
        replies = self.client.read_through(BATCH_END).split(STEP_END_REPLY)
        self.client.read_through(b"\r\n")
        events = self._read_events().split(STEP_END_EVENT)
        if len(replies) != steps + 1 or len(events) != steps + 1:
            raise OSError(f"the commands that follow a step were not served as usual: {replies[-1][-300:]!r}")
        return list(map(Outcome, replies[:-1], events[:-1]))

    def _read_events(self) -> bytes:
        self._listener.send("PING", BATCH_END)
        return self._listener.read_through(BATCH_END + b"\r\n")
