"""What the environment decides: the server under test, and whether tests run their long forms."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LONG = os.environ.get("FLYWHEEL_LONG") == "1"


def flywheel_program() -> Path:
    """The server under test: $FLYWHEEL_SERVER, or the default build."""
    program = Path(os.environ.get("FLYWHEEL_SERVER", ROOT / "build/flywheel-server")).absolute()
    if not program.is_file():
        raise FileNotFoundError(f"{program} does not exist: build it, or set FLYWHEEL_SERVER")
    return program
