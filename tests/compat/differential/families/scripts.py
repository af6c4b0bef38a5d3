"""Scripts and functions: the other families' commands run from Lua, values in both directions, errors and patterns."""

import hashlib

from tests.compat.differential.family import Family, Form
from tests.compat.differential.grammar import Dice
from tests.compat.differential.judging import Exchange, help_text
from tests.compat.differential.replies import RELAY, Request
from tests.compat.differential.vocabulary import pool

# None of these gives a raised error a line break of its own: see may_raise_a_line_break().
VALUES = (
    *("nil", "true", "false", "0", "-0.9", "3.99", "1e15", "2^53+2", "2^62", "1/3", "1e-7", "92233720368547758"),
    *("''", "'a'", "'a b'", "'-X y'", "'a\\0b'", "'10'", "KEYS[1]", "ARGV[1]", "#ARGV", "KEYS", "ARGV", "{}"),
    *("{err='MY failure'}", "{err='x'}", "{err=1}", "{ok='fine'}", "{ok='a\\nb'}", "{double=2.5}", "{double=1/0}"),
    *("{map={a=1}}", "{map={[1]={2}}}", "{set={a=true}}", "{big_number='123'}", "{1,nil,3}", "{1,{2,{3}}}"),
    *("{verbatim_string={format='md',string='x'}}", "{verbatim_string={string='x'},7}"),
)
EXPRESSIONS = (
    *("%s", "{%s,%s}", "%s==%s", "type(%s)", "tonumber(%s)", "%s..%s", "%s+%s", "math.max(%s,%s)", "assert(%s,'no')"),
    *("redis.call('echo',%s)", "redis.pcall('echo',%s)", "redis.call(%s)", "redis.pcall('incrby','absent','x')"),
    *("redis.error_reply(%s)", "redis.status_reply(%s)", "redis.sha1hex(%s)", "error(%s)", "error(%s,0)"),
    *("{pcall(error,%s)}", "{pcall(redis.call,'get')}", "{xpcall(function() error(%s) end,type)}", "{unpack(%s)}"),
    *("{coroutine.resume(coroutine.create(redis.call),'echo',%s)}", "{select('#',%s,%s)}", "string.rep(%s,2)"),
    *("redis.setresp(%s)", "redis.acl_check_cmd('get',%s)", "redis.log(0,%s)", "nosuch", "redis.nosuch", "%s %s"),
    *("rawset(_G,'a',%s)", "setmetatable(redis,{})", "table.insert(string,%s)", "rawget(redis,'LOG_NOTICE')"),
    *("loadstring('return 1')()", "getmetatable(redis)", "cjson.encode(%s)", "cmsgpack.unpack(cmsgpack.pack(%s))"),
)
STATEMENTS = ("", "", "", "", "redis.setresp(3) ", "\n\n", "x=%s ", "redis.call=%s ", "KEYS[1]=%s ", "string.x=%s ")
SHEBANGS = ("#!lua\n", "#!lua flags=no-writes\n", "#!lua flags=allow-oom,no-writes\r\n", "#!lua flags=\n")
BAD_SHEBANGS = ("#!lua", "#!js\n", "#!lua flags=x\n", "#!lua flags=,\n", "#!lua name=a\n", '#!lua "\n')
PATTERN_PARTS = (
    *("a", "b", ".", " ", "%a", "%d", "%S", "%%", "%z", "[ab]", "[^a]", "[a-c%d]", "[]]", "%b()", "%f[%w]", "%1"),
    *("*", "+", "-", "?", "(", ")", "(a)", "(.-)", "()", "^", "$", "%", "["),
)
PATTERN_CALLS = (
    "return {string.find(ARGV[1],ARGV[2])}",
    "return {string.find(ARGV[1],ARGV[2],-3,#ARGV[1]%2==0)}",
    "return {string.match(ARGV[1],ARGV[2],2)}",
    "return {string.gsub(ARGV[1],ARGV[2],'<%1%0%%>')}",
    "return {string.gsub(ARGV[1],ARGV[2],{a='A',b=false},2)}",
    "local all={} for a,b in ARGV[1]:gmatch(ARGV[2]) do all[#all+1]={a,b} end return all",
)
KNOWN = (
    "return {KEYS,ARGV}",
    "return redis.call('append',KEYS[1],ARGV[1])",
    "#!lua\nreturn redis.call('type',KEYS[1])",
    "redis.call('select',1) return redis.call('incr',KEYS[1])",
    "redis.call('del',KEYS[1]) redis.call('publish','news',KEYS[1]) return redis.call('nosuch')",
    "math.randomseed(#ARGV) return {math.random(100),math.random(-5,5),tostring(math.random())}",
)
REGISTRATIONS = (
    "redis.register_function('%s',function(keys,args) return {keys,args} end)",
    "local n=0 redis.register_function('%s',function() n=n+1 return n end)",
    "redis.register_function('%s',function(keys) return redis.call('incr',keys[1]) end)",
    "redis.register_function{function_name='%s',description='d',flags={'no-writes','allow-stale'},"
    "callback=function(keys) return redis.call('del',keys[1]) end}",
)
BAD_REGISTRATIONS = (
    *("", "return +", "x=1", "redis.call('ping')", "redis.register_function('%s')", "redis.register_function('%s',1)"),
    "redis.register_function{function_name='%s'}",
    "redis.register_function{function_name='%s',callback=function() end,flags={'x'}}",
    "redis.register_function('%s-',function() end)",
)
BAD_HEADS = ("", "#!lua\n", "#!js name=a\n", "#!lua name=a-b\n", "#!lua name=a name=b\n", "#!lua name=a x=1\n")


