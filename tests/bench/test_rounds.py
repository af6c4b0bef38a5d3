"""The order in which the programs of a round are measured."""

import pytest

from bench.yardstick.__main__ import one_round


@pytest.mark.parametrize(
    ("in_step", "expected"),
    [(True, ["a GET", "b GET", "c GET", "a SET", "c SET"]), (False, ["a GET", "a SET", "b GET", "c GET", "c SET"])],
)
def test_programs_take_turns_even_if_one_lacks_a_row(in_step, expected):
    measured = []

    def measure(label, rows):
        for row in rows:
            measured.append(f"{label} {row}")
            yield row, 0.0

    trials = {"a": measure("a", ["GET", "SET"]), "b": measure("b", ["GET"]), "c": measure("c", ["GET", "SET"])}
    assert [f"{label} {row}" for label, row, _ in one_round(trials, in_step)] == expected
    assert measured == expected
