"""Latency at a fixed offered rate, in quiet times and while the server has work of its own."""

import time
from collections.abc import Callable
from functools import partial

from bench.yardstick.cache import load_falling_due
from bench.yardstick.durability import PATIENCE_SECONDS, await_save
from bench.yardstick.generator import at_fixed_rate, fill, latency_rows, scaled, warm_up_seconds
from bench.yardstick.trial import CORES, SERVER_CORE, Figures, Trial
from tests.support import Server

Offer = Callable[..., Figures]  # at_fixed_rate, lacking only its window and further flags.


def _expiry(server: Server, offer: Offer, keys: int, seconds: float) -> Figures:
    expiring = scaled(keys, 0.5)
    # The keys fall due a tenth into the window, which is as long for a server that is quickly done as for the others.
    notice_seconds = warm_up_seconds(seconds) + seconds / 10
    due = load_falling_due(server, expiring, notice_seconds)
    time.sleep(max(0, due - notice_seconds - time.time()))
    yield from offer(partial(_spanning, due, seconds))
    yield "(expiry, keys left over, %)", (server.client("DBSIZE") - keys) / expiring * 100


def _spanning(instant: float, seconds: float) -> None:
    if not 0 < instant - time.time() < seconds:
        raise RuntimeError("the keys fall due outside the measured time; is the machine busy?")
    time.sleep(seconds)


def _eviction(server: Server, offer: Offer, seconds: float) -> Figures:
    evicted = 0

    def count_evictions() -> None:
        """Those of the warm-up are left out: they make room for the connections' buffers."""
        nonlocal evicted
        before = int(server.client.info("stats")["evicted_keys"])
        time.sleep(seconds)
        evicted = int(server.client.info("stats")["evicted_keys"]) - before

    limit = server.client.info("memory")["used_memory"]
    server.client("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", limit)
    yield from offer(count_evictions, write_new_keys=True)
    if not evicted:
        raise RuntimeError("no key was evicted in the measured time; is it too short?")
    yield "(eviction, keys evicted)", evicted


def _snapshot(server: Server, offer: Offer) -> Figures:
    control = server.connect()
    durations = []

    def save() -> None:
        start = time.monotonic()
        control("BGSAVE")
        # This process shares the generator's core, where polling INFO would show in the tail.
        while not (server.folder / "dump.rdb").exists():
            if time.monotonic() > start + PATIENCE_SECONDS:
                raise TimeoutError(f"BGSAVE wrote no file:\n{server.output()}")
            time.sleep(0.1)
        durations.append(time.monotonic() - start)

    yield from offer(save)
    await_save(server)
    yield "(snapshot, seconds)", durations[0]


def tails(
    trial: Trial,
    rate: int = 50_000,
    write_percent: int = 20,
    value_size: int = 64,
    keys: int = 2_000_000,
    seconds: float = 5,
    scale: float = 1,
) -> Figures:
    """GET and SET from 50 connections at a fixed rate, timed from when each was due: on a quiet server; while half as
    many keys again expire at once; while each SET adds a key at maxmemory; and for the length of a BGSAVE. For that
    the server has every core but the generator's, so with two cores a forked child shares its parent's.
    """
    keys, seconds = scaled(keys, scale), seconds * scale
    events: dict[str, Callable[[Server, Offer], Figures]] = {
        "quiet": lambda _, offer_load: offer_load(),
        "expiry": partial(_expiry, keys=keys, seconds=seconds),
        "eviction": partial(_eviction, seconds=seconds),
        "snapshot": _snapshot,
    }
    offer = partial(at_fixed_rate, rate=rate, write_percent=write_percent, keys=keys, value_size=value_size)
    for name, event in events.items():
        if not trial.wants(*latency_rows(name)) or (trial.is_memcached and name != "quiet"):
            continue
        spare_cores = CORES[1:-1] if name == "snapshot" else []
        with trial.server_on([SERVER_CORE, *spare_cores]) as server:
            fill(server, keys, value_size)
            yield from event(server, partial(offer, trial, server, name, seconds))
