"""Playing steps on the subject and an oracle, and finding where they differ."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tests.compat.differential.families import JUDGES
from tests.compat.differential.family import Step
from tests.compat.differential.judging import first_mismatch, in_settled_order
from tests.compat.differential.lane import Lane, Outcome, encode_batch
from tests.compat.differential.replies import Request, command_name, parse
from tests.support.resp import Reply

BATCH_STEPS = 250
NOTHING = Reply(b"(nothing)")


@dataclass(frozen=True)
class Difference:
    position: int  # Of the step, among all that the duel has played.
    what: str  # "reply", "events", "walk" (of a cursor) or "failure" (to answer).
    request: Request
    expected: Reply
    actual: Reply

    @property
    def signature(self) -> tuple[str, ...]:
        """Equal for differences that probably have one cause."""
        return (command_name(self.request), self.what, _gist(self.expected), _gist(self.actual))


def _gist(reply: Reply) -> str:
    return reply.kind.decode() + (re.sub(r"['\d].*", "", reply.text.decode("latin-1")) if reply.is_error else "")


class Duel:
    """The subject and an oracle on fresh connections, with the history of what they were sent."""

    def __init__(self, subject: Lane, oracle: Lane) -> None:
        self.subject, self.oracle = subject, oracle
        self.history: list[Step] = []
        self._started = time.monotonic()

    def play(self, steps: Sequence[Step], batch_steps: int = BATCH_STEPS) -> Iterator[Difference]:
        """A failure ends the duel and restarts the subject; it is charged to the last step of its batch."""
        for start in range(0, len(steps), batch_steps):
            batch = steps[start : start + batch_steps]
            first = len(self.history)
            self.history += batch
            data = encode_batch(batch)
            if first == 0:
                self.oracle.begin()
            self.oracle.send(data)
            try:
                if first == 0:
                    self.subject.begin()
                self.subject.send(data)
                actual = self.subject.receive(len(batch))
            except OSError as error:
                self.oracle.receive(len(batch))
                yield self.failure(error, batch[-1].requests[-1])
                return
            expected = self.oracle.receive(len(batch))
            slack_ms = int((time.monotonic() - self._started) * 1000) + 1
            for position, (step, wanted, got) in enumerate(zip(batch, expected, actual, strict=True), first):
                if wanted != got and (difference := _compare(position, step, wanted, got, slack_ms)):
                    yield difference

    def failure(self, error: Exception, request: Request) -> Difference:
        self.subject.restart()
        return Difference(len(self.history) - 1, "failure", request, NOTHING, Reply(b"?", str(error).encode()))


def _compare(position: int, step: Step, wanted: Outcome, got: Outcome, slack_ms: int) -> Difference | None:
    if wanted.replies != got.replies:
        expected, actual = parse(wanted.replies), parse(got.replies)
        if step.pushes or not len(expected) == len(actual) == len(step.requests):
            if pair := _first_unequal(expected, actual):
                return Difference(position, "reply", step.requests[0], *pair)
        elif exchange := first_mismatch(step.requests, expected, actual, JUDGES, slack_ms):
            return Difference(position, "reply", exchange.request, exchange.expected, exchange.actual)
    if not step.compare_events or wanted.events == got.events:
        return None
    pair = _first_unequal(parse(wanted.events), parse(got.events))
    return Difference(position, "events", max(step.requests, key=len), *pair) if pair else None


def _first_unequal(expected: Sequence[Reply], actual: Sequence[Reply]) -> tuple[Reply, Reply] | None:
    pairs = zip_longest(in_settled_order(expected), in_settled_order(actual), fillvalue=NOTHING)
    return next((pair for pair in pairs if pair[0] != pair[1]), None)
