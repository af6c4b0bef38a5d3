"""One file for each family of commands: its forms, its words, and what is unspecified in its replies."""

from tests.compat.differential.families import (
    bitmaps,
    connection,
    generic,
    geo,
    hashes,
    hyperloglog,
    lists,
    notifications,
    pubsub,
    script_libraries,
    scripts,
    sets,
    sort,
    sorted_sets,
    streams,
    strings,
    tracking,
    transactions,
)

_MODULES = (
    *(strings, generic, connection, pubsub, hashes, lists, sets, sorted_sets, streams, bitmaps, geo, hyperloglog),
    *(sort, scripts, transactions, tracking, notifications, script_libraries),
)
FAMILIES = {module.FAMILY.name: module.FAMILY for module in _MODULES}
JUDGES = {command: judge for family in FAMILIES.values() for command, judge in family.judges.items()}
