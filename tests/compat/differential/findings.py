"""Turning a difference into something to debug with: a short history, and what each server makes of it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tests.compat.differential.comparing import Difference, Duel
from tests.compat.differential.episodes import Episode
from tests.compat.differential.family import Step
from tests.compat.differential.lane import Lane, Outcome, encode_batch
from tests.compat.differential.replies import parse, show_reply, show_request

SHRINK_SECONDS = 20
SHOWN_CHARACTERS = 600
SHOWN_STEPS = 40


@dataclass
class Finding:
    difference: Difference
    description: str
    occurrences: int = 1


def investigate(difference: Difference, duel: Duel, episode: Episode, lanes: Mapping[str, Lane]) -> Finding:
    """Replays parts of the duel's history, which destroys the servers' data."""
    steps = duel.history[len(episode.setup) : difference.position + 1]
    if difference.what == "failure":
        # Its batch hid which step was at fault.
        singly = Duel(duel.subject, duel.oracle).play([*episode.setup, *steps], batch_steps=1)
        difference = next((found for found in singly if found.what == "failure"), difference)
        steps = steps[: max(0, difference.position + 1 - len(episode.setup))]

    def reproduces(candidate: Sequence[Step]) -> bool:
        history = [*episode.setup, *candidate]
        found = list(Duel(duel.subject, duel.oracle).play(history))
        return any(other.signature == difference.signature and other.position == len(history) - 1 for other in found)

    repeatable = bool(steps) and reproduces(steps)
    deadline = time.monotonic() + SHRINK_SECONDS
    size = len(steps) // 2 if repeatable else 0
    while size and time.monotonic() < deadline:
        end = len(steps) - 1
        while end > 0 and time.monotonic() < deadline:
            start = max(0, end - size)
            if reproduces(steps[:start] + steps[end:]):
                del steps[start:end]
            end = start
        size = min(size // 2, len(steps))

    lines = [
        f"Episode {episode.number}: different {difference.what} for {_clip(show_request(difference.request))}",
        f"  {episode.oracle + ':':9}{_clip(show_reply(difference.expected))}",
        f"  {'subject:':9}{_clip(show_reply(difference.actual))}",
        "  To reproduce:" if repeatable else "  It could not be shrunk. The setup and the last steps:",
    ]
    for step in [*episode.setup, *steps[-SHOWN_STEPS:]]:
        lines += [f"    {_clip(show_request(request))}" for request in step.requests]
    if repeatable and difference.what != "failure":
        lines += _last_outcomes([*episode.setup, *steps], lanes)
    return Finding(difference, "\n".join(lines))


def _last_outcomes(history: Sequence[Step], lanes: Mapping[str, Lane]) -> list[str]:
    outcomes = {name: _last_outcome(history, lane) for name, lane in lanes.items()}
    lines = ["  The last step of that gives:"]
    for name, outcome in outcomes.items():
        lines.append(f"    {name + ':':9}{_clip('  '.join(map(show_reply, parse(outcome.replies))))}")
        if outcome.events:
            events = (" ".join(map(show_reply, event.items[-2:])) for event in parse(outcome.events))
            lines.append(f"      events: {_clip(', '.join(events))}")
    if outcomes.get("valkey", outcomes["redis"]) != outcomes["redis"]:
        lines.append("  The peers' bytes differ here too.")
    return lines


def _last_outcome(history: Sequence[Step], lane: Lane) -> Outcome:
    try:
        lane.begin()
        lane.send(encode_batch(history))
        return lane.receive(len(history))[-1]
    except OSError as error:
        lane.restart()
        return Outcome(str(error).encode(), b"")


def _clip(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}... ({len(text)} characters)"
