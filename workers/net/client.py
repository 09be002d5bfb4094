"""The HTTP client of every worker, and the one place where network errors become Failures."""

import errno
import os
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpcore2
import httpx
from socksio import SOCKSError

from protocol.errors import Cause, ErrorKind, Failure, is_shortage, out_of_resources
from protocol.launch import Settings
from protocol.url_policy import DomainPolicy, is_no_such_name
from workers.net.body import Screen, Unreadable, read_body
from workers.net.identity import user_agent
from workers.net.os_errors import describe, errno_of
from workers.net.proxies import proxy_for
from workers.net.transport import Transport, target_of

MAX_BODY_BYTES = 20 * 1024 * 1024
USER_AGENT = user_agent(Settings.from_environment(os.environ).contact)

_DEFAULT_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip"}
_BROKEN = (httpcore2.NetworkError, httpcore2.RemoteProtocolError, httpcore2.ProxyError, SOCKSError)
_NO_NETWORK = (errno.ENETUNREACH, errno.ENETDOWN, errno.EADDRNOTAVAIL, socket.EAI_AGAIN)


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        pass


class _StatelessClient(httpx.AsyncClient):
    """Calls share a client, so it must carry nothing from one to the next."""

    cookies = _NoCookies()  # type: ignore[override]


@asynccontextmanager
async def open_client() -> AsyncIterator[httpx.AsyncClient]:
    """A client with no time-outs of its own: the runtime bounds each request's total time."""
    async with _StatelessClient(
        transport=Transport(), headers=_DEFAULT_HEADERS, timeout=None, trust_env=False
    ) as client:
        yield client


async def fetch(
    client: httpx.AsyncClient,
    request: httpx.Request,
    *,
    max_bytes: int = MAX_BODY_BYTES,
    policy: DomainPolicy | None = None,
    screen: Screen | None = None,
) -> httpx.Response:
    """Send `request` once and read the answer, whatever its status. Raises Failure.

    With a `policy`, the URL is a caller's: only an address that passes is dialled, and what goes
    wrong is the target's fault.
    """
    for name, value in _DEFAULT_HEADERS.items():
        request.headers.setdefault(name, value)
    request.extensions.update(policy=policy, sent=False)
    cause = Cause.TARGET if policy else Cause.PROVIDER
    # No message quotes a library's own: those quote headers and URLs, and so keys.
    try:
        response = await client.send(request, stream=True)
        try:
            content = await read_body(response, max_bytes, screen)
        finally:
            await response.aclose()
    except _BROKEN as error:
        if request.extensions["sent"]:
            message = f"{_route(request.url)} did not send a whole HTTP response"
            raise Failure(ErrorKind.TRANSIENT, message, cause, cost_uncertain=True) from None
        underlying = error.args[0] if isinstance(error, httpcore2.ConnectError) else None
        if is_shortage(underlying):
            raise out_of_resources() from None
        if not policy and isinstance(underlying, OSError):
            cause = _cause_of(underlying)
        kind, reason = _why_not_connected(error)
        raise Failure(kind, f"cannot connect to {_route(request.url)}: {reason}", cause) from None
    except httpcore2.LocalProtocolError:
        message = (
            "the request cannot be sent: a header, perhaps the key, holds an invalid character"
        )
        raise Failure(ErrorKind.PERMANENT, message, cause) from None
    except httpcore2.UnsupportedProtocol:
        message = "the provider's URL must start with http:// or https://"
        raise Failure(ErrorKind.PERMANENT, message, cause) from None
    except (httpx.RemoteProtocolError, httpx.InvalidURL, UnicodeError):
        message = f"{_route(request.url)} redirected to an invalid URL"
        raise Failure(ErrorKind.PERMANENT, message, cause) from None
    except Unreadable as error:
        raise Failure(ErrorKind.PERMANENT, str(error), cause, cost_uncertain=True) from None
    response.headers.pop("content-encoding", None)  # httpx would decode the content again.
    return httpx.Response(
        response.status_code, headers=response.headers, content=content, request=request
    )


def _cause_of(error: OSError) -> Cause:
    if isinstance(error, ssl.SSLError):  # Something answered.
        return Cause.PROVIDER
    return Cause.OFFLINE if errno_of(error) in _NO_NETWORK else Cause.UNREACHABLE


def _why_not_connected(error: Exception) -> tuple[ErrorKind, str]:
    if isinstance(error, httpcore2.ProxyError):
        return ErrorKind.PERMANENT, f"the proxy refused ({str(error)[:80]})"
    if not isinstance(error, httpcore2.ConnectError):
        return ErrorKind.TRANSIENT, "the proxy's answer was not understood"
    match reason := error.args[0]:
        case ssl.SSLCertVerificationError():
            return ErrorKind.PERMANENT, (
                f"its certificate is not trusted ({getattr(reason, 'verify_message', reason)}). "
                "If your network has its own certificate authority, add it to the system's store "
                "or set SSL_CERT_FILE to its PEM file"
            )
        case ssl.SSLError():
            return ErrorKind.PERMANENT, f"the TLS handshake failed ({reason.reason})"
        case socket.gaierror() if is_no_such_name(reason):
            return ErrorKind.PERMANENT, "the name does not exist in DNS"
        case socket.gaierror():
            return ErrorKind.TRANSIENT, "DNS did not answer"
        case TimeoutError():
            return ErrorKind.TRANSIENT, "timed out"
        case OSError():
            return ErrorKind.TRANSIENT, describe(reason)
    return ErrorKind.PERMANENT, "that is not a host name"


def _route(url: httpx.URL) -> str:
    try:
        target = target_of(url)
    except ValueError:
        return "the provider's URL"
    proxy = proxy_for(url.scheme, target)
    return f"{target} through the proxy {proxy.place}" if proxy else str(target)
