"""What the environment decides: the server under test, and whether tests run their long forms."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LONG = os.environ.get("FLYWHEEL_LONG") == "1"
# Made absolute before any test changes the working folder.
_PROGRAM = Path(os.environ.get("FLYWHEEL_SERVER", ROOT / "build/flywheel-server")).absolute()


def flywheel_program() -> Path:
    """The server under test: $FLYWHEEL_SERVER, or the default build."""
    if not _PROGRAM.is_file():
        raise FileNotFoundError(f"{_PROGRAM} does not exist: build it, or set FLYWHEEL_SERVER")
    return _PROGRAM
