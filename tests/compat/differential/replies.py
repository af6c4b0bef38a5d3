"""Reading what a step received, and showing requests and replies."""

from tests.support.resp import LIST_MARKERS, STRING_MARKERS, ProtocolError, Reply, parse_at, reply_end

Request = list[bytes]
# After EVAL RELAY 0 and a protocol comes a request for the script to run.
RELAY = b"redis.setresp(table.remove(ARGV, 1)) return redis.pcall(unpack(ARGV))"


def parse(data: bytes) -> list[Reply]:
    """Every reply in `data`. What is not RESP becomes a last reply of kind "?", which no peer sends."""
    replies: list[Reply] = []
    position = 0
    while position < len(data):
        try:
            end = reply_end(data, position)
        except ProtocolError:
            end = None
        if end is None:
            return [*replies, Reply(b"?", data[position:])]
        reply, position = parse_at(data, position)
        replies.append(reply)
    return replies


def relayed(request: Request) -> Request:
    """The request that this one has RELAY run, or else this one itself."""
    return request[4:] if request[1:2] == [RELAY] else request


def command_name(request: Request) -> str:
    """As COMMAND spells it: "get", "client|id"."""
    request = relayed(request)
    has_subcommands = request[0].upper() in (
        b"CLIENT",
        b"CONFIG",
        b"OBJECT",
        b"PUBSUB",
        b"XGROUP",
        b"XINFO",
        b"SCRIPT",
        b"FUNCTION",
    )
    return b"|".join(request[: 2 if has_subcommands else 1]).decode("latin-1").lower()


def show_word(word: bytes) -> str:
    """Quoted, where needed, as redis-cli reads it."""
    if word and all(0x20 < byte < 0x7F and byte not in b"\"'\\" for byte in word):
        return word.decode()
    characters = (chr(byte) if 0x20 <= byte < 0x7F and byte not in b'"\\' else f"\\x{byte:02x}" for byte in word)
    return '"' + "".join(characters) + '"'


def show_request(request: Request) -> str:
    return " ".join(map(show_word, request))


def show_reply(reply: Reply) -> str:
    if reply.kind in LIST_MARKERS or reply.kind == b"%":
        return f"{reply.kind.decode()}[{' '.join(map(show_reply, reply.items))}]"
    if reply.kind in STRING_MARKERS:
        return reply.kind.decode() + show_word(reply.text)
    return repr(reply.kind + reply.text)[2:-1]
