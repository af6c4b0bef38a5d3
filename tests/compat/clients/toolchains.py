"""The languages' tools: the machine's own if they are recent enough, else conda-forge's."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.peers import conda_install

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "flywheel/clients"


@dataclass(frozen=True)
class Tool:
    version_command: tuple[str, ...]
    oldest: tuple[int, int]
    conda_packages: tuple[str, ...]

    def folder(self) -> Path:
        """The folder to put on PATH. The first call may install the tool."""
        program, *arguments = self.version_command
        if found := shutil.which(program):
            answer = subprocess.run([found, *arguments], capture_output=True, text=True).stdout
            version = re.search(r"(\d+)\.(\d+)", answer)
            if version and (int(version[1]), int(version[2])) >= self.oldest:
                return Path(found).parent
        prefix = CACHE / "-".join(self.conda_packages).replace("=", "-")
        if not (prefix / "bin" / program).exists():
            conda_install(prefix, *self.conda_packages)
        return prefix / "bin"


# Debian 12 has Go 1.19 and Node.js 18, which the clients no longer support.
GO = Tool(("go", "version"), (1, 26), ("go-nocgo=1.26",))
NODE = Tool(("node", "--version"), (20, 11), ("nodejs=22",))
