"""The far side of a tab's connection: the site itself, or the operator's proxy."""

import asyncio
import re
import ssl
from base64 import b64encode
from collections.abc import Mapping

from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio.v2 import Proxy as ProxyClient

from protocol.errors import Cause, ErrorKind, Failure, is_shortage, out_of_resources
from protocol.url_policy import DomainPolicy, Target
from workers.net.guard import check_for_proxy, checked_addresses
from workers.net.os_errors import describe
from workers.net.proxies import Proxy, proxy_for
from workers.net.stream import CONNECT_TIMEOUT_S, dial

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_TLS_HANDSHAKE = b"\x16"
_KEPT_ALIVE = re.compile(rb"([A-Z]+) (/\S* HTTP/1\.1\r\n(?:.+\r\n)*?)Connection: keep-alive\r\n")


async def connect(
    target: Target, policy: DomainPolicy, opening: bytes, proxy_settings: Mapping[str, str]
) -> Streams:
    """Check `target`, connect to it and send it the tab's `opening` bytes. Raises Failure."""
    scheme = "https" if opening.startswith(_TLS_HANDSHAKE) else "http"
    proxy = proxy_for(scheme, target, proxy_settings)
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT_S):
            if proxy:
                await check_for_proxy(target, policy)
                return await _through(proxy, target, opening)
            addresses = await checked_addresses(target, policy)
            reader, writer = await asyncio.open_connection(sock=await dial(addresses, target.port))
            writer.write(opening)
            return reader, writer
    except TimeoutError:
        kind, reason = ErrorKind.TRANSIENT, "timed out"
    except OSError as error:
        if is_shortage(error):
            raise out_of_resources() from None
        kind, reason = ErrorKind.TRANSIENT, describe(error)
    except ProxyError as refusal:
        kind, reason = ErrorKind.PERMANENT, f"the proxy refused ({str(refusal)[:80]})"
    route = f"{target} through the proxy {proxy.place}" if proxy else target
    raise Failure(kind, f"cannot connect to {route}: {reason}", Cause.TARGET)


async def _through(proxy: Proxy, target: Target, opening: bytes) -> Streams:
    tls = ssl.create_default_context() if proxy.scheme == "https" else None
    if proxy.scheme != "socks5" and (request := _KEPT_ALIVE.match(opening)):
        # Most proxies tunnel only to port 443, so plain HTTP is asked for by its whole URL.
        # We rewrite one request only, and so the connection must end with it.
        start = b"%b http://%b%b" % (request[1], str(target).encode(), request[2])
        closing = _authorization(proxy) + b"Connection: close\r\n"
        opening = start + closing + opening[request.end() :]
        reader, writer = await asyncio.open_connection(proxy.place.host, proxy.place.port, ssl=tls)
    else:
        kind = ProxyType.SOCKS5 if proxy.scheme == "socks5" else ProxyType.HTTP
        user, password = proxy.credentials or (None, None)
        client = ProxyClient(
            kind, proxy.place.host, proxy.place.port, user, password, rdns=True, proxy_ssl=tls
        )
        tunnel = await client.connect(target.host, target.port)
        reader, writer = tunnel.reader, tunnel.writer
    writer.write(opening)
    return reader, writer


def _authorization(proxy: Proxy) -> bytes:
    if not proxy.credentials:
        return b""
    return b"Proxy-Authorization: Basic %b\r\n" % b64encode(":".join(proxy.credentials).encode())
