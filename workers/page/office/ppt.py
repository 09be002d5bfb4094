"""Gives each slide of a binary PowerPoint file (MS-PPT) a first title."""

import struct
from collections.abc import Iterator

from workers.page.office.compound import packed, read_stream

_SLIDE_LIST, _SLIDE_START, _TEXT_HEADER, _TEXT = 0x0FF0, 0x03F3, 0x0F9F, 0x0FA0
_CONTAINER, _DOCUMENT = 0x000F, 0x03E8
_SLIDES = 0x000F  # the instance of the list that holds slides, not masters or notes
_ENCRYPTED = b"\xdf\xc4\xd1\xf3"


def with_titles(body: bytes, title: str) -> bytes:
    """Appends a changed copy of the document record, as PowerPoint's own fast save does."""
    user, stream = read_stream(body, "Current User"), read_stream(body, "PowerPoint Document")
    if user[12:16] == _ENCRYPTED or not (pointer := _document_pointer(stream, user)):
        return body
    added = record(0, _TEXT_HEADER, bytes(4)) + record(0, _TEXT, title.encode("utf-16-le"))
    start = _number(stream, pointer) + 8
    document = stream[start : start + _number(stream, start - 4)]
    children = []
    for options, kind, content in _records(document):
        if (options, kind) == (_SLIDES, _SLIDE_LIST):
            content = b"".join(
                record(*child) + (added if child[1] == _SLIDE_START else b"")
                for child in _records(content)
            )
        children.append(record(options, kind, content))
    changed = stream[:pointer] + struct.pack("<I", len(stream)) + stream[pointer + 4 :]
    changed += record(_CONTAINER, _DOCUMENT, b"".join(children))
    return packed({"Current User": user, "PowerPoint Document": changed})


def record(options: int, kind: int, content: bytes) -> bytes:
    return struct.pack("<HHI", options, kind, len(content)) + content


def _records(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 0
    while at + 8 <= len(data):
        options, kind, size = struct.unpack_from("<HHI", data, at)
        yield options, kind, data[at + 8 : at + 8 + size]
        at += 8 + size


def _document_pointer(stream: bytes, user: bytes) -> int | None:
    """Where the newest save that wrote the document record keeps that record's offset."""
    edit = _number(user, 16)
    wanted, steps_left = _number(stream, edit + 24), len(stream) // 4
    while edit and steps_left > 0:  # A damaged file's saves may form a loop.
        directory = _number(stream, edit + 20)
        at, end = directory + 8, directory + 8 + _number(stream, directory + 4)
        while at < end:
            count, first = divmod(_number(stream, at), 1 << 20)
            if first <= wanted < first + count:
                return at + 4 * (1 + wanted - first)
            at, steps_left = at + 4 * (1 + count), steps_left - 1
        edit, steps_left = _number(stream, edit + 16), steps_left - 1
    return None


def _number(data: bytes, at: int) -> int:
    return int(struct.unpack_from("<I", data, at)[0])
