import contextlib
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import flywheel_program, free_port


@pytest.fixture
def spare_port():
    with contextlib.ExitStack() as holder:
        yield free_port(holder)


@pytest.fixture
def socket_path():
    """A place for a Unix socket. pytest's own folders can have longer names than a socket address holds."""
    with tempfile.TemporaryDirectory(prefix="flywheel-") as folder:
        yield Path(folder) / "server.sock"


@pytest.fixture
def launch(tmp_path):
    """launch(*arguments) starts the server in tmp_path with just those arguments, and does not wait for it."""
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            argv = [flywheel_program(), *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(argv, stdin=subprocess.DEVNULL, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        yield start
