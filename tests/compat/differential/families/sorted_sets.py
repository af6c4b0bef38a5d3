"""Sorted sets. A blocking command follows a ZADD, or runs inside MULTI, so it returns at once."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.judging import random_picks, scan_page
from tests.compat.differential.vocabulary import FLOAT_EDGES, NAMES, keys, pool

KEYS = (b"z1", b"z2", b"{t}z3")
SCORES = (*range(-3, 8), "1.5", "0.1", 100)

FAMILY = Family(
    "sorted-set",
    keys=KEYS,
    settings=(
        "zset-max-listpack-entries 128 zset-max-listpack-value 64",
        "zset-max-listpack-entries <0 | 4 | 8> zset-max-listpack-value <8 | 64>",
    ),
    vocabulary={
        "zset": keys(KEYS),
        # Ranges by name are specified only where all scores are equal, so these keys are kept apart.
        "lexical": pool(("lex1", "lex2", "lex1", "lex2", "lex:string", "absent")),
        "source": keys((*KEYS, *KEYS, b"e1", b"i1")),
        "score": pool(SCORES),
        "spread": lambda dice: b"%g" % (dice.randrange(-100, 900) / 8),
        "bound": pool(
            (*SCORES, *(f"({score}" for score in SCORES), *["-inf", "+inf"] * 5), (*FLOAT_EDGES, "(", "(inf", "[1")
        ),
        "lex": pool(
            (*(f"{bracket}{name}" for bracket in "[(" for name in (*NAMES, "m3")), *"-+" * 6),
            ("", "a", "[", "(", "+a", "-a", b"[\xff"),
        ),
        "limit": "LIMIT <0 | 1 | $index> <$count | -1>",
        "combine": "($source)# {WEIGHTS ($float)= | AGGREGATE <SUM | MIN | MAX>}",
        "blocking": "<BZPOPMIN {$zset} @zset $timeout | BZPOPMAX @zset {$zset} $timeout"
        " | BZMPOP $timeout 2 $zset @zset <MIN | MAX> [COUNT $count]>",
    },
    forms=(
        Form("ZADD $zset ($float $member)+", 10),
        Form("ZADD $zset [NX | XX] [GT | LT] [CH] ($float $member)+", 3),
        Form("ZADD $zset {NX | XX | GT | LT | CH} INCR $float $member", 2),
        Form("ZADD $zset {NX | XX | GT | LT | CH | INCR} ($float $member)+"),
        Form("ZADD $zset ($spread $numbered)*", 0.5),
        Form("DEL @zset; ZADD @zset ($score $fresh)*; OBJECT ENCODING @zset", 0.2),
        Form("ZINCRBY $zset $float $member", 2),
        Form("ZREM $zset ($member)+"),
        Form("ZREM $zset ($numbered)*", 0.2),
        Form("ZCARD $zset", 0.5),
        Form("OBJECT ENCODING $zset"),
        Form("ZSCORE $zset $member"),
        Form("ZMSCORE $zset ($member)+"),
        Form("<ZRANK | ZREVRANK> $zset <$member | $numbered> [WITHSCORE]", 2),
        Form("ZCOUNT $zset $bound $bound"),
        Form("ZRANGE $zset $index $index {REV | WITHSCORES}", 2),
        Form("ZRANGE $zset $bound $bound BYSCORE {REV | WITHSCORES | $limit}", 2),
        Form("ZRANGE $zset $index $index {BYSCORE | BYLEX | REV | WITHSCORES | $limit}", 0.5),
        Form("ZREVRANGE $zset $index $index [WITHSCORES]"),
        Form("<ZRANGEBYSCORE | ZREVRANGEBYSCORE> $zset $bound $bound {WITHSCORES | $limit}", 2),
        Form("ZRANGESTORE $zset $zset <$index $index [REV] | $bound $bound BYSCORE {REV | $limit}>"),
        Form("ZREMRANGEBYRANK $zset $index $index", 0.4),
        Form("ZREMRANGEBYSCORE $zset $bound $bound", 0.4),
        Form("<ZPOPMIN | ZPOPMAX> $zset [$count]"),
        Form("ZMPOP ($zset)# <MIN | MAX> [COUNT $count]"),
        Form("<ZUNION | ZINTER> $combine [WITHSCORES]", 2),
        Form("<ZUNIONSTORE | ZINTERSTORE> $zset $combine", 1.5),
        Form("ZDIFF ($source)# [WITHSCORES]", 0.7),
        Form("ZDIFFSTORE $zset ($source)#", 0.5),
        Form("ZINTERCARD ($source)# [LIMIT $count]", 0.7),
        Form("SADD <e1 | i1> ($name)+", 0.5, needs=["set"]),
        Form("ZRANGE @zset 0 -1 WITHSCORES; ?ZRANDMEMBER @zset [$picks | $picks WITHSCORES]", 0.7),
        Form("OBJECT ENCODING @zset; ZRANGE @zset 0 -1; ?ZSCAN @zset $cursor $scan_options", 0.7),
        Form("ZADD <lex1 | lex2> <(0 $member)+ | (0 $member)+ | (0 $member)+ | (0 $numbered)*>; SET lex:string a", 2),
        Form("ZLEXCOUNT $lexical $lex $lex", 0.7),
        Form("<ZRANGEBYLEX | ZREVRANGEBYLEX> $lexical $lex $lex [$limit]", 1.5),
        Form("ZRANGE $lexical $lex $lex BYLEX {REV | $limit}"),
        Form("ZRANGESTORE $zset $lexical $lex $lex BYLEX {REV | $limit}; ZCARD $zset", 0.3),
        Form("ZREMRANGEBYLEX $lexical $lex $lex", 0.5),
        Form("ZADD @zset $score $member; $blocking"),
        Form("MULTI; ?$blocking; EXEC", 0.7, needs=["transactions"]),
        Form("<BZPOPMIN | BZPOPMAX | BZMPOP> {$zset} <x | -1>", 0.2),
    ),
    judges={"zrandmember": random_picks, "zscan": scan_page},
)
