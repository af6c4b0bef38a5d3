"""Hashes, and the TTLs of their fields."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.judging import Exchange, random_picks, scan_page, times, unordered
from tests.compat.differential.vocabulary import keys

KEYS = (b"h1", b"h2", b"{t}h3")


def _listing(exchange: Exchange) -> bool:
    """Both peers list a compact hash in the order of insertion, and applications have come to rely on it."""
    width = 2 if exchange.request[0].upper() == b"HGETALL" else 1
    return exchange.encoding != b"listpack" and unordered(exchange, width)


FAMILY = Family(
    "hash",
    keys=KEYS,
    settings=(
        "hash-max-listpack-entries 512 hash-max-listpack-value 64",
        "hash-max-listpack-entries 128 hash-max-listpack-value 10000",
        "hash-max-listpack-entries <0 | 4 | 8> hash-max-listpack-value <8 | 64 | 300>",
    ),
    vocabulary={
        "hash": keys(KEYS),
        "fields": "FIELDS ($member)#",
        "when": "[NX | XX | GT | LT]",
        "lapsed": "<HGET @hash @name | HEXISTS @hash @name | HINCRBY @hash @name 1 | HSETNX @hash @name a"
        " | HSTRLEN @hash @name | HMGET @hash @name | HINCRBYFLOAT @hash @name 0.5 | HGETDEL @hash FIELDS 1 @name"
        " | HGETEX @hash PERSIST FIELDS 1 @name | HSETEX @hash FXX FIELDS 1 @name a>",
    },
    forms=(
        Form("<HSET | HSET | HMSET> $hash ($member $value)+", 6),
        Form("HSET $hash $name <$integer | $float>", 2),
        Form("HSET $hash ($numbered $name)*", 0.3),
        Form("DEL @hash; HSET @hash ($fresh $name)*; OBJECT ENCODING @hash", 0.2),
        Form("HSETNX $hash $member $value"),
        Form("HDEL $hash ($member)+", 2),
        Form("HDEL $hash ($numbered)*", 0.2),
        Form("DEL $hash", 0.3),
        Form("<HGET | HEXISTS | HSTRLEN> $hash $member", 3),
        Form("HMGET $hash ($member)+"),
        Form("HLEN $hash"),
        Form("OBJECT ENCODING @hash; ?<HGETALL | HKEYS | HVALS> @hash", 1.5),
        Form("HINCRBY $hash $member $integer", 2),
        Form("HINCRBYFLOAT $hash $member $float", 2),
        Form("HGETALL @hash; ?HRANDFIELD @hash [$picks | $picks WITHVALUES]", 0.7),
        Form("OBJECT ENCODING @hash; HKEYS @hash; ?HSCAN @hash $cursor $scan_options [NOVALUES]", 0.7),
        Form("HEXPIRE $hash $seconds $when $fields"),
        Form("HPEXPIRE $hash $milliseconds $when $fields"),
        Form("HEXPIREAT $hash $unix_seconds $when $fields"),
        Form("HPEXPIREAT $hash $unix_milliseconds $when $fields"),
        Form("<HPEXPIREAT $hash $unix_milliseconds | HPERSIST $hash | HTTL $hash> FIELDS ($numbered)#", 0.3),
        Form("HSETEX $hash $expiry FIELDS (<$name | $numbered> $value)#"),
        Form("<HTTL | HPTTL | HEXPIRETIME | HPEXPIRETIME> $hash $fields", 3),
        Form("<HPERSIST | HGETDEL> $hash $fields", 2),
        Form("HGETEX $hash <[$expiry | PERSIST] | {$expiry | PERSIST}> $fields", 2),
        Form("HSETEX $hash [FNX | FXX] [$expiry | KEEPTTL] FIELDS ($member $value)#", 2),
        Form("HSETEX $hash {FNX | FXX | $expiry | KEEPTTL} FIELDS ($member $value)#", 0.5),
        # Another field lasts, because Redis announces no hexpired when HSETNX meets a lapsed last field.
        Form("HSET @hash lasting 1; HPEXPIRE @hash 1 FIELDS 1 @name; DEBUG SLEEP 0.003; $lapsed; HLEN @hash", 0.3),
        # HRANDFIELD removes lapsed fields that it does not name. In a hash table, Flywheel finds a bounded share of
        # them, by a timing wheel that ticks every 8 ms: hence the small hash and the longer sleep.
        Form(
            "HSET scratch a 1 [b 2]; HPEXPIRE scratch 1 FIELDS 1 a; DEBUG SLEEP 0.012;"
            " HRANDFIELD scratch [0 | 1 | -2 WITHVALUES]; HLEN scratch; DEL scratch",
            0.02,
        ),
    ),
    judges={
        "hgetall": _listing,
        "hkeys": _listing,
        "hvals": _listing,
        "hrandfield": random_picks,
        "hscan": scan_page,
        "httl": times(1000, absolute=False),
        "hpttl": times(1, absolute=False),
        "hexpiretime": times(1000, absolute=True),
        "hpexpiretime": times(1, absolute=True),
    },
)
