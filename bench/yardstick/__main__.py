"""Measures Flywheel beside Redis 8.8 and Valkey 9.1 in one run. Use an otherwise idle machine.

    ./dev bench speed memory --rounds 3
    ./dev bench speed --rows 'GET x32' --peers redis --set value_size=1000
    ./dev bench stalls --peers none --rows '^hash'
    ./dev bench throughput tails --peers redis,valkey,memcached --set scale=0.1 --save run.json
    ./dev bench chart run.json > lead.svg

Lower is better, except in rows that end in /s. The last column is the lead over the best peer: above 1, Flywheel is
ahead. A row in parentheses explains those above it: unless "server busy" is near 100%, the client set the pace, and
"sent late" is the load generator's own part in a latency. A dash means that a server lacks the command. The peers are
fetched on first use: memcached is unpacked from Debian's package, and the others are installed with micromamba.
"""

import argparse
import ast
import inspect
import os
import re
import resource
import statistics
import sys
import textwrap
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.yardstick import (
    bloom,
    bound,
    cache,
    clustered,
    durability,
    memory,
    redisson,
    results,
    speed,
    stalls,
    tails,
    traffic,
)
from bench.yardstick.memcached import MEMCACHED, memcached_program
from bench.yardstick.results import OURS, Table, lead
from bench.yardstick.trial import CLIENT_CORE, CORES, Figures, Trial
from tests.support import flywheel_program, peer
from tests.support.peers import PEER_PACKAGES

Measure = Callable[..., Figures]

PEERS = (*PEER_PACKAGES, MEMCACHED)
MEASURES: dict[str, Measure] = {
    measure.__name__: measure
    for measure in (
        *(speed.speed, speed.latency, speed.defaults),
        *(traffic.throughput, traffic.connections, traffic.values, traffic.keyspace, traffic.fanout, traffic.tls),
        *(tails.tails, redisson.redisson),
        *(memory.memory, memory.counts, memory.sizes, memory.collections, memory.release, memory.idle),
        *(cache.expiry, cache.hits, bound.bound, stalls.stalls, bloom.bloom),
        *(durability.snapshot, durability.big_hash, durability.copies),
        *(clustered.storm, clustered.flood, clustered.map_cache, clustered.failover, clustered.cluster_cost),
    )
}
# A hiccup of the machine can only raise a maximum or a tail, so these measures and rows show their best round.
BEST_OF_THREE = {"stalls"}
TAIL_ROW = re.compile(r"slowest|p99")
# These leave a server idle after each workload. So all servers take turns by the row, and drift hits them alike.
IN_STEP = {
    *("speed", "latency", "defaults", "redisson"),
    *("throughput", "connections", "values", "keyspace", "fanout", "tls"),
}
WITH_MEMCACHED = ("throughput", "connections", "values", "keyspace", "tails")


def parameters_of(measure: Measure) -> dict[str, object]:
    return {name: value.default for name, value in list(inspect.signature(measure).parameters.items())[1:]}


def describe_measures() -> str:
    lines = ["measures, with the parameters that --set changes:"]
    for name, measure in MEASURES.items():
        parameters = " ".join(f"{key}={value}".replace(" ", "") for key, value in parameters_of(measure).items())
        for label, text in ((name, inspect.getdoc(measure) or ""), ("", parameters)):
            lines += textwrap.wrap(text, 120, initial_indent=f"  {label:13}", subsequent_indent=" " * 15)
    return "\n".join([*lines, "", f"memcached takes part in: {', '.join(WITH_MEMCACHED)}"])


