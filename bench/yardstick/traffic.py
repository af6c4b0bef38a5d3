"""What a server delivers under flywheel-load, as the requests, connections, values and keys vary.

Unless a measure says otherwise, 50 connections ask for random 16-byte keys, all of which exist. `seconds` is the time
of one workload, and `scale` multiplies that and the keys.
"""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.yardstick.generator import at_fixed_rate, at_full_speed, fill, latency_rows, scaled, speed_rows
from bench.yardstick.memory import SETTLE_SECONDS
from bench.yardstick.trial import Figures, Trial
from tests.support import free_port
from tests.support.usage import resident_bytes

Workloads = dict[str, dict[str, int]]  # The generator's flags, by the name of their rows.

SINGLE: Workloads = {"GET": {}, "SET": {"write_percent": 100}}
PIPELINED: Workloads = {f"{name} x32": {**flags, "pipeline": 32} for name, flags in SINGLE.items()}


def _named(pattern: str, workloads: Workloads) -> Workloads:
    return {pattern.format(name): flags for name, flags in workloads.items()}


def _size_text(size: int) -> str:
    unit, name = next(pair for pair in ((1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")) if size % pair[0] == 0)
    return f"{size // unit} {name}"


def _wants_any(trial: Trial, workloads: Workloads) -> bool:
    return any(trial.wants(*speed_rows(name)) for name in workloads)


def _on_fresh_server(
    trial: Trial, workloads: Workloads, seconds: float, keys: int, value_size: int, *server_flags: object, **flags: int
) -> Figures:
    if not _wants_any(trial, workloads):
        return
    with trial.server(*server_flags) as server:
        fill(server, keys, value_size)
        for name, own in workloads.items():
            yield from at_full_speed(trial, server, name, seconds, keys=keys, value_size=value_size, **own, **flags)


def throughput(
    trial: Trial, value_size: int = 64, keys: int = 2_000_000, seconds: float = 1, scale: float = 1
) -> Figures:
    """GET, SET and MGET at full speed from 50 connections. x32 is a pipeline of 32."""
    workloads = {**SINGLE, **PIPELINED, "MGET of 100": {"keys_per_read": 100}}
    return _on_fresh_server(trial, workloads, seconds * scale, scaled(keys, scale), value_size)


def connections(
    trial: Trial,
    crowds: tuple[int, ...] = (1, 10, 100, 1000, 5000),
    rate: int = 20_000,
    keys: int = 100_000,
    seconds: float = 1,
    scale: float = 1,
) -> Figures:
    """GET of 64 bytes from few or many connections: at full speed, and its latency when they share a fixed rate."""
    keys, seconds = scaled(keys, scale), seconds * scale
    for crowd in crowds:
        name = f"GET, {crowd:,} connection{'s' * (crowd > 1)}"
        if trial.wants(*speed_rows(name), *latency_rows(name)):
            with trial.server() as server:
                fill(server, keys, 64)
                yield from at_fixed_rate(trial, server, name, seconds, keys=keys, connections=crowd, rate=rate)
                yield from at_full_speed(trial, server, name, seconds, keys=keys, connections=crowd)


def values(
    trial: Trial,
    value_sizes: tuple[int, ...] = (16, 256, 4 << 10, 64 << 10, 1 << 20),
    seconds: float = 1,
    scale: float = 1,
) -> Figures:
    """GET and SET at full speed by the value's size, on a million keys or on as many as hold 256 MiB."""
    for size in value_sizes:
        keys = scaled(min(1_000_000, (256 << 20) // size), scale)
        yield from _on_fresh_server(trial, _named(f"{{}} {_size_text(size)}", SINGLE), seconds * scale, keys, size)


def keyspace(
    trial: Trial, millions: tuple[int, ...] = (2, 20), value_size: int = 32, seconds: float = 1, scale: float = 1
) -> Figures:
    """Resident bytes per key, and pipelined GET and SET at full speed, in a small keyspace and in a big one."""
    for keys in (scaled(count * 10**6, scale) for count in millions):
        row, workloads = f"{keys:,} keys, bytes each", _named(f"{keys:,} keys, {{}}", PIPELINED)
        if not trial.wants(row) and not _wants_any(trial, workloads):
            continue
        with trial.server() as server:
            before = resident_bytes(server)
            fill(server, keys, value_size)
            time.sleep(SETTLE_SECONDS)
            yield row, (resident_bytes(server) - before) / keys
            for name, flags in workloads.items():
                yield from at_full_speed(
                    trial, server, name, seconds * scale, keys=keys, value_size=value_size, **flags
                )


def fanout(
    trial: Trial,
    subscribers: int = 1000,
    size: int = 64,
    messages_a_second: int = 50,
    seconds: float = 1,
    scale: float = 1,
) -> Figures:
    """One publisher and many subscribers: the time to each delivery at a fixed rate, then deliveries at full speed."""
    name, seconds = f"{subscribers:,} subscribers", seconds * scale
    flags = {"connections": 1, "subscribers": subscribers, "value_size": size}
    with trial.server() as server:
        yield from at_fixed_rate(trial, server, name, seconds, None, rate=messages_a_second, **flags)
        yield from at_full_speed(trial, server, name, seconds, **flags)
        yield from at_full_speed(trial, server, f"{name} x32", seconds, pipeline=32, **flags)


@contextlib.contextmanager
def _tls_port() -> Iterator[tuple[int, list[object]]]:
    """A port, and the flags with which a server speaks TLS there."""
    with contextlib.ExitStack() as holder:
        port, folder = free_port(holder), Path(holder.enter_context(tempfile.TemporaryDirectory(prefix="flywheel-")))
        request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=bench -keyout key -out crt"
        subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
        files = ["--tls-cert-file", folder / "crt", "--tls-key-file", folder / "key"]
        yield port, ["--tls-port", port, "--tls-auth-clients", "no", *files]


def tls(trial: Trial, value_size: int = 64, keys: int = 2_000_000, seconds: float = 1, scale: float = 1) -> Figures:
    """GET and SET as in throughput, and of 64 KiB, over TLS 1.3 with AES-128-GCM. Each server has its own OpenSSL."""
    small = _named("TLS {}", {**SINGLE, **PIPELINED}), keys, value_size
    big = _named("TLS {} 64 KiB", SINGLE), 4096, 64 << 10
    with _tls_port() as (port, flags):
        for workloads, count, size in (small, big):
            yield from _on_fresh_server(
                trial, workloads, seconds * scale, scaled(count, scale), size, *flags, port=port, tls=True
            )
