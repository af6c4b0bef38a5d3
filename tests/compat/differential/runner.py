"""A whole run: starting the servers, playing episodes and collecting what differs."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tests.compat.differential.comparing import Difference, Duel
from tests.compat.differential.data_check import check_data
from tests.compat.differential.episodes import Episode, Generator
from tests.compat.differential.findings import Finding, investigate
from tests.compat.differential.lane import Lane
from tests.compat.differential.replies import command_name
from tests.support import Server, peer
from tests.support.waiting import PATIENCE_SECONDS


@dataclass(frozen=True)
class Options:
    subject: Path
    families: Collection[str]
    seed: int = 1
    commands: int = 100_000
    skipped: Collection[str] = ()
    keep_going: bool = False
    with_valkey: bool = True
    timeout: float = PATIENCE_SECONDS


@dataclass
class Report:
    commands: int = 0  # Drawn ones, up to the point at which an episode was given up; no setup or data checks.
    episodes: int = 0
    findings: dict[tuple[str, ...], Finding] = field(default_factory=dict)
    subject_output: str = ""

    def __str__(self) -> str:
        parts = [finding.description for finding in self.findings.values()]
        if any(finding.difference.what == "failure" for finding in self.findings.values()):
            parts.append(f"The end of the subject's output:\n{self.subject_output[-6000:]}")
        kinds: Counter[str] = Counter()
        occurrences: Counter[str] = Counter()
        for (command, *_), finding in self.findings.items():
            kinds[command] += 1
            occurrences[command] += finding.occurrences
        summary = [f"{name}: {kinds[name]} distinct, {occurrences[name]} in all" for name in sorted(kinds)]
        summary.append(
            f"{self.commands} commands in {self.episodes} episodes, {len(self.findings)} distinct differences"
        )
        return "\n\n".join([*parts, "\n".join(summary)])


def run(options: Options) -> Report:
    programs = {"redis": peer("redis"), "subject": options.subject}
    if options.with_valkey:
        programs["valkey"] = peer("valkey")
    report = Report()
    with contextlib.ExitStack() as stack:
        lanes = {}
        for name, program in programs.items():
            # SORT ALPHA follows the locale.
            server = Server(program, "--enable-debug-command", "yes", launcher=["env", "LC_ALL=C"])
            lanes[name] = Lane(stack.enter_context(server), options.timeout)
            stack.callback(lanes[name].drop)
        with lanes["redis"].server.connect() as client:
            read_only = {name.decode() for name in client("COMMAND", "LIST", "FILTERBY", "ACLCAT", "read")}
        for episode in Generator(options.families, options.skipped, options.with_valkey).episodes(options.seed):
            duel = Duel(lanes["subject"], lanes[episode.oracle])
            differences = list(_differences(duel, episode, read_only))
            played = len(duel.history) if not differences else differences[-1].position + 1
            report.episodes += 1
            report.commands += sum(len(step.requests) for step in episode.steps[: max(0, played - len(episode.setup))])
            for difference in differences if options.keep_going else differences[:1]:
                if known := report.findings.get(difference.signature):
                    known.occurrences += 1
                else:
                    report.findings[difference.signature] = investigate(difference, duel, episode, lanes)
            set_up = not differences or differences[-1].position >= len(episode.setup)
            if report.commands >= options.commands or not set_up or (differences and not options.keep_going):
                break
        report.subject_output = lanes["subject"].server.output()
    return report


def _differences(duel: Duel, episode: Episode, read_only: Collection[str]) -> Iterator[Difference]:
    """Stops at the first after which the servers' data may differ, since later ones would only be its echoes."""
    for difference in duel.play([*episode.setup, *episode.steps]):
        yield difference
        both_refused = difference.expected.is_error and difference.actual.is_error
        harmless = difference.what == "events" or both_refused or command_name(difference.request) in read_only
        if difference.what == "failure" or not harmless:
            return
    for difference in check_data(duel):
        yield difference
        return
