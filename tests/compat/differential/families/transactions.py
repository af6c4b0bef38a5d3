"""MULTI, EXEC and WATCH, around steps of the other families. A connection's own writes break its watches too."""

from tests.compat.differential.family import Family, Form

FAMILY = Family(
    "transactions",
    nests=False,
    forms=(
        Form("MULTI; ...; EXEC", 2),
        Form("MULTI; ...; ...; ...; ...; EXEC", 2),
        Form("MULTI; ...; DISCARD", 0.3),
        Form("WATCH ($key)+ ($key)+; ...; MULTI; ...; EXEC", 4),
        Form("?WATCH ($key)+; ...; ?UNWATCH; MULTI; ...; EXEC", 0.5),
        Form("WATCH @key; MULTI; DISCARD; DEL @key; MULTI; EXEC", 0.1),
        Form("WATCH @key; PEXPIRE @key 1; DEBUG SLEEP 0.003; MULTI; EXEC; EXISTS @key", 0.01),
        Form("MULTI; ...; <MULTI | WATCH $key | UNWATCH | NOSUCH | GET | PING | PUBLISH news a>; ...; EXEC"),
        Form("?MULTI; PING; ?<EXEC | DISCARD>; DISCARD", 0.5),
        Form("MULTI; SET $key $value; RESET; EXEC; HELLO $protocol", 0.05),
        Form("<EXEC | DISCARD | UNWATCH>", 0.3),
    ),
)
