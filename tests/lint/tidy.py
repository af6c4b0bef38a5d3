"""Runs clang-tidy on the changed C++ files, or on all, skipping those that have passed before just as they are now."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.lint.layers import INCLUDE, resolve
from tests.support import ROOT

CLANG, CLANG_TIDY = "clang++-16", "clang-tidy-16"
MOST_CHANGED_FILES = 25  # Bounds the time of a CI run, however large the change.


@dataclass(frozen=True)
class Unit:
    """A translation unit, with the flags that it is compiled with."""

    source: Path
    flags: list[str]
    folder: str


def read_units(build: Path) -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        if not source.is_relative_to(build):
            # CMake writes: compiler, flags, "-o" object, "-c" source.
            units[source] = Unit(source, words[1 : words.index("-o")], entry["directory"])
    return units


def git_paths(*arguments: str, check: bool = True) -> list[Path]:
    errors = None if check else subprocess.DEVNULL
    result = subprocess.run(["git", *arguments, "-z"], cwd=ROOT, stdout=subprocess.PIPE, stderr=errors, check=check)
    return [ROOT / os.fsdecode(name) for name in result.stdout.split(b"\0") if name]


def changed_files() -> list[Path]:
    """Uncommitted files, then those of the commits that the upstream branch lacks, or else of the last commit."""
    uncommitted = git_paths("diff", "--name-only", "HEAD") + git_paths("ls-files", "--others", "--exclude-standard")
    unpushed = git_paths("diff", "--name-only", "@{upstream}...HEAD", check=False)
    return uncommitted + (unpushed or git_paths("show", "--first-parent", "--name-only", "--format=", "HEAD"))


def units_for(files: list[Path], units: dict[Path, Unit]) -> list[Unit]:
    """The units among the files, and for each header one unit that includes it: its namesake, if it has one."""
    includers: dict[Path | None, list[Path]] = {}
    for source in sorted(units):
        for match in filter(None, map(INCLUDE.match, source.read_text().splitlines())):
            includers.setdefault(resolve(source, match[1]), []).append(source)
    chosen = {}
    for file in files:
        candidates = [file] if file in units else includers.get(file, [])
        if candidates:
            source = next((candidate for candidate in candidates if candidate.stem == file.stem), candidates[0])
            chosen[source] = units[source]
    return list(chosen.values())


def fingerprint(unit: Unit, checker: bytes) -> str:
    """Changes with anything that clang-tidy reads, comments included, but not with the place of the checkout."""
    expand = [CLANG, *unit.flags, "-E", "-frewrite-includes", str(unit.source)]
    text = subprocess.run(expand, cwd=unit.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False).stdout
    content = checker + shlex.join(expand).encode() + text
    return hashlib.sha256(content.replace(bytes(ROOT), b"")).hexdigest()


def passes(unit: Unit, checker: bytes, cache: Path) -> bool:
    proof = cache / fingerprint(unit, checker)
    if proof.exists():
        return True
    tidy = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit.source), "--", *unit.flags]
    result = subprocess.run(tidy, cwd=unit.folder, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
        return False
    proof.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder that holds compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that remembers clean results")
    parser.add_argument("--all", action="store_true", help="take every file")
    options = parser.parse_args()

    units = read_units(options.build.resolve())
    chosen = list(units.values()) if options.all else units_for(changed_files(), units)
    if not options.all and len(chosen) > MOST_CHANGED_FILES:
        print(f"clang-tidy: taking only the first {MOST_CHANGED_FILES} of {len(chosen)} changed files")
        del chosen[MOST_CHANGED_FILES:]
    hint = "" if options.all else " (./dev lint --all takes every one)"
    print(f"clang-tidy: checking {len(chosen)} of {len(units)} files{hint}", flush=True)

    options.cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([CLANG_TIDY, "--version"], stdout=subprocess.PIPE, check=True).stdout
    checker = version + (ROOT / ".clang-tidy").read_bytes()
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda unit: passes(unit, checker, options.cache), chosen))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
