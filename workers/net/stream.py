"""The streams under httpcore2's connections, straight on asyncio.

Its stock backend resolves names itself, out of the guard's sight, and its layers cost a
quarter of the CPU of a request.
"""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self, cast

import aiohappyeyeballs
import httpcore2

from protocol.url_policy import Address, Target, normal_host

CONNECT_TIMEOUT_S = 8.0

_NEXT_ADDRESS_AFTER_S = 0.25
_READ_AHEAD_BYTES = 512 * 1024


async def dial(addresses: Sequence[Address], port: int) -> socket.socket:
    """Connect to the first of `addresses` that answers. Raises OSError."""
    candidates: list[aiohappyeyeballs.AddrInfoType] = [
        (socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port))
        if address.version == 4
        else (
            socket.AF_INET6,
            socket.SOCK_STREAM,
            socket.IPPROTO_TCP,
            "",
            (str(address), port, 0, 0),
        )
        for address in addresses
    ]
    return await aiohappyeyeballs.start_connection(
        candidates, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER_S
    )


class Backend(httpcore2.AsyncNetworkBackend):
    """Opens one stream, to the addresses that `find` gives for a target, and no others."""

    def __init__(self, find: Callable[[Target], Awaitable[list[Address]]]) -> None:
        self._find = find
        self._stream: Stream | None = None

    async def connect_tcp(self, host: str, port: int, *unused: Any, **options: Any) -> "Stream":
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                connected = await dial(await self._find(Target(normal_host(host), port)), port)
            _, self._stream = await loop.create_connection(Stream, sock=connected)
        except OSError as error:
            raise httpcore2.ConnectError(error) from None
        return self._stream

    async def aclose(self) -> None:
        if self._stream:
            await self._stream.aclose()


class Stream(asyncio.Protocol, httpcore2.AsyncNetworkStream):
    _transport: asyncio.Transport

    def __init__(self) -> None:
        self._unread = bytearray()
        self._changed = asyncio.Event()
        self._ended = False
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        self._changed.set()
        if len(self._unread) > _READ_AHEAD_BYTES:
            self._transport.pause_reading()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._ended:
            self._ended, self._error = True, error
            self._changed.set()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        while not self._unread and not self._ended:
            self._changed.clear()
            self._transport.resume_reading()
            await self._changed.wait()
        if self._error and not self._unread:
            raise httpcore2.ReadError(self._error)
        data = bytes(self._unread[:max_bytes])
        del self._unread[:max_bytes]
        return data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if not self._transport.is_closing():  # If it is, the read that follows says so.
            self._transport.write(buffer)

    async def aclose(self) -> None:
        self._transport.abort()  # Closing politely would wait for the other side.

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> Self:
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                secured = await asyncio.get_running_loop().start_tls(
                    self._transport, self, ssl_context, server_hostname=server_hostname
                )
            if secured is None or self._unread:  # Bytes from before the handshake prove nothing.
                raise ConnectionAbortedError
        except OSError as error:
            self._transport.abort()
            raise httpcore2.ConnectError(error) from None
        self._transport = secured
        return self

    def get_extra_info(self, info: str) -> Any:
        if info == "is_readable":  # Asked of an idle connection before reuse: is it stale?
            return self._ended or bool(self._unread)
        return None
