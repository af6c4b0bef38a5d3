"""HyperLogLog. Its strings must be Redis's, byte for byte; its keys are kept from commands that would corrupt them."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.vocabulary import pool

STALE_HEADER = b"HYLL\x01" + bytes(10) + b"\x80"

FAMILY = Family(
    "hyperloglog",
    settings=("hll-sparse-max-bytes <3000 | 3000 | 200 | 40>",),
    vocabulary={
        "hll": pool(("p1", "p2", "{t}p3"), ("p:rare", "p:other")),
        "invalid": pool(("a", "", 12, "HYLL", b"HYLL\x02" + bytes(20), b"HYLL" + bytes(100))),
        "corrupt": pool((STALE_HEADER + b"\x7f\xfe", STALE_HEADER + b"\x7f\xff\x00", STALE_HEADER)),
    },
    forms=(
        Form("PFADD $hll {$value | $fresh | $fresh}", 5),
        Form("PFADD $hll ($fresh)*"),
        Form("PFCOUNT ($hll)+", 2),
        Form("PFMERGE $hll {$hll}"),
        Form("<GET | STRLEN> $hll"),
        Form("DEL $hll", 0.3),
        Form("SET p:other $invalid", 0.2),
        Form("DEL p:other; RPUSH p:other a", 0.05, needs=["list"]),
        Form("SET scratch $corrupt; <PFCOUNT scratch [p1] | PFMERGE scratch p1>; DEL scratch", 0.1),
    ),
)
