"""What a file in families/ declares, and the steps that are drawn from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.compat.differential.grammar import Vocabulary
from tests.compat.differential.judging import Judge
from tests.compat.differential.replies import Request


@dataclass(frozen=True)
class Form:
    """A pattern in the notation of grammar.py. In place of a request, "..." stands for a step of any data family; words
    before it are put before each of that step's requests.

    A form must be repeatable after any other steps or none: it never blocks, leaves the connection as it found it
    (but for the selected database), and leaves no data that depends on chance. The key "scratch" is for that purpose,
    and is deleted by the step that uses it; the key "absent" is never written.
    """

    pattern: str
    weight: float = 1
    needs: Sequence[str] = ()  # The other families that must be switched on.
    pushes: bool = False  # Its requests do not get one reply each.
    compare_events: bool = True
    nests: bool = True  # Whether "..." may stand for it.


@dataclass(frozen=True)
class Family:
    name: str
    forms: Sequence[Form]
    keys: Sequence[bytes] = ()  # Those that other families may use too.
    vocabulary: Vocabulary = field(default_factory=dict)
    judges: Mapping[str, Judge] = field(default_factory=dict)
    settings: Sequence[str] = ()  # Arguments of CONFIG SET; each episode draws one.
    valkey_forms: Sequence[Form] = ()  # For episodes in which Valkey is the oracle.
    never_drawn: Callable[[Request], bool] = lambda _: False  # Requests on which Redis is at fault.
    nests: bool = True  # Whether "..." may stand for its steps.


class Step(NamedTuple):
    """The unit of comparing and of shrinking."""

    requests: list[Request]
    pushes: bool = False
    compare_events: bool = True
