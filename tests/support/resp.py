"""RESP2 and RESP3: encoding requests, and cutting and decoding replies.

Replies decode to: str (simple string), bytes (bulk string), Verbatim, int, float, bool, None (any null), list, Set,
Push, dict (map) and ReplyError.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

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


def decode(reply: bytes) -> Any:
    """The value of one complete reply."""
    return _decode_at(reply, 0)[0]


def _decode_at(data: bytes, start: int) -> tuple[Any, int]:
    line_end = data.index(b"\r\n", start)
    marker, text, position = data[start : start + 1], data[start + 1 : line_end], line_end + 2
    if marker in LINE_MARKERS:
        return _decode_line(marker, text), position
    size = int(text)
    if size < 0:
        return None, position
    if marker in STRING_MARKERS:
        return _decode_string(marker, data[position : position + size]), position + size + 2
    items = []
    for _ in range(2 * size if marker == b"%" else size):
        item, position = _decode_at(data, position)
        items.append(item)
    if marker == b"%":
        return dict(zip(items[::2], items[1::2], strict=True)), position
    return {b"*": list, b"~": Set, b">": Push}[marker](items), position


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
