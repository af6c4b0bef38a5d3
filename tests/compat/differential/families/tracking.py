"""Client-side caching. Each step reads keys of its own, so that it owes nothing to what earlier ones tracked."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.vocabulary import pool

OFF = "CLIENT TRACKING OFF; DEL @fresh; HELLO $protocol"

FAMILY = Family(
    "tracking",
    nests=False,
    vocabulary={
        "prefix": pool(("user:", "user:1", "cart:", "")),
        "mode": "{BCAST | OPTIN | OPTOUT | NOLOOP}",
        "read": "<GET @fresh | EXISTS @fresh | TTL @fresh | MGET @fresh @fresh | STRLEN @fresh | TYPE @fresh>",
        "write": "<SET @fresh a | DEL @fresh | APPEND @fresh a | EXPIRE @fresh 9999 | SETNX @fresh a | GETDEL @fresh>",
    },
    forms=(
        Form("CLIENT <TRACKINGINFO | GETREDIR | CACHING <YES | NO>>", 0.5),
        # When broadcasts are sent depends on how requests are batched, so nothing is written in that mode.
        Form(
            "?CLIENT TRACKING <ON | ON | OFF> $mode {PREFIX $prefix | BCAST | REDIRECT <1000000000000 | x>};"
            " CLIENT TRACKING ON $mode; CLIENT TRACKINGINFO; CLIENT GETREDIR; CLIENT TRACKING OFF"
        ),
        Form(
            "HELLO 3; SET @fresh a; CLIENT TRACKING ON [OPTIN | OPTOUT | NOLOOP]; <CLIENT CACHING <YES | NO> | PING>;"
            f" $read; $write; $write; $read; $write; {OFF}",
            2,
            pushes=True,
        ),
        Form(f"HELLO 3; CLIENT TRACKING ON; $read; <FLUSHDB | FLUSHALL>; PING; {OFF}", 0.01, pushes=True),
    ),
)
