r"""Replays a recorded case against a server.

Cases, one JSON object per line:

    {"name": "get-after-set", "kind": "wrong-reply", "steps": [
        {"cmd": ["SET", "k", "v"], "expect": "+OK"},
        {"conn": "other", "cmd": ["GET", "k"], "expect": "$v"}]}

"kind" is the class of fault the case stands for. With "resp": 3, every connection starts with HELLO 3. Each character
of a string is one byte (U+0000 to U+00FF). Bytes left unread after the last step fail the case.

Steps:

    {"cmd": [ARG, ...], "expect": R}   send a command and read one reply
    {"send": [ARG, ...]}               send a command without reading
    {"raw": "PING\r\n"}                send these bytes without reading
    {"expect": R}                      read the next reply or push
    {"scan": [ARG, ...], "expect": R}  run a SCAN-family command to its end; "<cursor>" marks the cursor argument,
                                       and R lists the distinct items, in any order
    {"sleep": SECONDS}                 let at least that long pass; a case must hold however much longer it takes
    {"blocked": N}                     wait until N clients are blocked

    "conn": NAME        the connection to use, opened on first use ("main")
    "unordered": true   ignore the order of the reply's outermost array
    "premise": true     another reply means that the machine was too slow for a TTL: start the case again

Replies (R). Types must match exactly, and so must the text of numbers:

    "+OK" simple string   "$text" bulk string   "=txt:text" verbatim string
    ":1" integer          ",1.5" double         "(1" big number   "#t" boolean
    "-ERR" error          "!ERR" bulk error     (errors: first word only)
    "null-bulk" $-1       "null-array" *-1      "null" the RESP3 null
    [R, ...] array        {"push": [R, ...]}
    {"set": [R, ...]}     {"map": [[R, R], ...]}    (both in any order)
    {"between": [LO, HI]} an integer in that closed range (ordered replies only)
    "closed"              the server closed the connection
    "silence"             nothing arrives for a moment, as for a blocked client
"""

import json
import re
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

from tests.support import Client, Server, wait_for
from tests.support.resp import Reply, parse_at

Notation: TypeAlias = str | list[Any] | dict[str, Any]
Step: TypeAlias = dict[str, Any]
Case: TypeAlias = dict[str, Any]

SILENCE_SECONDS = 0.05
MAX_SCAN_CALLS = 10_000
MAX_ATTEMPTS = 20
STEP_OPTIONS = {"conn", "unordered", "premise"}
STEP_SHAPES = ({"cmd", "expect"}, {"send"}, {"raw"}, {"expect"}, {"scan", "expect"}, {"sleep"}, {"blocked"})
NULLS = {b"$-1": "null-bulk", b"*-1": "null-array", b"_": "null"}


class MismatchError(AssertionError):
    """A reply was not the expected one."""


class PremiseError(MismatchError):
    """A reply was not the one that the rest of the case presumes."""


def load_cases(path: Path) -> list[Case]:
    """Reads a case file, refusing anything that could pass without checking."""
    cases: list[Case] = [json.loads(line) for line in path.read_text().splitlines()]
    for case in cases:
        if set(case) - {"resp"} != {"name", "kind", "steps"}:
            raise ValueError(f"a case has name, kind, steps and optionally resp, not {list(case)}")
        for step in case["steps"]:
            if set(step) - STEP_OPTIONS not in STEP_SHAPES:
                raise ValueError(f"{case['name']}: unknown step {json.dumps(step)}")
        if not any("expect" in step for step in case["steps"]):
            raise ValueError(f"{case['name']} expects nothing")
    return cases


def commands_used(case: Case) -> set[str]:
    """In lower case. In raw bytes, any word in capitals counts as one."""
    names = [step[key][0] for step in case["steps"] for key in ("cmd", "send", "scan") if key in step]
    names += [word for step in case["steps"] for word in re.findall(r"\b[A-Z]{3,}\b", step.get("raw", ""))]
    return {name.lower() for name in names}


def replay(case: Case, server: Server) -> None:
    """Empties the server and runs the case, raising MismatchError at the first wrong reply."""
    for attempts_left in reversed(range(MAX_ATTEMPTS)):
        try:
            return _attempt(case, server)
        except PremiseError:
            if not attempts_left:
                raise