def setting(text: str) -> tuple[str, object]:
    """NAME=VALUE, where the value is a Python literal or else plain text."""
    name, value = text.split("=", 1)
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./dev bench", None, __doc__, describe_measures(), formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("measures", nargs="+", choices=[*MEASURES, "all"], metavar="MEASURE", help="see below; all is all but stalls")
    add("--server", help="the program to measure, or none (default: $FLYWHEEL_SERVER, or the optimised build)")
    add("--peers", default="redis,valkey", help=f"some of {','.join(PEERS)}, or none (default: %(default)s)")
    add("--rows", default="", metavar="REGEX", help="measure only the rows that match")
    add("--rounds", type=int, help="the median is shown, or the best of a tail or maximum (default: 1; stalls: 3)")
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help="a measure's parameter")
    add("--save", type=Path, metavar="FILE", help="also write the figures as JSON, for ./dev bench chart")
    options = parser.parse_args()

    if "all" in options.measures:
        options.measures = [name for name in MEASURES if name != "stalls" or name in options.measures]
    options.peers = [] if options.peers == "none" else options.peers.split(",")
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"no such peer: {', '.join(unknown)}")
    known = {parameter for name in options.measures for parameter in parameters_of(MEASURES[name])}
    if unknown := set(dict(options.set)) - known:
        parser.error(f"no such parameter: {', '.join(unknown)}; there are: {', '.join(sorted(known))}")
    try:
        options.rows = re.compile(options.rows)
    except re.error as error:
        parser.error(f"--rows: {error}")
    return options


def one_round(trials: dict[str, Figures], in_step: bool) -> Iterator[tuple[str, str, float]]:
    """Each program's label, row and figure: a row of each in turn, or else all of one program and then the next."""
    waiting = deque(trials)
    while waiting:
        label = waiting[0]
        if (found := next(trials[label], None)) is None:
            waiting.popleft()
            continue
        yield label, *found
        if in_step:
            waiting.rotate(-1)


def run(name: str, programs: dict[str, Path], options: argparse.Namespace) -> Table:
    """Prints the table of one measure, and returns it."""
    programs = {label: program for label, program in programs.items() if label != MEMCACHED or name in WITH_MEMCACHED}
    measure = MEASURES[name]
    parameters = {key: value for key, value in options.set if key in parameters_of(measure)}
    rounds, summarise = (3, min) if name in BEST_OF_THREE else (1, statistics.median)
    samples: dict[str, dict[str, list[float]]] = {}
    for _ in range(options.rounds or rounds):
        trials = {label: measure(Trial(program, options.rows), **parameters) for label, program in programs.items()}
        for label, row, figure in one_round(trials, in_step=name in IN_STEP):
            if options.rows.search(row):
                samples.setdefault(row, {}).setdefault(label, []).append(figure)
    if samples:
        print(f"\n{name:48}" + "".join(f"{label:>14}" for label in programs))
    table: Table = {}
    for row, by_program in samples.items():
        summarise_row = min if TAIL_ROW.search(row) else summarise
        figures = {label: summarise_row(values) for label, values in by_program.items()}
        cells = [f"{figures[label]:,.2f}" if label in figures else "-" for label in programs]
        last = "" if (factor := lead(row, figures)) is None else f"{factor:9.2f}x"
        print(f"{row:48}" + "".join(f"{cell:>14}" for cell in cells) + last, flush=True)
        table[row] = figures
    return table


def main() -> None:
    options = parse_options()
    try:
        programs = {name: memcached_program() if name == MEMCACHED else peer(name) for name in options.peers}
        if options.server != "none":
            programs[OURS] = Path(options.server).absolute() if options.server else flywheel_program()
    except FileNotFoundError as error:
        sys.exit(str(error))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else os.uname().machine}, {len(CORES)} cores, Linux {os.uname().release}"
    print(machine, flush=True)
    # The clients inherit the core, and both they and the servers the limit.
    os.sched_setaffinity(0, {CLIENT_CORE})
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    tables: dict[str, Table] = {}
    for name in options.measures:
        tables[name] = run(name, programs, options)
        if options.save:  # After each measure, so that a failure loses only its own.
            results.save(options.save, machine, sys.argv[1:], tables)
    if not any(tables.values()):
        sys.exit("nothing was measured: check --rows, --peers and --server")


if __name__ == "__main__":
    main()
