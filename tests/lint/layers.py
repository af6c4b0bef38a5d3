"""Checks that a layer includes only the layers below it, by their public headers, and that asio stays in `server`."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.support import ROOT

PRIVATE, PUBLIC = ROOT / "src", ROOT / "include/flywheel"

# From the bottom up. Layers that share a level do not know each other.
LEVELS = "base < protocol store < engine < commands < script < persist < replication < cluster < observe < server"
LEVEL_OF = {layer: level for level, layers in enumerate(LEVELS.split("<")) for layer in layers.split()}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
SERVER_ONLY = re.compile(r"(boost/)?asio(\.hpp|/.*)|sys/(socket|epoll)\.h")


def layer_of(path: Path) -> str | None:
    for base in (PRIVATE, PUBLIC):
        if path.is_relative_to(base):
            return path.relative_to(base).parts[0]
    return None


def resolve(source: Path, name: str) -> Path | None:
    """The project's file that an include names, or None for a library's."""
    candidates = (Path(os.path.normpath(base / name)) for base in (source.parent, PUBLIC.parent, PRIVATE, ROOT))
    return next((path for path in candidates if path.is_file()), None)


def objection(source: Path, layer: str, name: str) -> str | None:
    if SERVER_ONLY.fullmatch(name) and layer != "server":
        return "only server may use asio and sockets"
    header = resolve(source, name)
    if header is None:
        return None
    owner = layer_of(header)
    if owner not in LEVEL_OF:
        return "it belongs to no layer"
    if owner != layer and LEVEL_OF[owner] >= LEVEL_OF[layer]:
        return f"{owner} is not below {layer}"
    if header.is_relative_to(PRIVATE) and (owner != layer or source.is_relative_to(PUBLIC)):
        return f"it is private to the sources of {owner}"
    return None


def faults(source: Path) -> Iterator[str]:
    shown, layer = source.relative_to(ROOT), layer_of(source)
    if layer not in LEVEL_OF:
        yield f"{shown}: is in none of the layers ({', '.join(LEVEL_OF)})"
        return
    for number, line in enumerate(source.read_text().splitlines(), start=1):
        if (match := INCLUDE.match(line)) and (reason := objection(source, layer, match[1])):
            yield f"{shown}:{number}: may not include {match[1]}: {reason}"


def main() -> int:
    sources = sorted(path for base in (PRIVATE, PUBLIC) for path in base.rglob("*") if path.suffix in (".cc", ".h"))
    found = [fault for source in sources for fault in faults(source)]
    for fault in found:
        print(fault)
    print(f"layers: {len(found)} faults in {len(sources)} files")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
