"""Compares a server with Redis 8.8 on seeded random commands. The exit status is 1 if they differ."""

import argparse
import sys
from pathlib import Path

from tests.compat.differential.families import FAMILIES
from tests.compat.differential.runner import Options, run
from tests.support import flywheel_program


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.compat.differential", description=__doc__)
    add = parser.add_argument
    add("--server", type=Path, help="the program to test (default: $FLYWHEEL_SERVER or build/flywheel-server)")
    add("--families", nargs="+", choices=FAMILIES, default=FAMILIES, metavar="NAME", help=", ".join(FAMILIES))
    add("--seed", type=int, default=Options.seed)
    add("--count", type=int, default=Options.commands, help="commands to run, at least (default: %(default)s)")
    add("--skip", nargs="+", type=str.lower, default=(), metavar="COMMAND", help="such as lcs or 'object|encoding'")
    add("--keep-going", action="store_true", help="report every distinct difference, not only the first")
    add("--no-valkey", action="store_true", help="leave out Valkey, and the commands that only it can judge")
    add("--timeout", type=float, default=10, help="seconds of silence that count as a hang (default: %(default)s)")
    arguments = parser.parse_args()
    options = Options(
        subject=arguments.server or flywheel_program(),
        families=arguments.families,
        seed=arguments.seed,
        commands=arguments.count,
        skipped=arguments.skip,
        keep_going=arguments.keep_going,
        with_valkey=not arguments.no_valkey,
        timeout=arguments.timeout,
    )
    report = run(options)
    print(report)
    return 1 if report.findings else 0


if __name__ == "__main__":
    sys.exit(main())
