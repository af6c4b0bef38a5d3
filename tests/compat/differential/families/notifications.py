"""Keyspace notifications. While this family is on, every step of every family has its events compared."""

from tests.compat.differential.family import Family, Form

EVICTION = (
    "FLUSHALL; SET @key a EX 100000; CONFIG SET maxmemory-policy <allkeys-lru | volatile-ttl> maxmemory 1; EXISTS @key;"
    " SET @key b; CONFIG SET maxmemory 0 maxmemory-policy noeviction"
)

FAMILY = Family(
    "notifications",
    nests=False,
    settings=(
        "notify-keyspace-events <'' | EA | EAnmoc | EAnmocT | KAS | AKEnmocSTIV>",
        "notify-keyspace-events <'' | '' | EA | Eg$ | Klsh | Ezt | Exe | hIV | Enm | Koc | A | KE>",
    ),
    forms=(Form("CONFIG GET notify-keyspace-events", 0.05), Form(EVICTION, 0.01)),
)
