"""The far side of a tab's connection: the site itself, or the operator's proxy."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Mapping

from socksio import SOCKSError, socks5

from protocol.errors import Cause, ErrorKind, Failure
from protocol.url_policy import DomainPolicy, Target
from workers.net.guard import check_for_proxy, checked_addresses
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
    except ConnectionRefusedError:
        kind, reason = ErrorKind.TRANSIENT, "connection refused"
    except (OSError, EOFError):
        kind, reason = ErrorKind.TRANSIENT, "the connection failed"
    except (SOCKSError, asyncio.LimitOverrunError):
        kind, reason = ErrorKind.PERMANENT, "the proxy's answer cannot be read"
    except _Refused as refusal:
        kind, reason = ErrorKind.PERMANENT, f"the proxy refused ({refusal})"
    route = f"{target} through the proxy {proxy.place}" if proxy else target
    raise Failure(kind, f"cannot connect to {route}: {reason}", Cause.TARGET)


class _Refused(Exception):
    pass


async def _through(proxy: Proxy, target: Target, opening: bytes) -> Streams:
    reader, writer = await asyncio.open_connection(
        proxy.place.host, proxy.place.port, ssl=proxy.scheme == "https" or None
    )
    try:
        if proxy.scheme == "socks5":
            await _ask_socks(proxy, target, reader, writer)
        elif request := _KEPT_ALIVE.match(opening):
            # Most proxies tunnel only to port 443, so plain HTTP is asked for by its whole URL.
            # We rewrite one request only, and so the connection must end with it.
            start = b"%b http://%b%b" % (request[1], str(target).encode(), request[2])
            closing = _authorization(proxy) + b"Connection: close\r\n"
            opening = start + closing + opening[request.end() :]
        else:
            await _ask_http(proxy, target, reader, writer)
    except BaseException:
        writer.transport.abort()
        raise
    writer.write(opening)
    return reader, writer


def _authorization(proxy: Proxy) -> bytes:
    if not proxy.credentials:
        return b""
    return b"Proxy-Authorization: Basic %b\r\n" % b64encode(":".join(proxy.credentials).encode())


async def _ask_http(
    proxy: Proxy, target: Target, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    place = str(target).encode()
    writer.write(
        b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (place, place, _authorization(proxy))
    )
    status = (await reader.readuntil(b"\r\n\r\n"))[9:12]
    if not status.startswith(b"2"):
        raise _Refused(f"HTTP {status.decode(errors='replace')}")


async def _ask_socks(
    proxy: Proxy, target: Target, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    connection = socks5.SOCKS5Connection()

    async def ask(request: object, reply_bytes: int) -> object:
        connection.send(request)
        writer.write(connection.data_to_send())
        return connection.receive_data(await reader.read(reply_bytes))

    methods = socks5.SOCKS5AuthMethod
    method = methods.USERNAME_PASSWORD if proxy.credentials else methods.NO_AUTH_REQUIRED
    if await ask(socks5.SOCKS5AuthMethodsRequest([method]), 2) != socks5.SOCKS5AuthReply(method):
        raise _Refused("it wants another way of signing in")
    if proxy.credentials:
        login = socks5.SOCKS5UsernamePasswordRequest(*map(str.encode, proxy.credentials))
        if await ask(login, 2) != socks5.SOCKS5UsernamePasswordReply(success=True):
            raise _Refused("wrong user name or password")
    command = socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, target[:2])
    reply = await ask(command, 512)
    if getattr(reply, "reply_code", None) != socks5.SOCKS5ReplyCode.SUCCEEDED:
        raise _Refused("it would not connect")