def script(dice: Dice) -> bytes:
    head = dice.choice(BAD_SHEBANGS if dice.misbehaves(0.03) else ("", "", "", *SHEBANGS))
    first, *others = f"{head}{dice.choice(STATEMENTS)}return {dice.choice(EXPRESSIONS)}".split("%s")
    return (first + "".join(dice.choice(VALUES) + part for part in others)).encode()


def library(dice: Dice) -> bytes:
    head = dice.choice(BAD_HEADS) if dice.misbehaves(0.1) else f"#!lua name={dice.choice('aAb')}\n"
    body = dice.choice(BAD_REGISTRATIONS if dice.misbehaves(0.2) else REGISTRATIONS)
    return (head + body.replace("%s", dice.choice("fFg"))).encode()


def may_raise_a_line_break(request: Request) -> bool:
    """Redis lets a line break in a raised error end the reply early, and sends the rest as garbage."""
    raises = len(request) > 1 and b"return error(" in request[1]
    return raises and any(b"\r" in word or b"\n" in word for word in request[2:])


def makes_a_cycle(request: Request) -> bool:
    """A table that holds itself is returned down to the server's limit of nesting, which is each server's own."""
    return len(request) > 1 and b"KEYS[1]=KEYS " in request[1]


def same_libraries(exchange: Exchange) -> bool:
    return sorted(exchange.expected.items) == sorted(exchange.actual.items)


LOAD_KNOWN = "SCRIPT FLUSH; SCRIPT LOAD $known; SCRIPT LOAD $known; EVAL $known 1 $key $value"
# Nothing here is spoiled: Redis would quote a wrong word with its line breaks.
LOAD_LIBRARIES = "FUNCTION FLUSH; FUNCTION LOAD $library; FUNCTION LOAD [REPLACE] $library"

FAMILY = Family(
    "scripts",
    nests=False,
    never_drawn=lambda request: may_raise_a_line_break(request) or makes_a_cycle(request),
    keys=(b"counter",),
    vocabulary={
        "relay": pool([RELAY]),
        "script": script,
        "library": library,
        "known": pool(KNOWN),
        "sha": pool(
            [hashlib.sha1(text.encode()).hexdigest() for text in KNOWN],
            (hashlib.sha1(KNOWN[0].encode()).hexdigest().upper(), "0" * 40, "abc", ""),
        ),
        "function": pool("fFg", ("nosuch", "")),
        "with_pattern": pool(PATTERN_CALLS),
        "pattern": lambda dice: "".join(dice.choices(PATTERN_PARTS, k=dice.randrange(6))).encode(),
        "text": lambda dice: "".join(dice.choices("aaabbc1 ()%]\0", k=dice.randrange(12))).encode(),
    },
    judges={"function|list": same_libraries, "function|help": help_text, "script|help": help_text},
    forms=(
        Form("EVAL $relay 0 $protocol ...", 12),
        Form("EVAL_RO $relay 0 $protocol ...", 1),
        Form("<EVAL | EVAL | EVAL_RO> $script ($key)# [$name [$name]]", 8),
        Form("EVAL $with_pattern 0 $text $pattern", 3),
        Form("MULTI; EVAL $script 1 $key $name; EVAL $known 1 $key $value; EXEC", 0.5),
        Form(f"{LOAD_KNOWN}; ?<EVALSHA | EVALSHA_RO> $sha ($key)# [$value]; ?SCRIPT EXISTS ($sha)+", 0.5),
        Form("SCRIPT <LOAD $script | KILL | HELP | FLUSH [SYNC | ASYNC]>", 0.2),
        Form(
            f"{LOAD_LIBRARIES}; ?<FCALL | FCALL_RO> $function ($key)# [$value]; FCALL $function 1 $key;"
            " ?FUNCTION DELETE <a | b | x>; FUNCTION LIST {WITHCODE | LIBRARYNAME $glob}; FUNCTION STATS",
        ),
        Form("FUNCTION <KILL | HELP | FLUSH [SYNC | ASYNC] | RESTORE $value [FLUSH | APPEND | REPLACE]>", 0.2),
    ),
)
