"""Which proxy, if any, the user's settings name for a target."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from protocol.errors import ErrorKind, Failure
from protocol.url_policy import (
    Target,
    as_address,
    is_loopback,
    matches,
    normal_host,
    parse_exception,
)

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080}
_SPELLINGS = {"socks": "socks5", "socks5h": "socks5"}  # Names are always left to the proxy.


class Proxy(NamedTuple):
    scheme: str  # http, https or socks5
    place: Target
    credentials: tuple[str, str] | None = None

    def __repr__(self) -> str:
        return f"{self.scheme}://{self.place}"


def proxy_for(
    scheme: str, target: Target, settings: Mapping[str, str] | None = None
) -> Proxy | None:
    """`settings` is as `urllib.request.getproxies` gives it. Raises Failure for a bad setting."""
    settings = getproxies() if settings is None else settings
    name = scheme if settings.get(scheme) else "all"
    # A proxy's loopback is not ours.
    if not settings.get(name) or is_loopback(target.host) or target.host.endswith(".localhost"):
        return None
    if any(_bypasses(entry, target) for entry in re.split(r"[,\s]+", settings.get("no", ""))):
        return None
    try:
        return _parse(settings[name].strip())
    except (ValueError, KeyError):
        # Going direct instead would leak what the user meant to send through the proxy.
        message = f"{name.upper()}_PROXY is not an http://, https:// or socks5:// address"
        raise Failure(ErrorKind.PERMANENT, message) from None


def _parse(url: str) -> Proxy:
    parts = urlsplit(url if "://" in url else f"http://{url}")
    scheme = _SPELLINGS.get(parts.scheme, parts.scheme)
    default_port = _DEFAULT_PORTS[scheme]
    place = Target(normal_host(parts.hostname or ""), parts.port or default_port)
    if not parts.username:
        return Proxy(scheme, place)
    return Proxy(scheme, place, (unquote(parts.username), unquote(parts.password or "")))


def _bypasses(entry: str, target: Target) -> bool:
    """One entry of NO_PROXY: `*`, a domain with its subdomains, an address or a CIDR."""
    with suppress(ValueError):
        place, port = parse_exception(entry.lstrip("*."))
        if port not in (None, target.port):
            return False
        if isinstance(place, str):
            return matches(target.host, [place])
        address = as_address(target.host)
        return address is not None and address in place
    return entry == "*"
