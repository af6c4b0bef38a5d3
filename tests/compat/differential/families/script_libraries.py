"""The libraries that scripts get: struct, cjson, cmsgpack and bit. Each step is a drawn Lua chunk."""

import json
from collections.abc import Callable, Sequence

from tests.compat.differential.family import Family, Form
from tests.compat.differential.grammar import Dice, Source

# Spells out a chunk's results or its error. Tables come in the order of pairs(), which is Redis's too unless a key is a
# table, which is hashed by its address, or a string of 32 bytes or more, which Redis's Lua hashes in its own way.
SCRIPT = """
local function show(value)
  if type(value) == 'number' then return string.format('%%.17g', value) end
  if type(value) == 'string' then return '"' .. value .. '"' end
  if type(value) ~= 'table' then return type(value) == 'boolean' and tostring(value) or type(value) end
  local parts = {getmetatable(value) and show(getmetatable(value)) or #value}
  local is_ordered = true
  for key, inner in pairs(value) do
    if type(key) == 'table' or type(key) == 'string' and #key >= 32 then is_ordered = false end
    parts[#parts + 1] = show(key) .. '=' .. show(inner)
  end
  if not is_ordered then
    table.remove(parts, 1)
    table.sort(parts)
  end
  return '{' .. table.concat(parts, ',') .. '}'
end
local function show_all(...)
  local shown = {...}
  for i = 1, select('#', ...) do shown[i] = show(shown[i]) end
  return shown
end
return select(2, pcall(function() %s end))
"""
NUMBERS = (
    *("0", "1", "2", "3", "-1", "7", "31", "32", "-32", "-33", "127", "128", "-128", "-129", "255", "256", "1000"),
    *("0.5", "1.5", "2.5", "-1.9", "0.1", "1/3", "1e-5", "1e14-1", "1e14", "1700000000123", "123456.789", "'12'"),
    *(f"{sign}2^{power}{step}" for sign in ("", "-") for power in (15, 16, 31, 32, 53) for step in ("", "-1")),
)
# What Redis does with these where it needs an integer depends on the processor.
WILD_NUMBERS = ("2^63", "-2^63", "2^64", "1e300", "5e-324", "1/0", "-1/0", "tonumber('nan')", "tonumber('-0')")
STRINGS = (
    *("''", "'a'", "'abc'", "'name'", r"'a\0b'", r"""'/"\\\n\1\127\255'""", "'é'"),
    *(f"('x'):rep({size})" for size in (31, 32, 255, 256, 9000)),
)
OTHERS = ("nil", "true", "false", "cjson.null", "type")
# None reaches 2^31: cjson in Redis can then take the table for a short array, and drop the other elements.
KEYS = ("'a'", "'b'", "'name'", "'opts'", "'1'", "''", "0", "1", "2", "3", "10", "11", "40", "-1", "1.5")
FIELDS = (*"bBhHlLTiIfdscx<> ", "i1", "I3", "i7", "i9", "I16", "i0", "c0", "c2", "Lc0", "Bc0", "!", "!2", "!4")
BAD_FIELDS = ("z", "=", "7", "!3", "i33", "c99999999999")
JSON_SCRAPS = (
    *'[]{}:,"\\-+.e \n\0x',
    *("null", "tru", "NaN", "-inf", "0x1F", "01", "1e999", "\\u", "\\ud800", "\\udc00", "\\u00e9"),
)
SETTINGS = (
    *("encode_sparse_array", "encode_max_depth", "decode_max_depth", "encode_number_precision", "encode_keep_buffer"),
    *("encode_invalid_numbers", "decode_invalid_numbers", "decode_array_with_array_mt"),
)
SETTING_VALUES = ("true", "false", "true", "false", "'on'", "'off'", "'null'", "nil", "0", "1", "2", "3", "14", "15")
BIT_FUNCTIONS = ("tobit", "bnot", "band", "bor", "bxor", "lshift", "rshift", "arshift", "rol", "ror", "bswap", "tohex")


def quoted(data: bytes) -> str:
    return "'" + "".join(f"\\{byte}" for byte in data) + "'"


def some(dice: Dice, draw: Callable[[], str], counts: Sequence[int]) -> str:
    return ", ".join(draw() for _ in range(dice.choice(counts)))


def lua_value(dice: Dice, depth: int = 0) -> str:
    counts = (0, 1, 2, 3, 5, 17) if depth == 0 else (0, 1, 2, 3)
    kind = dice.randrange(7 if depth < 3 else 4)
    if kind < 4:
        return dice.choice((NUMBERS, NUMBERS + WILD_NUMBERS, STRINGS, OTHERS)[kind])
    if kind == 4:
        return "{" + some(dice, lambda: f"[{dice.choice(KEYS)}] = {lua_value(dice, depth + 1)}", counts) + "}"
    array = "{" + some(dice, lambda: lua_value(dice, depth + 1), counts) + "}"
    return f"setmetatable({array}, {{__is_cjson_array = true}})" if dice.random() < 0.1 else array


