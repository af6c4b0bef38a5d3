"""Classic, pattern and sharded pub/sub. A second connection is always subscribed to some of these channels."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.judging import help_text, unordered
from tests.compat.differential.vocabulary import pool

LEAVE = "UNSUBSCRIBE; PUNSUBSCRIBE; SUNSUBSCRIBE"

FAMILY = Family(
    "pubsub",
    nests=False,
    vocabulary={
        "channel": pool(("news", "news.a", "news.b", "s", "a"), ("", b"n\x00\xff", "n*", "n" * 200)),
        "pattern": pool(("n*", "news.?", "[an]*", "a", "*s"), ("", "[", "n\\*", "news.[^a]")),
        "join": "<SUBSCRIBE ($channel)+ | PSUBSCRIBE ($pattern)+ | SSUBSCRIBE ($channel)+>",
        "part": "<UNSUBSCRIBE $channel | PUNSUBSCRIBE $pattern | SUNSUBSCRIBE $channel>",
        "publish": "<PUBLISH | SPUBLISH> $channel $value",
        "other": "<$publish | $publish | PING [$value] | GET $key | PUBSUB NUMPAT | PUBSUB NUMSUB $channel>",
    },
    forms=(
        Form("$publish", 3),
        Form("PUBSUB <CHANNELS | SHARDCHANNELS> [$pattern]"),
        Form("PUBSUB <NUMSUB | SHARDNUMSUB> {$channel}"),
        Form("PUBSUB <NUMPAT | HELP | NOSUCH>", 0.3),
        Form("<UNSUBSCRIBE | PUNSUBSCRIBE | SUNSUBSCRIBE> {$channel}", 0.5, pushes=True),
        Form(f"?$join; $join; ?$other; $part; $other; {LEAVE}", 2, pushes=True),
        Form("$join; RESET; $publish; HELLO $protocol", 0.1, pushes=True),
    ),
    judges={"pubsub|channels": unordered, "pubsub|shardchannels": unordered, "pubsub|help": help_text},
)
