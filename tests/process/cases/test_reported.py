"""Every recorded case passes, and a case that should not pass does not."""

from pathlib import Path

import pytest

from tests.process.cases.replay import MismatchError, commands_used, load_cases, replay

CASES = load_cases(Path(__file__).with_name("reported.jsonl"))


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_reported_case(server, case):
    if missing := commands_used(case) - server.commands():
        pytest.skip(f"COMMAND does not list {', '.join(sorted(missing))}")
    replay(case, server)


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([{"cmd": ["GET", "k"], "expect": "null-array"}], id="another kind of null"),
        pytest.param([{"cmd": ["TTL", "k"], "expect": {"between": [0, 9]}}], id="out of range"),
        pytest.param([{"cmd": ["EXISTS", "k"], "expect": ":1", "premise": True}], id="a premise that never holds"),
        pytest.param([{"raw": "PING\r\nPING\r\n"}, {"expect": "+PONG"}], id="a reply left over"),
    ],
)
def test_a_wrong_reply_fails_its_case(server, steps):
    with pytest.raises(MismatchError):
        replay({"steps": steps}, server)
