"""Geospatial indexes. Their keys are kept apart and no two members share a place, so distances never tie."""

from tests.compat.differential.family import Family, Form
from tests.compat.differential.grammar import Source
from tests.compat.differential.judging import Exchange, unordered
from tests.compat.differential.vocabulary import pool

# Around a city, across the date line, near a pole, and anywhere.
REGIONS = ((13, 14, 38, 39), (13, 14, 38, 39), (179, 180, -1, 1), (-180, -179, -1, 1), (-180, 180, 84, 85))
EVERYWHERE = (-180, 180, -85, 85)


def _between(low: float, high: float) -> Source:
    return lambda dice: b"%.6f" % dice.uniform(low, high)


def _search(exchange: Exchange) -> bool:
    """With ANY, the matches are some of those that the step's first, unlimited search found."""
    if exchange.has(b"ANY") and not exchange.has(b"ASC"):
        found = set(exchange.actual.items)
        everything = exchange.earlier_reply("geosearch", "georadius").items
        return len(found) == len(exchange.actual.items) == len(exchange.expected.items) and found <= set(everything)
    return not any(map(exchange.has, (b"ASC", b"DESC", b"COUNT"))) and unordered(exchange)


def _any(search: str) -> Form:
    return Form(f"{search}; {search} COUNT $count ANY", 0.3)


SEARCHES = ("geosearch", "georadius", "georadius_ro", "georadiusbymember", "georadiusbymember_ro")
PLACES = (*REGIONS, EVERYWHERE)

FAMILY = Family(
    "geo",
    vocabulary={
        **{f"longitude{n}": _between(*region[:2]) for n, region in enumerate(PLACES)},
        **{f"latitude{n}": _between(*region[2:]) for n, region in enumerate(PLACES)},
        "place": "<" + " | ".join(f"$longitude{n} $latitude{n}" for n in range(len(PLACES))) + ">",
        "edge": "<180 0 | -180 0 | 0 85.05112878 | 0 -85.05112878 | 0 0 | 180.1 0 | 0 85.06 | x 0 | 0 nan | inf 0>",
        "geo": pool(("geo1", "geo1", "geo2"), ("geo:rare", "geo:string")),
        "target": pool(("geo:found", "geo:found", "geo:other")),
        "distance": pool((1, 30, 50, 100, 200, 1000, 5000, 25000, 80000, "0.5"), (0, -1, "x", "", "1e9"), 0.05),
        "unit": pool(("km", "km", "km", "m", "mi", "ft", "KM", "M", "MI", "FT"), ("yd", ""), 0.03),
        "centre": "<$place | $place | $place | $edge>",
        "origin": "<FROMMEMBER $name | FROMLONLAT $centre>",
        "area": "<BYRADIUS $distance $unit | BYBOX $distance $distance $unit>",
        "order": "[ASC | DESC] [COUNT $count]",
        "with": "{WITHCOORD | WITHDIST | WITHHASH}",
        "around": "<GEORADIUS $geo $centre | GEORADIUSBYMEMBER $geo $name> $distance $unit",
    },
    forms=(
        Form("GEOADD $geo ($place $member)+", 4),
        Form("GEOADD $geo {NX | XX | CH} ($place $member)+", 2),
        Form("GEOADD $geo ($place $numbered)*", 0.05),
        Form("?GEOADD scratch $edge a; GEOPOS scratch a; GEOHASH scratch a; DEL scratch", 0.3),
        Form("DEL $geo; SET geo:string a; SET geo:other a", 0.2),
        Form("GEODIST $geo $member $member [$unit]", 2),
        Form("<GEOPOS | GEOHASH> $geo {$member}", 2),
        Form("GEOSEARCH $geo $origin $area $order $with", 4),
        Form("GEOSEARCH $geo {$origin | $area} {$origin | $area | STOREDIST}", 0.5),
        Form("$around $with $order", 2),
        Form("<GEORADIUS_RO $geo $centre | GEORADIUSBYMEMBER_RO $geo $name> $distance $unit $with $order", 1.5),
        Form("?$around $order <STORE | STOREDIST> @target [WITHDIST | ASC | ASC]; ZRANGE @target 0 -1 WITHSCORES"),
        Form("?GEOSEARCHSTORE @target $geo $origin $area $order [STOREDIST]; ZRANGE @target 0 -1 WITHSCORES"),
        Form("GEOSEARCHSTORE $target $geo $origin $area COUNT 100000 ANY; ZCARD $target", 0.1),
        Form("<GEORADIUS_RO $geo $place | GEORADIUSBYMEMBER_RO $geo $name> 1 km <ANY | STORE a>; ZCARD $geo", 0.1),
        Form("$around ASC COUNT 100000 ANY; ZCARD $geo", 0.1),
        _any("GEOSEARCH @geo FROMMEMBER @name BYBOX @distance @distance km WITHDIST"),
        _any("GEORADIUS @geo @longitude0 @latitude0 @distance km"),
    ),
    judges=dict.fromkeys(SEARCHES, _search),
)
