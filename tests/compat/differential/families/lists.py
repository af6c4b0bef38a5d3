"""Lists. A blocking command follows a push, or runs inside MULTI, so it returns at once."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.vocabulary import keys

KEYS = (b"l1", b"l2", b"{t}l3")

FAMILY = Family(
    "list",
    keys=KEYS,
    settings=("list-max-listpack-size <-2 | -2 | -1 | 1 | 4 | 8 | 128>",),
    vocabulary={
        "list": keys(KEYS),
        "side": "<LEFT | RIGHT>",
        "blocking": "<BLPOP {$list} @list $timeout | BRPOP @list {$list} $timeout | BRPOPLPUSH @list $list $timeout"
        " | BLMOVE @list $list $side $side $timeout | BLMPOP $timeout 2 $list @list $side [COUNT $count]>",
    },
    forms=(
        Form("<LPUSH | RPUSH> $list (<$member | $value>)+", 8),
        Form("<LPUSH | RPUSH> $list (<$numbered | $name>)*", 0.4),
        Form("<LPUSHX | RPUSHX> $list ($member)+"),
        Form("DEL @list; RPUSH @list ($name)*; OBJECT ENCODING @list", 0.2),
        Form("<LPOP | RPOP> $list [$count]", 3),
        Form("LMPOP ($list)# $side [COUNT $count]"),
        Form("LMOVE $list $list $side $side", 2),
        Form("RPOPLPUSH $list $list"),
        Form("LLEN $list"),
        Form("LINDEX $list $index", 2),
        Form("LRANGE $list $index $index", 3),
        Form("LSET $list $index $value", 2),
        Form("LINSERT $list <BEFORE | AFTER> $member $value", 3),
        Form("LREM $list <$index | 0> $member", 2),
        Form("LTRIM $list <$index $index | <0 | 1 | 2> <-1 | -2 | 100>>", 0.7),
        Form("LPOS $list $name [RANK <1 | 2 | -1 | -2>] [COUNT <0 | 1 | 2>] [MAXLEN <0 | 3 | 50>]"),
        Form("LPOS $list $member {RANK $index | COUNT <$count | 0> | MAXLEN $count}", 2),
        Form("OBJECT ENCODING $list", 0.3),
        Form("RPUSH @list $member; $blocking", 2),
        Form("MULTI; ?$blocking; EXEC", needs=["transactions"]),
        Form("<BLPOP | BRPOP | BRPOPLPUSH | BLMOVE | BLMPOP> {$list | $side} <x | -1>", 0.3),
    ),
)