def json_value(dice: Dice, depth: int = 0) -> object:
    count = dice.choice((0, 1, 2, 3, 5, 17, 40) if depth == 0 else (0, 1, 2, 3))
    kind = dice.randrange(5 if depth < 3 else 3)
    if kind == 3:
        return [json_value(dice, depth + 1) for _ in range(count)]
    if kind == 4:
        return {f"k{dice.randrange(50)}": json_value(dice, depth + 1) for _ in range(count)}
    numbers = (dice.randrange(-300, 300), dice.getrandbits(70), dice.uniform(-1, 1) * 10.0 ** dice.randint(-20, 20))
    return dice.choice((*numbers, None, True, False, "", "plain", 'a/"\\\n\0', "é€😀"))


def damaged(dice: Dice, text: str, scrap: bytes) -> str:
    """An expression for the string `text`, now and then with `scrap` put in it, or cut short."""
    if dice.random() < 0.5:
        return text
    at = dice.randrange(12)
    rest = "''" if dice.random() < 0.2 else f"({text}):sub({at + dice.randint(1, 2)})"
    return f"({text}):sub(1, {at}) .. {quoted(scrap)} .. {rest}"


def struct_chunk(dice: Dice) -> str:
    fields = [dice.choice(BAD_FIELDS if dice.misbehaves(0.05) else FIELDS) for _ in range(dice.randrange(6))]
    layout = "'" + "".join(fields) + "'"
    values = [layout]
    for field in fields:
        if field[1:] == "c0":
            values += ["3", "'abc'"]
        elif field[0] not in "x<> !" and not dice.misbehaves(0.05):
            values.append(dice.choice(STRINGS if field[0] in "cs" else NUMBERS))
    packed = f"struct.pack({', '.join(values)})"
    noise = quoted(bytes(dice.choices((0, 0, 1, 2, 50, 127, 128, 255), k=dice.randrange(40))))
    position = dice.choice(("", "", ", 1", ", 2", ", 5", ", 0", ", -1", ", 99"))
    if "c0" in fields:  # Its length could be a wild number.
        return f"return show_all({packed})"
    calls = (f"struct.size({layout})", f"{packed}, struct.unpack({layout}, {packed})")
    return f"return show_all({dice.choice((*calls, f'struct.unpack({layout}, {noise}{position})'))})"


def cmsgpack_chunk(dice: Dice) -> str:
    packed = f"cmsgpack.pack({some(dice, lambda: lua_value(dice), (0, 1, 1, 1, 1, 2, 3))})"
    scrap = bytes([dice.choice((dice.randrange(256), dice.randrange(0xC0, 0xE0)))])
    limit, offset = (dice.choice((0, 0, 1, 1, 2, 5, -1)) for _ in range(2))
    call = dice.choice(("unpack(s)", "unpack(s)", f"unpack_one(s, {offset})", f"unpack_limit(s, {limit}, {offset})"))
    return f"local s = {damaged(dice, packed, scrap)} return show_all(s, cmsgpack.{call})"


def cjson_chunk(dice: Dice) -> str:
    # Redis keeps the settings of the shared table from one script to the next, so only a new one is configured.
    chunk = "local json = cjson.new() "
    for _ in range(dice.choice((0, 1, 2, 4))):
        arguments = some(dice, lambda: dice.choice(SETTING_VALUES), (1, 1, 1, 2, 3))
        chunk += f"pcall(json.{dice.choice(SETTINGS)}, {arguments}) "
    way = dice.randrange(5)
    if way == 0:
        arguments = some(dice, lambda: dice.choice(SETTING_VALUES), (0, 0, 1, 1, 2, 3, 4))
        return f"{chunk} return show_all(json.{dice.choice(SETTINGS)}({arguments}))"
    if way < 3:
        return f"{chunk} return show_all(json.encode({lua_value(dice)}))"
    text = json.dumps(json_value(dice), ensure_ascii=dice.random() < 0.5, indent=dice.choice((None, None, 1)))
    source = damaged(dice, quoted(text.encode()), dice.choice(JSON_SCRAPS).encode())
    return f"{chunk} local value = json.decode({source}) return show_all(value, pcall(json.encode, value))"


def bit_chunk(dice: Dice) -> str:
    values = NUMBERS + WILD_NUMBERS + (("nil", "'x'", "{}") if dice.misbehaves(1) else ())
    arguments = some(dice, lambda: dice.choice(values), (0, 1, 2, 2, 2, 3))
    return f"return show_all(bit.{dice.choice(BIT_FUNCTIONS)}({arguments}))"


def script(chunk: Callable[[Dice], str]) -> Source:
    return lambda dice: (SCRIPT % chunk(dice)).encode()


FAMILY = Family(
    "script_libraries",
    vocabulary={
        "struct": script(struct_chunk),
        "cmsgpack": script(cmsgpack_chunk),
        "cjson": script(cjson_chunk),
        "bit": script(bit_chunk),
    },
    forms=(Form("EVAL $struct 0", 2), Form("EVAL $cmsgpack 0", 2), Form("EVAL $cjson 0", 3), Form("EVAL $bit 0")),
    nests=False,
)
