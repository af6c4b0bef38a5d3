"""RESP2 and RESP3: encoding requests, and cutting and decoding replies.

Replies decode to: str (simple string), bytes (bulk string), Verbatim, int, float, bool, None (any null), list, Set,
Push, dict (map) and ReplyError.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

Command: TypeAlias = Iterable[object]

STRING_MARKERS = b"$=!"
LIST_MARKERS = b"*~>"
MAP_MARKER = ord("%")
LINE_MARKERS = b"+-:,(#_"


class ReplyError(Exception):
    """An error reply; str() gives its text without the leading dash."""


class ProtocolError(Exception):
    """The server sent something that is not RESP."""


class Verbatim(bytes):
    """A RESP3 verbatim string, without its format prefix."""


class Set(list[Any]):
    """A RESP3 set, in the order it was sent."""


class Push(list[Any]):
    """A RESP3 push message."""


class Reply(NamedTuple):
    """A reply as a tree that loses nothing, such as the kind of a null or the text of a number."""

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


def encode(command: Command) -> bytes:
    """A request. Words that are not bytes are sent as their str()."""
    words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join([b"$%d\r\n%b\r\n" % (len(word), word) for word in words])


def reply_end(data: bytes | bytearray, start: int = 0) -> int | None:
    """Where the reply that begins at `start` ends, or None if `data` does not hold all of it yet."""
    position, missing = start, 1
    while missing:
        line_end = data.find(b"\r\n", position)
        if line_end < 0:
            return None
        marker = data[position]
        missing -= 1
        if marker in LINE_MARKERS:
            position = line_end + 2
            continue
        digits = data[position + 1 : line_end]
        if not digits.isdigit() and digits != b"-1":
            raise ProtocolError(f"not a RESP header: {bytes(data[position:line_end][:80])!r}")
        size = int(digits)
        position = line_end + 2
        if size < 0:
            continue
        if marker in STRING_MARKERS:
            position += size + 2
            if position > len(data):
                return None
            if data[position - 2 : position] != b"\r\n":
                raise ProtocolError(f"no CRLF after a string of {size} bytes")
        elif marker in LIST_MARKERS:
            missing += size
        elif marker == MAP_MARKER:
            missing += 2 * size
        else:
            raise ProtocolError(f"not a RESP type: {chr(marker)!r}")
    return position


def parse_at(data: bytes, start: int) -> tuple[Reply, int]:
    """The complete reply that begins at `start`, and where it ends."""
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
        item, position = parse_at(data, position)
        items.append(item)
    return Reply(kind, b"", tuple(items)), position


def decode(reply: bytes) -> Any:
    """The value of one complete reply."""
    return _value(parse_at(reply, 0)[0])


def _value(reply: Reply) -> Any:
    if reply.kind in STRING_MARKERS:
        return _decode_string(reply.kind, reply.text)
    if reply.kind in LIST_MARKERS:
        return {b"*": list, b"~": Set, b">": Push}[reply.kind](map(_value, reply.items))
    if reply.kind == b"%":
        return dict(zip(map(_value, reply.items[::2]), map(_value, reply.items[1::2]), strict=True))
    return _decode_line(reply.kind, reply.text)


def _decode_line(marker: bytes, text: bytes) -> Any:
    match marker:
        case b"+":
            return text.decode(errors="replace")
        case b"-":
            return ReplyError(text.decode(errors="replace"))
        case b":" | b"(":
            return int(text)
        case b",":
            return float(text)
        case b"#":
            return text == b"t"
        case _:
            return None


def _decode_string(marker: bytes, text: bytes) -> Any:
    if marker == b"=":
        return Verbatim(text[len("txt:") :])
    return ReplyError(text.decode(errors="replace")) if marker == b"!" else text
