"""A tab's only way to the network: a SOCKS5 proxy that resolves, checks and dials.

Playwright's routing cannot be the guard, since it misses redirects, prefetches and the requests of
workers. Chromium cannot authenticate to a SOCKS proxy, so each tab has a port of its own, and the
port stands for the call's policy.
"""

import asyncio
import struct
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address

from protocol.errors import Cause, ErrorKind, Failure
from protocol.url_policy import DomainPolicy, Target, as_address, normal_host
from workers.browser.upstream import Streams, connect

MAX_RECEIVED_BYTES = 100 * 1024 * 1024

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT = b"\x05\x01\x00"
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_ADDRESS_BYTES = {1: 4, 4: 16}  # by address type; the other type is a name
_CHUNK_BYTES = 256 * 1024


class GuardProxy:
    """Lets nothing through until it is given a `policy`."""

    def __init__(self, proxy_settings: Mapping[str, str]) -> None:
        self.policy: DomainPolicy | None = None
        self.failures: dict[Target, Failure] = {}  # Chromium learns only that a dial failed.
        self.exceptions: set[Target] = set()  # those dialled that `allow_private` covers
        self._proxy_settings = proxy_settings
        self._received_bytes = 0
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.Task[None]] = set()

    @property
    def is_over_limit(self) -> bool:
        return self._received_bytes > MAX_RECEIVED_BYTES

    async def start(self) -> dict[str, str]:
        """Listen, and return the `proxy` argument for Playwright."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]
        # Unless told otherwise, Chromium dials loopback and link-local addresses itself.
        return {"server": f"socks5://127.0.0.1:{port}", "bypass": "<-loopback>"}

    def disconnect(self) -> None:
        """Cut the tab off, but keep the port, which must not pass to another tab while it lives."""
        self.policy = None
        for connection in self._connections:
            connection.cancel()

    def close(self) -> None:
        self.disconnect()
        if self._server:
            self._server.close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            target = await _read_request(reader, writer)
            # Granted at once: the first bytes show which of the operator's proxies applies.
            writer.write(_GRANTED)
            opening = await reader.read(_CHUNK_BYTES)
            if not opening or not self.policy or self.is_over_limit:
                return
            try:
                site = await connect(target, self.policy, opening, self._proxy_settings)
            except Failure as failure:
                self.failures[target] = failure
                return
            self.failures.pop(target, None)
            self._note_exception(target, site[1].get_extra_info("peername"))
            await self._relay((reader, writer), site)

    def _note_exception(self, target: Target, peer: tuple[str, int] | None) -> None:
        # At another port is the operator's proxy, whose address says nothing about the site.
        dialled = peer[0] if peer and peer[1] == target.port else 0
        address = as_address(target.host) or ip_address(dialled)
        if self.policy and self.policy.is_exception(target, address):
            self.exceptions.add(target)

    async def _relay(self, tab: Streams, site: Streams) -> None:
        directions = [
            asyncio.create_task(self._copy(tab[0], site[1], counted=False)),
            asyncio.create_task(self._copy(site[0], tab[1], counted=True)),
        ]
        try:
            await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for direction in directions:
                direction.cancel()
            site[1].transport.abort()

    async def _copy(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, *, counted: bool
    ) -> None:
        with suppress(OSError):
            while (data := await source.read(_CHUNK_BYTES)) and not sink.is_closing():
                self._received_bytes += len(data) * counted
                if self.is_over_limit:
                    return
                sink.write(data)
                await sink.drain()


def too_much_data() -> Failure:
    message = f"the page exceeded the limit of {MAX_RECEIVED_BYTES >> 20} MiB of downloads"
    return Failure(ErrorKind.PERMANENT, message, Cause.TARGET)


async def _read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Target:
    """RFC 1928, without authentication and for CONNECT only. Raises ValueError."""
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    request = await reader.readexactly(4)
    if request[:3] != _CONNECT:
        raise ValueError("not a SOCKS5 CONNECT")
    if size := _ADDRESS_BYTES.get(request[3]):
        host = str(ip_address(await reader.readexactly(size)))
    else:
        host = (await reader.readexactly(*await reader.readexactly(1))).decode()
    return Target(normal_host(host), *struct.unpack("!H", await reader.readexactly(2)))