def _attempt(case: Case, server: Server) -> None:
    server.client("FLUSHALL")
    with ExitStack() as stack:
        clients: dict[str, Client] = {}
        for number, step in enumerate(case["steps"], 1):
            if "sleep" in step:
                time.sleep(step["sleep"])
            elif "blocked" in step:
                _wait_until_blocked(server, step["blocked"])
            else:
                name = step.get("conn", "main")
                if name not in clients:
                    clients[name] = stack.enter_context(Client(server.port, protocol=case.get("resp", 2)))
                got = _perform(clients[name], step)
                if got is not None and not _matches(step["expect"], got, step.get("unordered", "scan" in step)):
                    error = PremiseError if step.get("premise") else MismatchError
                    raise error(f"step {number}, {json.dumps(step)}, got {json.dumps(got)}")
                if got == "closed":
                    del clients[name]
        for name, client in clients.items():
            if (leftover := _poll(client)) != "silence":
                raise MismatchError(f"after the last step, connection {name} got {json.dumps(leftover)}")


def _wait_until_blocked(server: Server, clients: int) -> None:
    wait_for(lambda: int(server.client.info("clients")["blocked_clients"]) == clients, f"{clients} clients are blocked")


def _perform(client: Client, step: Step) -> Notation | None:
    """Carries out a step and returns its reply, if it reads one."""
    if "scan" in step:
        return _scan(client, step["scan"])
    if "raw" in step:
        client.send_raw(step["raw"].encode("latin-1"))
    elif words := step.get("cmd", step.get("send")):
        _send(client, words)
    if "expect" not in step:
        return None
    return _poll(client) if step["expect"] == "silence" else _read(client)


def _send(client: Client, words: list[str]) -> None:
    client.send(*(word.encode("latin-1") for word in words))


def _read(client: Client) -> Notation:
    try:
        return _notation(parse_at(client.read_raw(), 0)[0])
    except ConnectionError:
        return "closed"


def _poll(client: Client) -> Notation:
    return _read(client) if client.has_input(SILENCE_SECONDS) else "silence"


def _scan(client: Client, words: list[str]) -> Notation:
    """Follows the cursor back to 0 and returns the distinct items seen."""
    cursor = "0"
    seen: list[Notation] = []
    for _ in range(MAX_SCAN_CALLS):
        _send(client, [cursor if word == "<cursor>" else word for word in words])
        match _read(client):
            case [str(bulk), list(items)] if re.fullmatch(r"\$[0-9]+", bulk):
                cursor = bulk[1:]
                seen.extend(item for item in items if item not in seen)
            case other:
                raise MismatchError(f"not a cursor reply: {json.dumps(other)}")
        if cursor == "0":
            return seen
    raise MismatchError("the cursor never returned to 0")


def _notation(reply: Reply) -> Notation:
    items = [_notation(item) for item in reply.items]
    match reply.kind:
        case b"*":
            return items
        case b"~":
            return {"set": items}
        case b">":
            return {"push": items}
        case b"%":
            return {"map": [items[start : start + 2] for start in range(0, len(items), 2)]}
        case _:
            return NULLS.get(reply.kind) or (reply.kind + reply.text).decode("latin-1")


def _matches(expected: Notation, got: Notation, unordered: bool = False) -> bool:
    if isinstance(expected, list):
        if not isinstance(got, list) or len(got) != len(expected):
            return False
        if unordered:
            expected, got = sorted(expected, key=repr), sorted(got, key=repr)
        return all(map(_matches, expected, got))
    if isinstance(expected, dict):
        ((tag, value),) = expected.items()
        if tag == "between":
            number = isinstance(got, str) and re.fullmatch(r":(-?[0-9]+)", got)
            return bool(number and value[0] <= int(number[1]) <= value[1])
        return isinstance(got, dict) and tag in got and _matches(value, got[tag], unordered=tag != "push")
    if isinstance(got, str) and got.startswith(("-", "!")):
        return expected == got.split(" ")[0]
    return expected == got
