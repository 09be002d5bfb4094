"""httpx's transport: httpcore2's connections, over our own streams.

Measured against httpx's stock transport and aiohttp, this takes the least CPU, cold and warm.
httpcore2's pool only makes the connections: its own queue visits them all, twice for each request.
Nothing here sends a request twice, since a stale connection is found out before it is written to.
"""

import os
import ssl
import sys
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Self

import anyio
import httpcore2
import httpx

from protocol.launch import Settings
from protocol.url_policy import Address, DomainPolicy, Target, normal_host
from workers.net import dns
from workers.net.guard import check_for_proxy, checked_addresses
from workers.net.proxies import Proxy, proxy_for, proxy_settings
from workers.net.stream import Backend

# Under the minute after which load balancers and NAT forget an idle connection.
_KEEP_ALIVE_S = 25.0
_MAX_IDLE_CONNECTIONS = 128

_Connection = httpcore2.AsyncConnectionInterface


class _ConnectionKey(NamedTuple):
    """Requests may share a connection only if all of this is equal."""

    scheme: str
    host: bytes
    port: int | None
    policy: DomainPolicy | None  # so that a connection does not outlive the policy it passed


class Transport(httpx.AsyncBaseTransport):
    """A request whose `policy` extension is set is for a caller's URL, and is guarded.

    With `prefer_ipv4`, a provider that has IPv4 addresses is dialled at those alone.
    Its `sent` extension is set once any of it is written.
    """

    def __init__(self) -> None:
        self._proxy_settings = proxy_settings()
        self._idle: list[tuple[_ConnectionKey, _Connection]] = []  # longest idle first

    async def __aenter__(self) -> Self:
        """Loads what the first request would wait for. A worker does this before its hello."""
        anyio.Lock()  # httpcore2's first lock imports anyio's backend, which takes 15 ms.
        if not Settings.from_environment(os.environ).base_url.startswith("http://"):
            _trust()
        return self

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if url.scheme not in ("http", "https"):
            raise httpcore2.UnsupportedProtocol
        route = _ConnectionKey(url.scheme, url.raw_host, url.port, request.extensions.get("policy"))
        place = httpcore2.URL(
            scheme=url.scheme, host=route.host, port=url.port, target=url.raw_path
        )
        outgoing = httpcore2.Request(
            request.method, place, headers=request.headers.raw, content=_sending(request)
        )
        while connection := self._take(route):
            # Not available means that the server had closed it, and nothing was written.
            with suppress(httpcore2.ConnectionNotAvailable):
                return await self._send(outgoing, route, connection)
        find = _ipv4_if_any if request.extensions.get("prefer_ipv4") else _any_address
        connection, backend = await self._create(url, place.origin, route.policy, find)
        try:
            return await self._send(outgoing, route, connection)
        except BaseException:
            await backend.aclose()  # httpcore2 leaves a failed SOCKS handshake open.
            raise

    async def _send(
        self, request: httpcore2.Request, route: _ConnectionKey, connection: _Connection
    ) -> httpx.Response:
        response = await connection.handle_async_request(request)
        body = _Body(response, partial(self._keep, route, connection))
        return httpx.Response(response.status, headers=response.headers, stream=body)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop()[1].aclose()

    def _take(self, route: _ConnectionKey) -> _Connection | None:
        for index in reversed(range(len(self._idle))):
            if self._idle[index][0] == route:
                return None if self._idle[index][1].has_expired() else self._idle.pop(index)[1]
        return None

    async def _keep(self, route: _ConnectionKey, connection: _Connection) -> None:
        idle = self._idle
        if connection.is_available():
            idle.append((route, connection))
        while idle and (len(idle) > _MAX_IDLE_CONNECTIONS or idle[0][1].has_expired()):
            await idle.pop(0)[1].aclose()

    async def _create(
        self,
        url: httpx.URL,
        origin: httpcore2.Origin,
        policy: DomainPolicy | None,
        find: Callable[[Target], Awaitable[list[Address]]],
    ) -> tuple[_Connection, Backend]:
        try:
            target = target_of(url)
        except ValueError as error:
            raise httpcore2.ConnectError(error) from None
        proxy = proxy_for(url.scheme, target, self._proxy_settings)
        if policy and proxy:
            await check_for_proxy(target, policy)
        elif policy:
            find = partial(checked_addresses, policy=policy)
        backend = Backend(find)
        pool = httpcore2.AsyncConnectionPool(
            ssl_context=_trust() if url.scheme == "https" else None,
            proxy=_as_httpcore(proxy) if proxy else None,
            keepalive_expiry=_KEEP_ALIVE_S,
            network_backend=backend,
        )
        return pool.create_connection(origin), backend


async def _sending(request: httpx.Request) -> AsyncIterator[bytes]:
    """The body is asked for just after the headers are written, past any proxy's handshake."""
    request.extensions["sent"] = True
    if content := await request.aread():
        yield content


class _Body(httpx.AsyncByteStream):
    def __init__(
        self, response: httpcore2.Response, release: Callable[[], Awaitable[None]]
    ) -> None:
        self._response = response
        self._release = release

    def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._response.stream, AsyncIterable)
        return aiter(self._response.stream)

    async def aclose(self) -> None:
        await self._response.aclose()
        await self._release()


def target_of(url: httpx.URL) -> Target:
    port = url.port or (443 if url.scheme == "https" else 80)
    return Target(normal_host(url.raw_host.decode()), port)


async def _any_address(target: Target) -> list[Address]:
    return await dns.resolve(target.host)


async def _ipv4_if_any(target: Target) -> list[Address]:
    addresses = await _any_address(target)
    return [address for address in addresses if address.version == 4] or addresses


def _as_httpcore(proxy: Proxy) -> httpcore2.Proxy:
    auth = None
    if proxy.credentials:
        auth = (proxy.credentials[0].encode(), proxy.credentials[1].encode())
    return httpcore2.Proxy(
        f"{proxy.scheme}://{proxy.place}",
        auth=auth,
        ssl_context=_trust() if proxy.scheme == "https" else None,
    )


@cache
def _trust() -> ssl.SSLContext:
    """The system's certificates, and those of SSL_CERT_FILE."""
    system_file = ssl.get_default_verify_paths().openssl_cafile
    own_file = os.environ.get("SSL_CERT_FILE")
    if sys.platform == "linux" and Path(system_file).is_file():
        # truststore would do the same, but read the files again for every connection.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        if own_file:  # OpenSSL has read it in place of the system's.
            context.load_verify_locations(system_file)
        return context
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if own_file:
        with suppress(OSError):  # The error for an untrusted site names the setting.
            context.load_verify_locations(own_file)
    return context
