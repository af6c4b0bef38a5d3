"""Replies as trees that lose nothing (the kind of a null, the text of a number), and their display."""

from typing import NamedTuple

from tests.support.resp import LIST_MARKERS, STRING_MARKERS, ProtocolError, reply_end

Request = list[bytes]


class Reply(NamedTuple):
    kind: bytes  # The type marker, or the whole of "$-1" and "*-1".
    text: bytes = b""
    items: tuple["Reply", ...] = ()  # A map's keys and values alternate.

    @property
    def is_error(self) -> bool:
        return self.kind == b"-"

    def leaves(self) -> list["Reply"]:
        if self.kind in LIST_MARKERS or self.kind == b"%":
            return [leaf for item in self.items for leaf in item.leaves()]
        return [self]

    def shape(self) -> "Reply":
        """The same tree with no text."""
        return Reply(self.kind, b"", tuple(item.shape() for item in self.items))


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
        reply, position = _parse_at(data, position)
        replies.append(reply)
    return replies


def _parse_at(data: bytes, start: int) -> tuple[Reply, int]:
    line_end = data.index(b"\r\n", start)
    kind, text, position = data[start : start + 1], data[start + 1 : line_end], line_end + 2
    if kind in b"$*" and text == b"-1":
        return Reply(kind + text), position
    if kind in STRING_MARKERS:
        end = position + int(text)
        return Reply(kind, data[position:end]), end + 2
    if kind not in LIST_MARKERS and kind != b"%":
        return Reply(kind, text), position
    items = []
    for _ in range(int(text) * (2 if kind == b"%" else 1)):
        item, position = _parse_at(data, position)
        items.append(item)
    return Reply(kind, b"", tuple(items)), position


def command_name(request: Request) -> str:
    """As COMMAND spells it: "get", "client|id"."""
    has_subcommands = request[0].upper() in (b"CLIENT", b"CONFIG", b"OBJECT", b"PUBSUB", b"XGROUP", b"XINFO")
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
