"""Reading a response's body within a limit.

httpx inflates each chunk whole, and 64 kB of gzip can hold 64 MB.
"""

import zlib
from collections.abc import Callable

import httpx

Screen = Callable[[httpx.Response, bytes], None]

_SCREENED_BYTES = 4096
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_GZIP_START = b"\x1f"
_NEVER_ASKED_FOR = frozenset({"br", "zstd", "compress"})


class Unreadable(Exception):
    """The body is too large or cannot be decoded; asking again will not help."""


async def read_body(response: httpx.Response, max_bytes: int, screen: Screen | None) -> bytes:
    """`screen` is shown the start of a longer body, and raises to stop the download."""
    too_large = f"the response is over the size limit of {max_bytes:,} bytes"
    if int(response.headers.get("content-length", 0)) > max_bytes:
        raise Unreadable(too_large)
    inflater = _inflater_for(response.headers.get("content-encoding", ""))
    parts: list[bytes] = []
    size = 0
    async for chunk in response.aiter_raw():
        parts.append(inflater.feed(chunk, max_bytes - size + 1) if inflater else chunk)
        size += len(parts[-1])
        if max(size, response.num_bytes_downloaded) > max_bytes:
            raise Unreadable(too_large)
        if screen and size >= _SCREENED_BYTES:
            screen(response, b"".join(parts)[:_SCREENED_BYTES])
            screen = None
    if inflater and response.num_bytes_downloaded and not inflater.is_complete:
        raise Unreadable("the compressed response was cut short")
    return b"".join(parts)


class _Inflater:
    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP_OR_ZLIB)

    @property
    def is_complete(self) -> bool:
        return self._member.eof

    def feed(self, data: bytes, room: int) -> bytes:
        """What `data` holds, cut at `room` bytes."""
        parts = []
        while data and room:
            if self._member.eof:
                if not data.startswith(_GZIP_START):
                    break  # Some servers pad the end, and browsers let them.
                self._member = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                parts.append(self._member.decompress(data, room))
            except zlib.error:
                raise Unreadable("the compressed response is corrupt") from None
            room -= len(parts[-1])
            data = self._member.unused_data
        return b"".join(parts)


def _inflater_for(content_encoding: str) -> _Inflater | None:
    coding = content_encoding.lower()
    if coding in ("gzip", "x-gzip", "deflate"):
        return _Inflater()
    if coding in _NEVER_ASKED_FOR or "," in coding:
        raise Unreadable(f"the response is in an encoding that was not asked for: {coding[:40]}")
    return None  # Servers also say "none" or "utf-8" here, and mean nothing by it.
