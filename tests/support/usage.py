"""What a server process costs, as the kernel counts it."""

import re
import time
from pathlib import Path

from tests.support.server import Server


def cpu_seconds(server: Server) -> float:
    """User and system time of all its threads, to the nanosecond."""
    process_clock = ~server.process.pid << 3 | 2  # As clock_getcpuclockid(3), which Python lacks, gives it.
    return time.clock_gettime(process_clock)


def cpu_share(server: Server, seconds: float) -> float:
    """The share of one core that it uses during the next seconds."""
    before = cpu_seconds(server)
    time.sleep(seconds)
    return (cpu_seconds(server) - before) / seconds


def resident_bytes(server: Server) -> int:
    """Resident memory, without the program's own code and libraries."""
    return _status_bytes(server, "RssAnon|RssShmem")


def mapped_bytes(server: Server) -> int:
    """Writable private memory, whether or not it has been touched yet."""
    return _status_bytes(server, "VmData")


def _status_bytes(server: Server, fields: str) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return sum(int(kib) for kib in re.findall(rf"(?:{fields}):\s*(\d+) kB", status)) * 1024
