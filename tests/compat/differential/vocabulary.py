"""The words that all families draw from: mostly ordinary, so that data builds up, and now and then an edge."""

from collections.abc import Iterable

from tests.compat.differential.grammar import Dice, Source, Vocabulary

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)
DATABASES = (0, 1, 15)

# Deadlines given as absolute times lie beyond this, and those given as TTLs before it. The first kind is compared
# exactly; the second depends on the moment at which each server ran the command.
FIXED_DEADLINES_FROM_SECONDS = 30_000_000_000


def pool(usual: Iterable[object], edges: Iterable[object] = (), edge_chance: float = 0.1) -> Source:
    common, rare = (
        [word if isinstance(word, bytes) else str(word).encode() for word in words] for words in (usual, edges)
    )

    def draw(dice: Dice) -> bytes:
        words = rare if rare and dice.misbehaves(edge_chance) else common
        return words[int(dice.random() * len(words))]

    return draw


def keys(own: Iterable[bytes]) -> Source:
    """A family's keys, and sometimes another family's, which is how wrong types come about."""
    draw_own = pool(own)
    return lambda dice: any_key(dice) if dice.misbehaves(0.06) else draw_own(dice)


def any_key(dice: Dice) -> bytes:
    return dice.shared_keys[int(dice.random() * len(dice.shared_keys))]


def _ttl(unit: int, edges: Iterable[object]) -> Source:
    """TTLs are hours apart and never repeat in an episode, so no key expires and GT and LT never race the clock."""
    draw_edge = pool(edges)

    def draw(dice: Dice) -> bytes:
        if dice.misbehaves(0.15):
            return draw_edge(dice)
        return b"%d" % ((1 + dice.next_serial() * 7919 % 1_000_003) * 10_000 * unit)

    return draw


NOT_INTEGERS = ("", "x", "1.5", "01", "+1", "-0", " 1", "1 ", "1e2", INT64_MAX + 1, INT64_MIN - 1)
INTEGER_EDGES = (INT64_MAX, INT64_MIN, INT64_MAX - 1, INT64_MIN + 1, 2**31, -(2**31) - 1, 2**32, *NOT_INTEGERS)
FLOAT_EDGES = (
    *(
        "inf",
        "-inf",
        "+inf",
        "Infinity",
        "nan",
        "-0",
        "-0.0",
        ".5",
        "5.",
        "+3",
        "1E3",
        "0x10",
        "",
        " 1",
        "1 ",
        "1e",
        "x",
    ),
    *("1e15", "1e17", "1e21", "1e22", "1e-4", "1e-5", "1e-7", "1.7976931348623157e308", "5e-324", "1e400", "1e-400"),
    *("9007199254740993", "0.30000000000000004", "123456789.123456789", INT64_MAX, INT64_MIN),
)
TTL_EDGES = (0, -1, -100, INT64_MAX, INT64_MIN, INT64_MAX - 1000, "", "x", "1.5")
DEADLINE_EDGES = (1, 1, 1000, 0, -1, INT64_MAX, INT64_MIN, "", "x", "1.5")
# A byte string on each side of the lengths at which encodings change, and the integers at which packed ones widen.
ODD_STRINGS = (
    *(b"", b" ", b"nul\x00byte", b"\xff\xfe\r\n", "größe".encode(), b"A", b"007", b"-0", b"+1", b"1.0"),
    *(b"L" * length for length in (8, 9, 38, 39, 40, 44, 45, 63, 64, 65, 255, 256, 300)),
    *(127, 128, -4096, 4096, 32767, 32768, -32769, 2**23, 2**31, INT64_MAX, INT64_MIN, INT64_MAX + 1),
)
NAMES = ("a", "b", "c", "d", "e", "aa", "ab", "b1", 1, 2, 10)
GLOBS = ("*", "*", "a*", "?", "??", "*1", "[a-c]*", "[^a]*", "*:*", "s*", "m1*", "*[0-9]")
ODD_GLOBS = ("", "a", "\\a", "[", "[]", "[^]", "[a", "[c-a]*", "[a-]*", "*\\", "**?*", "[\\]a]*", b"*\xff*", "{t}*")

SHARED: Vocabulary = {
    "key": any_key,
    "db": pool((0, 0, 0, *DATABASES), (16, -1, 2**31, "x", ""), 0.2),
    "value": pool((*NAMES, "hello world", 0, -7, 99, "3.25"), (*ODD_STRINGS * 4, b"V" * 4096, b"W" * 9000), 0.25),
    "member": pool(NAMES, ODD_STRINGS, 0.08),
    "name": pool(NAMES),
    "numbered": lambda dice: b"m%d" % (dice.random() * 700),
    "fresh": lambda dice: b"m%d" % dice.next_serial(),
    "fresh_integer": lambda dice: b"%d" % dice.next_serial(),
    "integer": pool(range(-10, 20), INTEGER_EDGES, 0.2),
    "index": pool((0, 0, 0, -1, -1, -1, *range(-6, 9), 20, -20, 100, -100, 500), INTEGER_EDGES),
    "count": pool((1, 1, 2, 2, 3, 5, 10, 100), (0, 0, 0, -1, -1, -2, *INTEGER_EDGES), 0.15),
    # A negative count makes a reply of that length, so none is huge and valid.
    "picks": pool((1, 2, 3, 5, 20, 200, 0, -1, -2, -5, -40), (INT64_MAX, INT64_MAX // 2, INT64_MIN, *NOT_INTEGERS)),
    "float": pool((*range(-3, 8), "0.1", "0.2", "1.5", "-2.25", "1e3"), FLOAT_EDGES, 0.15),
    "seconds": _ttl(1, (*TTL_EDGES, INT64_MAX // 1000, INT64_MAX // 1000 + 1)),
    "milliseconds": _ttl(1000, TTL_EDGES),
    "unix_seconds": pool(
        (FIXED_DEADLINES_FROM_SECONDS + offset for offset in (0, 1, 2, 86400)),
        (*DEADLINE_EDGES, INT64_MAX // 1000, INT64_MAX // 1000 + 1, 2**46 // 1000, 2**46 // 1000 + 1),
        0.15,
    ),
    "unix_milliseconds": pool(
        (FIXED_DEADLINES_FROM_SECONDS * 1000 + offset for offset in (0, 1, 499, 500, 1000, 86400_000)),
        (*DEADLINE_EDGES, 2**46 - 1, 2**46, 2**48 - 1, 2**48),
        0.15,
    ),
    "expiry": "<EX $seconds | PX $milliseconds | EXAT $unix_seconds | PXAT $unix_milliseconds>",
    "timeout": pool((0, 1, "0.5", "1e2", 1000), (-1, "-0.5", "x", "", "nan", "inf", "1e30", INT64_MAX)),
    "glob": pool(GLOBS, ODD_GLOBS, 0.2),
    "cursor": pool((0,), (1, 17, 2**53, 2**64 - 1, 2**64, -1, "x", "", " 0", "00")),
    "scan_options": "{MATCH $glob | COUNT $count | COUNT 100000}",
    "protocol": lambda dice: b"%d" % dice.protocol,
}
