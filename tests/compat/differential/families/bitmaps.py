"""Bitmaps and BITFIELD."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.vocabulary import INT64_MAX, INT64_MIN, NOT_INTEGERS, keys, pool

KEYS = (b"b1", b"b2", b"{t}b3")
# Offsets are small or refused: a valid one near the limit would make both servers allocate 512 MB.
BAD_OFFSETS = (-1, 2**32, INT64_MAX, *NOT_INTEGERS)

FAMILY = Family(
    "bitmap",
    keys=KEYS,
    vocabulary={
        "bitmap": keys(KEYS),
        "bit": pool((0, 1, 1), (2, -1, "x", ""), 0.05),
        "offset": pool((*range(70), 127, 128, 255, 256, 1000, 2047), (20_000, *BAD_OFFSETS), 0.05),
        "position": pool((*range(40), *(f"#{n}" for n in range(8))), ("#-1", "#", f"#{2**40}", *BAD_OFFSETS), 0.03),
        "width": pool(
            ("u1", "u2", "u7", "u8", "u16", "u31", "u63", "i1", "i5", "i8", "i16", "i32", "i63", "i64"),
            ("u64", "i65", "u0", "i", "I8", "U8", "x8", "8", ""),
            0.03,
        ),
        "amount": pool(
            (0, 1, -1, 7, 100, 127, 128, -128, -129, 255, 256, 2**31, 2**62, INT64_MAX, INT64_MIN),
            ("x", -(2**62), -(2**62) - 1, *(INT64_MIN + n for n in (1, 2, 127, 128, 129))),
            0.1,
        ),
        "bytes": pool(
            (b"\xff", b"\xff" * 3, b"\xff" * 40, b"\x00" * 3, b"\x00" * 40 + b"\x01", b"\xf0\x0f" * 33, b"", 12),
            (b"\xff" * 256, b"\xa5" * 257, bytes(range(251)) * 3, bytes(range(253)) * 70),
            0.3,
        ),
        "unit": "[BYTE | BIT]",
        "get": "GET $width $position",
    },
    forms=(
        Form("SET $bitmap $bytes"),
        Form("SETBIT $bitmap $offset $bit", 4),
        Form("GETBIT $bitmap $offset", 2),
        Form("BITCOUNT $bitmap [$index $index $unit | $index $offset BIT]", 3),
        Form("BITPOS $bitmap $bit [$index | $index $index $unit | $index $offset BIT]", 4),
        Form("BITOP <AND | OR | XOR | NOT> $bitmap ($bitmap)+", 2),
        Form("BITOP <DIFF | DIFF1 | ANDOR | ONE> $bitmap ($bitmap)+", 2),
        Form("BITFIELD $bitmap (<$get | [OVERFLOW <WRAP | SAT | FAIL>] <SET | INCRBY> $width $position $amount>)+", 5),
        Form("BITFIELD_RO $bitmap {$get | $get | $get | SET u8 0 1 | OVERFLOW SAT}"),
        Form("DEL $bitmap", 0.3),
        Form("<GET | OBJECT ENCODING> $bitmap"),
    ),
)
