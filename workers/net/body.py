"""Reading a response's body within a limit.

httpx inflates each chunk whole, and 64 kB of gzip can hold 64 MB.
"""

import asyncio
import re
import sys
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, Protocol

import brotli
import httpx

# Takes a response, the start of its body, and the size limit once the body has passed it.
Screen = Callable[[httpx.Response, bytes, int | None], None]

_SCREENED_BYTES = 4096
_SLICE_BYTES = 64 * 1024
_START_WAIT_S = 1
_MAX_CODINGS = 2
_GZIP_START = b"\x1f"
_ZSTD_START = b"\x28"
_CONTENT_RANGE = re.compile(r"\s*bytes[ =]0-(\d{1,18})/(\d{1,18})\s*", re.I)


class Unreadable(Exception):
    """The body is too large or cannot be decoded; asking again will not help."""


class _TooLarge(Unreadable):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"the response is over the size limit of {max_bytes:,} bytes")


async def read_body(response: httpx.Response, max_bytes: int, screen: Screen | None) -> bytes:
    """`screen` is shown the start of a longer body, and raises to stop the download."""
    chunks = response.aiter_raw()
    for decoder in _decoders(response.headers.get("content-encoding", "")):
        chunks = _decoded(chunks, decoder, max_bytes)
    parts: list[bytes] = []
    size = 0
    try:
        if int(response.headers.get("content-length", 0)) > max_bytes:
            if screen:
                with suppress(Unreadable, TimeoutError):
                    async with asyncio.timeout(_START_WAIT_S):
                        parts.append(await anext(chunks, b""))
            raise _TooLarge(max_bytes)
        async for chunk in chunks:
            parts.append(chunk)
            size += len(chunk)
            if size > max_bytes:
                raise _TooLarge(max_bytes)
            if screen and size - len(chunk) < _SCREENED_BYTES <= size:
                screen(response, b"".join(parts)[:_SCREENED_BYTES], None)
    except _TooLarge:
        if screen and parts:
            screen(response, b"".join(parts)[:_SCREENED_BYTES], max_bytes)
        raise
    return b"".join(parts)


def partial_content_warnings(status: int, content_range: str | None) -> list[str]:
    """We never ask for a range, but some caches answer with one."""
    sent = _CONTENT_RANGE.fullmatch(content_range or "")
    if status != 206 or (sent and int(sent[1]) + 1 == int(sent[2])):
        return []
    return ["the site sent only part of the page (HTTP 206), so some content is missing"]


class _Decoder(Protocol):
    error: type[Exception]

    @property
    def is_complete(self) -> bool: ...

    def feed(self, data: bytes, room: int) -> bytes:
        """What `data` holds. It may stop once it has `room` bytes."""


async def _decoded(
    chunks: AsyncIterator[bytes], decoder: _Decoder, max_bytes: int
) -> AsyncIterator[bytes]:
    size_in = size_out = 0
    async for chunk in chunks:
        try:
            data = decoder.feed(chunk, max_bytes - size_out + 1)
        except decoder.error:
            raise Unreadable("the compressed response is corrupt") from None
        size_in += len(chunk)
        size_out += len(data)
        if max(size_in, size_out) > max_bytes:
            raise _TooLarge(max_bytes)
        for start in range(0, len(data), _SLICE_BYTES):
            if start:
                await asyncio.sleep(0)  # The next decoder must not hold up the heartbeat.
            yield data[start : start + _SLICE_BYTES]
    if size_in and not decoder.is_complete:
        raise Unreadable("the compressed response was cut short")


class _Members:
    """A format whose body may be several compressed streams, one after another."""

    def __init__(self, begin: Callable[[bytes], Any], start: bytes, error: type[Exception]) -> None:
        self.error = error
        self._begin, self._start = begin, start
        self._member: Any = None

    @property
    def is_complete(self) -> bool:
        return bool(self._member.eof)

    def feed(self, data: bytes, room: int) -> bytes:
        parts = []
        while data and room:
            if self._member is None or (self._member.eof and data.startswith(self._start)):
                self._member = self._begin(data)
            elif self._member.eof:
                break  # Some servers pad the end, and browsers let them.
            parts.append(self._member.decompress(data, room))
            room -= len(parts[-1])
            data = self._member.unused_data
        return b"".join(parts)


def _zlib() -> _Decoder:
    def begin(data: bytes) -> Any:
        # "deflate" should have a zlib header, whose low bits are 8. Many servers leave it out.
        has_header = data.startswith(_GZIP_START) or data[0] & 0x0F == 8
        return zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)

    return _Members(begin, _GZIP_START, zlib.error)


def _zstd() -> _Decoder:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _Members(lambda _: zstd.ZstdDecompressor(), _ZSTD_START, zstd.ZstdError)


class _Brotli:
    error: type[Exception] = brotli.error

    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    @property
    def is_complete(self) -> bool:
        return bool(self._stream.is_finished())

    def feed(self, data: bytes, room: int) -> bytes:
        return bytes(self._stream.process(data, output_buffer_limit=room))


_DECODERS: dict[str, Callable[[], _Decoder]] = {
    "gzip": _zlib,
    "x-gzip": _zlib,
    "deflate": _zlib,
    "br": _Brotli,
    "zstd": _zstd,
}
_UNSUPPORTED = frozenset({"compress", "x-compress", "dcb", "dcz"})


def _decoders(content_encoding: str) -> list[_Decoder]:
    """In the order of decoding. Servers also say "none" or "utf-8" here, and mean nothing by it."""
    names = [name.strip() for name in content_encoding.lower().split(",")]
    known = [name for name in reversed(names) if name in _DECODERS]
    if len(known) > _MAX_CODINGS or not _UNSUPPORTED.isdisjoint(names):
        raise Unreadable(f"the response's encoding is not supported: {content_encoding[:40]}")
    return [_DECODERS[name]() for name in known]
