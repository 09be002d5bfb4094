"""Which proxy, if any, the user's settings name for a target."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_network
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, getproxies_environment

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


def proxy_settings() -> dict[str, str]:
    """The environment's proxies, or else the system's with its `bypass` list."""
    if settings := getproxies_environment():
        return settings
    settings = getproxies()
    return settings | {"bypass": _system_bypass_list()} if settings else settings


def _system_bypass_list() -> str:
    """As Windows writes it. urllib's own check may look the name up, which blocks and leaks it."""
    entries: list[str] = []
    if sys.platform == "win32":
        import winreg

        path = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
            entries = [str(winreg.QueryValueEx(key, "ProxyOverride")[0])]
    elif sys.platform == "darwin":
        from _scproxy import _get_proxy_settings

        system = _get_proxy_settings()
        entries = [entry for entry in system.get("exceptions", ()) if entry]
        if system.get("exclude_simple"):
            entries.append("<local>")
    return ";".join(entries)


def proxy_for(
    scheme: str, target: Target, settings: Mapping[str, str] | None = None
) -> Proxy | None:
    """`settings` is as `proxy_settings` gives it. Raises Failure for a bad setting."""
    settings = proxy_settings() if settings is None else settings
    name = scheme if settings.get(scheme) else "all"
    # A proxy's loopback is not ours.
    if not settings.get(name) or is_loopback(target.host) or target.host.endswith(".localhost"):
        return None
    if any(_bypasses(entry, target) for entry in re.split(r"[,\s]+", settings.get("no", ""))):
        return None
    system_entries = re.split(r"[;,\s]+", settings.get("bypass", "").lower())
    if any(_system_bypasses(entry, scheme, target) for entry in system_entries):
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


def _system_bypasses(entry: str, scheme: str, target: Target) -> bool:
    """One entry of the system's list: `<local>`, a network, or `[scheme://]pattern[:port]`."""
    address = as_address(target.host)
    if entry == "<local>":
        return address is None and "." not in target.host
    entry = entry.removeprefix(f"{scheme}://").removesuffix("/")
    with suppress(ValueError):
        start, slash, bits = entry.partition("/")
        if slash and ":" not in start:  # macOS writes 169.254/16.
            start += ".0" * (3 - start.count("."))
        network = ip_network(start + slash + bits, strict=False)
        return address is not None and address in network
    pattern = entry.removesuffix(f":{target.port}").strip("[]")
    if address is None and re.fullmatch(r"\d[\d.*]*", pattern):  # 10.* is not for 10.example.com.
        return False
    return fnmatchcase(target.host, f"*{pattern}" if pattern.startswith(".") else pattern)
