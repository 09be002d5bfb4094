"""The OLE compound file that holds a DOC, XLS or PPT document."""

import struct
from collections.abc import Mapping
from io import BytesIO

import olefile

_SECTOR = 4096
_FREE, _END_OF_CHAIN, _FAT_SECTOR = -1, -2, -3


def read_stream(body: bytes, name: str) -> bytes:
    """Empty if there is no such stream."""
    with olefile.OleFileIO(BytesIO(body)) as file:
        if not file.exists(name):
            return b""
        if file.get_size(name) > len(body):  # Its sectors would have to form a loop.
            raise ValueError("a stream is larger than its file")
        return bytes(file.openstream(name).read())


def packed(streams: Mapping[str, bytes]) -> bytes:
    """A version 4 file (MS-CFB). olefile cannot write a stream of a new size."""
    names = sorted(streams, key=lambda name: (len(name), name.upper()))
    # Padded to whole sectors, no stream needs the separate store for small ones.
    contents = [_padded(streams[name], b"\0") for name in names]
    fat, directory = [_END_OF_CHAIN], _entry("Root Entry", 5, _FREE, 1, _END_OF_CHAIN, 0)
    for index, (name, content) in enumerate(zip(names, contents, strict=True), 1):
        sibling = index + 1 if index < len(names) else _FREE
        directory += _entry(name, 2, sibling, _FREE, len(fat), len(content))
        fat += [*range(len(fat) + 1, len(fat) + len(content) // _SECTOR), _END_OF_CHAIN]
    fat_sectors = range(len(fat), len(fat) + len(fat) // (_SECTOR // 4 - 1) + 1)
    fat += [_FAT_SECTOR] * len(fat_sectors)
    header = olefile.MAGIC + struct.pack("<16x5H6x", 0x3E, 4, 0xFFFE, 12, 6)
    header += _integers([1, len(fat_sectors), 0, 0, _SECTOR, _END_OF_CHAIN, 0, _END_OF_CHAIN, 0])
    header += _integers([*fat_sectors]).ljust(109 * 4, b"\xff")
    unused = struct.pack("<68x3i48x", _FREE, _FREE, _FREE)
    directory += unused * ((_SECTOR - len(directory)) // len(unused))
    return b"".join(
        [_padded(header, b"\0"), directory, *contents, _padded(_integers(fat), b"\xff")]
    )


def _entry(name: str, kind: int, sibling: int, child: int, start: int, size: int) -> bytes:
    fields = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, _FREE, sibling, child)
    return struct.pack("<64sHBB3i36xiQ", *fields, start, size)


def _integers(values: list[int]) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % _SECTOR if data else _SECTOR)
