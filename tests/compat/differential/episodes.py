"""Drawing episodes. An episode depends only on the seed, its number and the choice of families."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from tests.compat.differential.families import FAMILIES
from tests.compat.differential.family import Family, Form, Step
from tests.compat.differential.grammar import Dice, compile_request
from tests.compat.differential.replies import Request, command_name
from tests.compat.differential.vocabulary import SHARED

STEPS = (100, 500, 1000, 2000)
VALKEY_STEPS = 200
VALKEY_EVERY = 16
# Whatever the families, keys also vanish, and turn into strings for a moment.
BACKGROUND = Family(
    "background",
    keys=(b"", b"k\x00\xff\r\n", b"{t}" + b"k" * 60),
    forms=(Form("DEL $key", 0.5), Form("SET @key $value; ...; ...; DEL @key", 0.5)),
)


@dataclass(frozen=True)
class Episode:
    number: int
    oracle: str
    setup: list[Step]
    steps: list[Step]


class _CompiledForm:
    def __init__(self, form: Form, family: Family) -> None:
        self.form = form
        self._never_drawn = family.never_drawn
        patterns = [pattern.strip() for pattern in form.pattern.split(";")]
        vocabulary = {**SHARED, **family.vocabulary}
        self._requests = [
            (
                compile_request(
                    pattern.lstrip("?").removesuffix("..."),
                    vocabulary,
                    may_spoil=not pattern.endswith("...") and (len(patterns) == 1 or pattern.startswith("?")),
                ),
                pattern.endswith("..."),
            )
            for pattern in patterns
        ]
        self.nests = (
            family.nests and form.nests and form.compare_events and not re.search(r"MULTI|DEBUG|\.\.\.", form.pattern)
        )

    def draw(self, dice: Dice, nested: Callable[[], list[Request]]) -> list[Request]:
        bound: dict[str, bytes] = {}
        requests: list[Request] = []
        for draw_words, nests in self._requests:
            dice.bound = bound
            words = draw_words(dice)
            while self._never_drawn(words):
                words = draw_words(dice)
            requests += [words + request for request in nested()] if nests else [words]
        return requests


class Generator:
    def __init__(self, family_names: Collection[str], skipped: Collection[str] = (), with_valkey: bool = True) -> None:
        """Steps that hold one of the `skipped` commands are left out."""
        self._families = [family for name, family in FAMILIES.items() if name in family_names]
        self._skipped = set(skipped)

        def compiled(family: Family, forms: Sequence[Form]) -> list[_CompiledForm]:
            return [_CompiledForm(form, family) for form in forms if set(form.needs) <= set(family_names)]

        self._forms = {family.name: compiled(family, family.forms) for family in (*self._families, BACKGROUND)}
        self._valkey_forms = [
            form for family in self._families if with_valkey for form in compiled(family, family.valkey_forms)
        ]

    def episodes(self, seed: int) -> Iterator[Episode]:
        for number in count():
            dice = Dice(f"{seed}/{number}")
            by_valkey = self._valkey_forms and number % VALKEY_EVERY == 1
            yield self._valkey_episode(number, dice) if by_valkey else self._redis_episode(number, dice)

    def _redis_episode(self, number: int, dice: Dice) -> Episode:
        # A few families at a time build deeper states than all at once.
        chosen = dice.sample(self._families, min(len(self._families), dice.choice((1, 2, 3, 4, 6))))
        dice.shared_keys = [key for family in (*chosen, BACKGROUND) for key in family.keys]
        forms = [form for family in (*chosen, BACKGROUND) for form in self._forms[family.name]]
        settings = [dice.choice(family.settings) for family in self._families if family.settings]
        setup = _setup(dice, [f"CONFIG SET {setting}" for setting in settings])
        return Episode(number, "redis", setup, self._steps(dice, forms, dice.choice(STEPS)))

    def _valkey_episode(self, number: int, dice: Dice) -> Episode:
        dice.shared_keys = BACKGROUND.keys
        notifying = any(family.name == "notifications" for family in self._families)
        setup = _setup(dice, ["CONFIG SET notify-keyspace-events KEA"] if notifying else [])
        return Episode(number, "valkey", setup, self._steps(dice, self._valkey_forms, VALKEY_STEPS))

    def _steps(self, dice: Dice, forms: Sequence[_CompiledForm], length: int) -> list[Step]:
        nesting = [form for form in forms if form.nests]
        nested_forms = iter(_weighted(dice, nesting))

        def nested() -> list[Request]:
            return next(nested_forms).draw(dice, nested)

        drawn = dice.choices(forms, [form.form.weight for form in forms], k=length)
        steps = [Step(form.draw(dice, nested), form.form.pushes, form.form.compare_events) for form in drawn]
        if self._skipped:
            steps = [step for step in steps if self._skipped.isdisjoint(map(command_name, step.requests))]
        return steps


def _weighted(dice: Dice, forms: Sequence[_CompiledForm]) -> Iterator[_CompiledForm]:
    while True:
        yield from dice.choices(forms, [form.form.weight for form in forms], k=100)


def _setup(dice: Dice, settings: Sequence[str]) -> list[Step]:
    patterns = ["FLUSHALL", "DEBUG SET-ACTIVE-EXPIRE 0", *settings, *(["HELLO 3"] if dice.protocol == 3 else [])]
    return [Step([compile_request(pattern, SHARED, may_spoil=False)(dice)]) for pattern in patterns]
