"""The notation in which families describe their commands, compiled to functions that draw words.

    WORD  '>'    a literal; quote one that holds punctuation of this notation
    $name        a word from the vocabulary, or the words of the pattern of that name
    @name        a word from the vocabulary that stays the same throughout the step
    <a | b>      one of them
    [a | b]      one of them, or nothing
    {a | b}      up to three of them, in any order, repeats and conflicts included
    (a)+  (a)*   a few times; many times, often near a size at which an encoding changes
    (a)#         a count, now and then a wrong one, and then `a` a few times
    (a)=         as many times as the previous repetition
    a ; b        two requests in one step

A step's only request, or one that begins with "?", is now and then spoiled: cut short, or given a wrong word.
"""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from tests.compat.differential.replies import Request

SPOIL_CHANCE = 0.1
FEW = (1, 1, 1, 2, 2, 3, 4)
MANY = (*range(3, 13), *range(3, 13), 17, 30, 60, 127, 128, 129, 200, 512, 513)
WRONG_COUNTS = (b"0", b"-1", b"1", b"2", b"3", b"9", b"x", b"9223372036854775807")
# No junk is a number, so a spoiled request never asks for a short TTL or a huge allocation.
JUNK = (b"junk", b"junk", b"", b"1x", b"\xff\r\n")
TOKEN = re.compile(r"'[^']*'|\)[+*#=]|[<>\[\]{}(|]|[^\s<>\[\]{}()|]+")


class Dice(random.Random):
    """An episode's source of chance, with the little that its draws remember."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.protocol = self.choice((2, 3))
        # Scales the chance of edge values, wrong types and spoiled requests. With little of it, data grows deep.
        self.mischief = self.choice((0.1, 0.3, 1.0))
        self.shared_keys: Sequence[bytes] = ()
        self.bound: dict[str, bytes] = {}
        self.repeats = 0
        self.serial = 0
        self.stream_ms = 0

    def misbehaves(self, chance: float) -> bool:
        return self.random() < chance * self.mischief

    def next_serial(self) -> int:
        self.serial += 1
        return self.serial


Source: TypeAlias = Callable[[Dice], bytes]
Vocabulary: TypeAlias = Mapping[str, Source | str]
Emitter: TypeAlias = Callable[[Dice, Request], None]


class _Compiler:
    def __init__(self, pattern: str, vocabulary: Vocabulary, keywords: list[bytes]) -> None:
        self._tokens = TOKEN.findall(pattern)[::-1]
        self._vocabulary = vocabulary
        self._keywords = keywords

    def compile(self) -> Emitter:
        emitter = self._sequence()
        if self._tokens:
            raise ValueError(f"unexpected {self._tokens[-1]!r}")
        return emitter

    def _sequence(self) -> Emitter:
        parts = []
        while self._tokens and self._tokens[-1][0] not in "|>]})":
            parts.append(self._part(self._tokens.pop()))

        def emit(dice: Dice, words: Request) -> None:
            for part in parts:
                part(dice, words)

        return parts[0] if len(parts) == 1 else emit

    def _part(self, token: str) -> Emitter:
        if token == "(":
            return _repetition(self._sequence(), self._tokens.pop()[1])
        if token in ("<", "[", "{"):
            choices = [self._sequence()]
            while self._tokens.pop() == "|":
                choices.append(self._sequence())
            return _choice(choices, {"<": (1,), "[": (0, 1), "{": (0, 1, 1, 2, 2, 3)}[token])
        if token[0] in "$@":
            return self._reference(token[1:], bound=token[0] == "@")
        literal = token.strip("'").encode()
        if literal.isupper():
            self._keywords.append(literal)
        return lambda _, words: words.append(literal)

    def _reference(self, name: str, bound: bool) -> Emitter:
        source = self._vocabulary[name]
        if isinstance(source, str):
            return _Compiler(source, self._vocabulary, self._keywords).compile()
        if bound:
            return lambda dice, words: words.append(dice.bound.setdefault(name, source(dice)))
        return lambda dice, words: words.append(source(dice))


def _choice(choices: Sequence[Emitter], times: Sequence[int]) -> Emitter:
    def emit(dice: Dice, words: Request) -> None:
        for _ in range(times[int(dice.random() * len(times))]):
            choices[int(dice.random() * len(choices))](dice, words)

    return emit


def _repetition(body: Emitter, kind: str) -> Emitter:
    sizes = MANY if kind == "*" else FEW

    def emit(dice: Dice, words: Request) -> None:
        if kind != "=":
            dice.repeats = sizes[int(dice.random() * len(sizes))]
        if kind == "#":
            words.append(dice.choice(WRONG_COUNTS) if dice.misbehaves(0.04) else b"%d" % dice.repeats)
        for _ in range(dice.repeats):
            body(dice, words)

    return emit


def _spoil(dice: Dice, words: Request, keywords: Sequence[bytes]) -> Request:
    """No word moves, and the first argument is never replaced: what a form relies on to be repeatable stays true."""
    way = dice.randrange(5)
    if way == 0:
        return words[: dice.randint(1, len(words))]
    if way == 1:
        return [word.lower() if word in keywords else word for word in words]
    if way == 2:
        return [*words, dice.choice(keywords[1:] or JUNK)]
    if way == 3 and len(words) > 2:
        position = dice.randrange(2, len(words))
        return [*words[:position], dice.choice(JUNK), *words[position + 1 :]]
    return [*words, dice.choice(JUNK)]


def compile_request(pattern: str, vocabulary: Vocabulary, may_spoil: bool) -> Callable[[Dice], Request]:
    keywords: list[bytes] = []
    emit = _Compiler(pattern, vocabulary, keywords).compile()
    chance = SPOIL_CHANCE if may_spoil else 0

    def draw(dice: Dice) -> Request:
        words: Request = []
        emit(dice, words)
        return _spoil(dice, words, keywords) if dice.misbehaves(chance) else words

    return draw
