"""Which URLs and addresses a caller may reach. Pure: nothing here resolves or dials."""

import re
import socket
from collections.abc import Iterable, Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from protocol.errors import Cause, ErrorCode, ErrorKind, Failure

MAX_URL_CHARS = 8192
MAX_REDIRECTS = 10

Address = IPv4Address | IPv6Address

_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_NUMERIC_LABEL = re.compile(r"\d+|0x[0-9a-f]*")
_LOCAL_PATH = re.compile(
    r"file:|/(?!/)|(~\w*|\.\.?|\$\{?\w+\}?|%\w+%|[a-z]:)[/\\]|\\\\", re.IGNORECASE
)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{0,30})://", re.IGNORECASE)
_BRACKETED = re.compile(r"\[[0-9a-f.]*:[0-9a-f:.]*\](:\d*)?", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_PRIVATE_SUFFIXES = (
    *(".localhost", ".local", ".internal", ".home.arpa"),  # reserved for private use
    *(".lan", ".localdomain", ".corp", ".home", ".intranet"),  # customary, and never delegated
)
# Mapped, translated, NAT64 and the deprecated "compatible" form: the last 32 bits are dialled.
_EMBEDS_IPV4 = tuple(
    map(IPv6Network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96", "::/96"))
)
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Not public, although `is_global` says so on some of the Python releases that we support.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")))
_SOME_PRIVATE_ADDRESS = IPv4Address(0)
_NO_SUCH_NAME = (socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME))
_AZURE_HOST_AGENT = IPv4Address("168.63.129.16")  # a metadata service in a public range


class Target(NamedTuple):
    host: str  # lower-case ASCII with no trailing dot, or an address in canonical form
    port: int
    has_credentials: bool = False

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class DomainPolicy(Struct, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    allow_private: tuple[str, ...] = ()

    def permits(self, host: str) -> bool:
        return not matches(host, self.deny) and (not self.allow or matches(host, self.allow))

    def check_url(self, url: str) -> Target:
        """Refuse all that can be refused without DNS; `check_address` judges what is dialled."""
        target = parse_url(url)
        self.check_target(target)
        return target

    def check_target(self, target: Target) -> None:
        if not self.permits(target.host):
            rule = "in routing.domains.deny"
            if not matches(target.host, self.deny):
                rule = "not in routing.domains.allow"
            message = f"refused by domain policy: {target.host} is {rule}"
            raise _refusal(message, ErrorCode.DENIED_DOMAIN)
        if address := as_address(target.host):
            self.check_address(target, address)

    def dialable(self, target: Target, addresses: Sequence[Address]) -> list[Address]:
        """Those of a name's addresses that may be dialled. Refuses the target if there are none.

        `localhost` is 127.0.0.1 and ::1, and an exception for either is enough.
        """
        if allowed := [address for address in addresses if self._allows(target, address)]:
            return allowed
        raise _private_refusal(target)

    def check_delegated(self, target: Target, addresses: Sequence[Address]) -> None:
        """Judge a target that a proxy or an unguarded worker will dial, at any of its addresses.

        Some networks have DNS only at the proxy. With no addresses, the spelling is judged.
        """
        if not addresses and looks_private(target.host):
            addresses = [as_address(target.host) or _SOME_PRIVATE_ADDRESS]
        for address in addresses:
            self.check_address(target, address)

    def check_address(self, target: Target, address: Address) -> None:
        """Refuse to dial `address` for `target` unless it is public or an exception."""
        if not self._allows(target, address):
            raise _private_refusal(target)

    def is_exception(self, target: Target, address: Address) -> bool:
        """Whether `allow_private` covers it."""
        address = _unwrapped(address)
        return any(parse_exception(entry).covers(target, address) for entry in self.allow_private)

    def _allows(self, target: Target, address: Address) -> bool:
        return is_public(address) or self.is_exception(target, address)


class PrivateException(NamedTuple):
    """One entry of `allow_private`."""

    host: str | IPv4Network | IPv6Network
    port: int | None = None

    def covers(self, target: Target, address: Address) -> bool:
        if self.port not in (None, target.port):
            return False
        if isinstance(self.host, str):
            return target.host == self.host or (
                self.host.startswith("*.") and matches(target.host, [self.host])
            )
        return address in self.host


@lru_cache(maxsize=1024)
def parse_exception(entry: str) -> PrivateException:
    """Read a host, host:port or CIDR. Raises ValueError."""
    if "/" in entry:
        return PrivateException(ip_network(entry, strict=False))
    host, port = entry, None
    if with_port := re.fullmatch(r"(\[.+\]|[^:]+):(\d{1,5})", entry):
        host, port = with_port[1], int(with_port[2])
        if not 0 < port < 65536:
            raise ValueError(f"{port} is not a port")
    host = normal_pattern(host)
    address = as_address(host)
    return PrivateException(ip_network(_unwrapped(address)) if address else host, port)


def parse_url(url: str) -> Target:
    """Raises a fatal Failure unless `url` is http(s) and every parser would agree on its host."""
    if len(url) > MAX_URL_CHARS:
        raise _refusal(f"the URL has {len(url):,} characters; the limit is {MAX_URL_CHARS:,}")
    if _LOCAL_PATH.match(url):
        raise _refusal("that is a local path; Frugal reads only http and https URLs")
    if not url[:8].lower().startswith(("http://", "https://")):
        scheme = _SCHEME.match(url)
        instead = f", not {scheme[1].lower()}://" if scheme else ""
        raise _refusal(f"invalid URL: it must start with http:// or https://{instead}")
    if _CONTROL.search(url):
        raise _refusal("invalid URL: it holds a control character")
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        # The parser's own message may quote a password.
        raise _refusal("invalid URL: its host or port cannot be read") from None
    # Browsers end the host at a backslash and Python does not; Python finds a host in `a[::1]b`.
    authority = parts.netloc.rpartition("@")[2]
    has_stray_brackets = ("[" in authority or "]" in authority) and not _BRACKETED.fullmatch(
        authority
    )
    if "\\" in parts.netloc or has_stray_brackets or port == 0:
        raise _refusal("invalid URL: its host or port cannot be read")
    try:
        host = normal_host(parts.hostname or "")
    except ValueError as error:
        raise _refusal(f"invalid URL: {error}") from None
    return Target(host, port or (443 if parts.scheme == "https" else 80), "@" in parts.netloc)


def normal_host(host: str) -> str:
    """The one spelling of a host that rules are compared with. Raises ValueError."""
    invalid = ValueError(f"{host[:80]!r} is not a host name or address")
    if ":" in host:
        if "%" in host or not (address := as_address(host.strip("[]"))):
            raise invalid
        return str(_unwrapped(address) if address.version == 6 else address)
    if not host.isascii():
        import idna  # Slow to import, and most hosts are ASCII.

        try:
            host = idna.encode(host, uts46=True).decode()
        except UnicodeError:
            raise invalid from None
    host = host.lower().removesuffix(".")
    if not _NAME.fullmatch(host):
        raise invalid
    if _NUMERIC_LABEL.fullmatch(host.rpartition(".")[2]):
        try:
            return socket.inet_ntoa(socket.inet_aton(host))  # 0x7f.1 is 127.0.0.1
        except OSError:
            raise invalid from None
    return host


def normal_pattern(pattern: str) -> str:
    wildcard = "*." if pattern.startswith("*.") else ""
    return wildcard + normal_host(pattern.removeprefix(wildcard))


def matches(host: str, patterns: Iterable[str]) -> bool:
    """`a.com` covers itself and its subdomains; `*.a.com` only the subdomains."""
    return any(host == p or host.endswith("." + p.removeprefix("*.")) for p in patterns)


def as_address(host: str) -> Address | None:
    if ":" not in host and not host[-1:].isdigit():
        return None
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    special = address == _AZURE_HOST_AGENT or any(address in network for network in _SPECIAL)
    return address.is_global and not address.is_multicast and not special


def looks_private(host: str) -> bool:
    """Whether the spelling alone shows that a host is not on the public internet."""
    if address := as_address(host):
        return not is_public(address)
    return "." not in host or host.endswith(_PRIVATE_SUFFIXES)


def is_loopback(host: str) -> bool:
    address = as_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def is_no_such_name(error: OSError) -> bool:
    """Whether DNS answered that the name does not exist, as against not answering."""
    return isinstance(error, socket.gaierror) and error.errno in _NO_SUCH_NAME


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv4Address) or int(address) <= 1:  # :: and ::1 hold no IPv4 address
        return address
    if any(address in network for network in _EMBEDS_IPV4):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.sixtofour or address


def _refusal(message: str, code: ErrorCode = ErrorCode.INVALID_URL) -> Failure:
    return Failure(ErrorKind.FATAL, message, Cause.TARGET, code=code)


def _private_refusal(target: Target) -> Failure:
    verb = "is" if as_address(target.host) else "resolves to"
    return _refusal(
        f"refused by domain policy: {target.host} {verb} a private address. The operator can "
        f"add it to routing.domains.allow_private: frugal config allow {target}",
        ErrorCode.PRIVATE_ADDRESS,
    )
