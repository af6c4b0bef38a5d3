"""HyperLogLog. Its strings must be Redis's, byte for byte; its keys are kept from commands that would corrupt them."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.vocabulary import pool

STALE_HEADER = b"HYLL\x01" + bytes(10) + b"\x80"
# Elements of ranks 1, 2 and 3 in the first ten and the last three registers, so that runs are split and joined.
NEIGHBOURS = (
    *(11332, 15508, 1706, 19342, 34752, 44664, 37870, 18343, 25434, 31514, 26811, 44044, 3398) * 4,
    *(45081, 2219, 95816, 6882, 11768, 22309, 255237, 38766, 30449, 23356, 70779, 18455, 58143) * 2,
    *(278330, 45104, 79718, 342573, 142125, 188175, 111868, 27537, 56021, 102961, 273283, 137775, 68942),
)
# Ranks 32, 33 and 51: the highest that a run holds, the next, and the highest of all.
HIGH_RANKS = tuple(map(bytes.fromhex, ("5d6168bf3afec00a", "499bde5f61a09c55", "f42fd7008e528712")))

FAMILY = Family(
    "hyperloglog",
    settings=("hll-sparse-max-bytes <3000 | 3000 | 200 | 40 | 24 | 0 | 100000>",),
    vocabulary={
        "hll": pool(("p1", "p2", "{t}p3"), ("p:rare", "p:other")),
        "neighbour": pool(NEIGHBOURS, HIGH_RANKS, 0.01),
        "invalid": pool(("a", "", 12, "HYLL", b"HYLL\x02" + bytes(20), b"HYLL" + bytes(100))),
        "corrupt": pool(STALE_HEADER + runs for runs in (b"\x7f\xfe", b"\x7f\xff\x00", b"\x7f\xfe\x83", b"\x7f", b"")),
    },
    forms=(
        Form("PFADD $hll {$value | $fresh | $fresh}", 5),
        Form("PFADD $hll ($fresh)*"),
        Form("PFADD $hll ($neighbour)+", 2),
        Form("DEL p1 p2; PFADD p1 ($neighbour)*; GET p1; PFADD p2 ($neighbour)*; PFMERGE p2 p1; GET p2", 0.3),
        Form("PFCOUNT ($hll)+", 2),
        Form("PFMERGE $hll {$hll}"),
        Form("<GET | STRLEN | OBJECT ENCODING> $hll"),
        Form("DEL $hll", 0.3),
        Form("SET p:other $invalid", 0.2),
        Form("DEL p:other; RPUSH p:other a", 0.05, needs=["list"]),
        Form("SET scratch $corrupt; <PFCOUNT scratch [p1] | PFADD scratch a | PFMERGE scratch p1>; DEL scratch", 0.1),
    ),
)
