"""httpx's transport: httpcore2's pool over our own connections.

Measured against the stock pool and aiohttp, this takes the least CPU from a cold start and no more
when warm. The pool never sends a request twice: it drops a stale connection before it writes.
"""

import os
import ssl
import sys
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from functools import cache, partial
from urllib.request import getproxies

import httpcore2
import httpx

from protocol.url_policy import Address, DomainPolicy, Target, normal_host
from workers.net import dns
from workers.net.guard import check_for_proxy, checked_addresses
from workers.net.proxies import Proxy, proxy_for
from workers.net.stream import Backend

# Under the minute after which load balancers and NAT forget an idle connection.
_KEEP_ALIVE_S = 25.0
_MAX_IDLE_CONNECTIONS = 128


class Transport(httpx.AsyncBaseTransport):
    """A request whose `policy` extension is set is for a caller's URL, and is guarded.

    Its `sent` extension is set once any of it is written.
    """

    def __init__(self) -> None:
        self._proxy_settings = getproxies()
        # A pool for each policy, so that a connection is reused only under the one it passed.
        self._pools: dict[
            tuple[str, Proxy | None, DomainPolicy | None], httpcore2.AsyncConnectionPool
        ] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        policy: DomainPolicy | None = request.extensions.get("policy")
        proxy = None
        if self._proxy_settings:
            target = target_of(url)
            proxy = proxy_for(url.scheme, target, self._proxy_settings)
            if proxy and policy:
                await check_for_proxy(target, policy)
        route = (url.scheme, proxy, policy)
        if route not in self._pools:
            self._pools[route] = _new_pool(*route)
        place = httpcore2.URL(
            scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
        )
        response = await self._pools[route].handle_async_request(
            httpcore2.Request(
                request.method, place, headers=request.headers.raw, content=_sending(request)
            )
        )
        return httpx.Response(response.status, headers=response.headers, stream=_Body(response))

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


async def _sending(request: httpx.Request) -> AsyncIterator[bytes]:
    """The pool asks for the body just after it writes the headers, past any proxy's handshake."""
    request.extensions["sent"] = True
    if content := await request.aread():
        yield content


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._response.stream, AsyncIterable)
        return aiter(self._response.stream)

    async def aclose(self) -> None:
        await self._response.aclose()


def target_of(url: httpx.URL) -> Target:
    port = url.port or (443 if url.scheme == "https" else 80)
    return Target(normal_host(url.raw_host.decode()), port)


def _new_pool(
    scheme: str, proxy: Proxy | None, policy: DomainPolicy | None
) -> httpcore2.AsyncConnectionPool:
    find = partial(checked_addresses, policy=policy) if policy and not proxy else _any_address
    return httpcore2.AsyncConnectionPool(
        ssl_context=_trust() if scheme == "https" else None,
        proxy=_for_pool(proxy) if proxy else None,
        max_connections=None,  # The kernel bounds the calls in flight.
        max_keepalive_connections=_MAX_IDLE_CONNECTIONS,
        keepalive_expiry=_KEEP_ALIVE_S,
        network_backend=Backend(find),
    )


async def _any_address(target: Target) -> list[Address]:
    return await dns.resolve(target.host)


def _for_pool(proxy: Proxy) -> httpcore2.Proxy:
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
    context: ssl.SSLContext
    if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
        # truststore would do the same, but read the file again for every connection.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        return context
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if extra := os.environ.get("SSL_CERT_FILE"):
        with suppress(OSError):  # The error for an untrusted site names the setting.
            context.load_verify_locations(extra)
    return context
