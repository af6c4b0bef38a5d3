"""Redisson's objects, which it implements with Lua scripts, under the real client of bench/redisson."""

import tempfile
import time

from bench.yardstick.generator import observe, scaled, speed_figures, speed_rows
from bench.yardstick.trial import Figures, Trial
from tests.compat.clients.suites import QUICK_JVM, Java
from tests.support import ROOT

OPERATIONS = {"RMapCache get": "get", "RMapCache put": "put", "RLock lock and unlock": "lock"}


def redisson(trial: Trial, threads: int = 32, names: int = 100_000, seconds: float = 5, scale: float = 1) -> Figures:
    """Threads that use random entries of one RMapCache, with a TTL, or random RLocks. It needs a JDK and Maven."""
    rows = {operation: speed_rows(name, "operations") for name, operation in OPERATIONS.items()}
    if not (wanted := [operation for operation in rows if trial.wants(*rows[operation])]):
        return
    seconds *= scale
    shell = Java().installed({})
    with tempfile.TemporaryDirectory(prefix="flywheel-") as classes:
        classpath = f"{classes}:{(shell.folder / 'classpath').read_text()}"
        shell.check("javac", "-proc:none", "-cp", classpath, "-d", classes, ROOT / "bench/redisson/RedissonLoad.java")
        # On one core, the optimising compiler would still be competing with the threads after the warm-up.
        java = ("java", *QUICK_JVM, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classpath, "RedissonLoad")
        for operation in wanted:
            with trial.server() as server:
                argv = (*java, server.port, operation, threads, scaled(names, scale), int(seconds * 500))
                yield from speed_figures(rows[operation], observe(server, argv, lambda: time.sleep(seconds)))
