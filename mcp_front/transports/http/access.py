"""Who is calling, and whether they may: Host, Origin, tokens and the rate limit. No I/O."""

import hmac
from collections.abc import Mapping
from hashlib import sha256
from urllib.parse import urlsplit

from kernel.config import Config, ConfigError
from protocol.url_policy import as_address, is_loopback

SHARED_TOKEN = "FRUGAL_AUTH_TOKEN"
_SHORTEST_SAFE_TOKEN = 16
_MINUTE_NS = 60 * 10**9


class Access:
    """The rules of one config. Raises ConfigError."""

    def __init__(self, config: Config, bound_host: str, *, allow_anon: bool = False) -> None:
        self.warnings: list[str] = []
        self._allow_anon = allow_anon
        self._bound_host = bound_host.lower()
        self._proxied_hosts = {_allowed_host(name, config) for name in config.http.allowed_hosts}
        self._names: dict[bytes, str] = {}  # by the token's digest; "" for the shared token
        for name, variable in {"": SHARED_TOKEN, **config.http.tokens}.items():
            if token := config.environment.get(variable) or config.environment.get(
                variable.upper()
            ):
                self._add_token(name, variable, token, config)
            elif name:  # Not an error, or removing a stored token would fail to revoke it.
                self.warnings.append(f"the caller {name} has no token: {variable} is not set")
        if allow_anon and self._proxied_hosts:
            self.warnings.append(
                "with --allow-anon, anyone who gets through the proxy can call Frugal"
            )

    def require_token_or_anon(self) -> None:
        """For the start only: a reload may revoke the last token."""
        if not self._names and not self._allow_anon:
            raise ConfigError(
                f"--http needs a bearer token: set {SHARED_TOKEN}, list tokens in [http.tokens], "
                "or pass --allow-anon on a loopback address"
            )

    def check_origin(self, headers: Mapping[str, str]) -> str | None:
        """Why the request looks like DNS rebinding or a cross-site call, or None if it does not."""
        host = _host_of("//" + headers.get("host", ""))
        # Only a name can be rebound to our address, so any literal address will do.
        if not (self._is_ours(host) or host == self._bound_host or as_address(host)):
            return "this Host is not in [http] allowed_hosts"
        if "origin" in headers and not self._is_ours(_host_of(headers["origin"])):
            return "this Origin is not in [http] allowed_hosts"
        return None

    def address_of(self, peer: str, headers: Mapping[str, str]) -> str:
        """The peer, or the client that a proxy on this machine says it speaks for."""
        is_proxied = _host_of("//" + headers.get("host", "")) in self._proxied_hosts
        if is_proxied and is_loopback(peer):
            # The proxy wrote the last entry. The client may have written those before it.
            last = headers.get("x-forwarded-for", "").rpartition(",")[2].strip()
            return str(as_address(last.partition("%")[0]) or peer)  # An IPv6 zone is free text.
        return peer

    def name_for(self, authorization: str) -> str | None:
        """The token's name, "" for a caller known only by address, or None for a bad token."""
        if self._allow_anon and not (authorization and self._names):
            return ""
        scheme, _, token = authorization.partition(" ")
        # Compare equal-length digests, and all of them, so that timing reveals nothing.
        given = sha256(token.strip().encode("latin-1")).digest()
        names = [name for known, name in self._names.items() if hmac.compare_digest(known, given)]
        return names[0] if names and scheme.lower() == "bearer" else None

    def _is_ours(self, host: str) -> bool:
        return is_loopback(host) or host in self._proxied_hosts

    def _add_token(self, name: str, variable: str, token: str, config: Config) -> None:
        digest = sha256(token.encode(errors="surrogateescape")).digest()
        if digest in self._names:
            other = self._names[digest] or SHARED_TOKEN
            raise ConfigError(f"{config.path}: http.tokens.{name} is the same token as {other}")
        if len(token) < _SHORTEST_SAFE_TOKEN:
            self.warnings.append(f"{variable} is short enough to guess; try `openssl rand -hex 24`")
        self._names[digest] = name


class RateLimit:
    """A token bucket for each caller, which holds a minute's requests and refills evenly."""

    def __init__(self) -> None:
        self._full_at_ns: dict[str, int] = {}
        self._swept_at_ns = 0

    def wait_s(self, caller: str, per_minute: int, now_ns: int, requests: int = 1) -> float:
        """0 if the requests are admitted, and then they are counted."""
        if not per_minute:
            return 0
        if now_ns > self._swept_at_ns + _MINUTE_NS:
            self._full_at_ns = {who: at for who, at in self._full_at_ns.items() if at > now_ns}
            self._swept_at_ns = now_ns
        full_at_ns = max(self._full_at_ns.get(caller, now_ns), now_ns)
        full_at_ns += requests * (_MINUTE_NS // per_minute)
        if full_at_ns > now_ns + _MINUTE_NS:
            return (full_at_ns - now_ns - _MINUTE_NS) / 10**9
        self._full_at_ns[caller] = full_at_ns
        return 0


def _host_of(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _allowed_host(spelt: str, config: Config) -> str:
    host = _host_of(spelt if "//" in spelt else f"//{spelt}")
    if not host or "*" in host:
        raise ConfigError(
            f'{config.path}: http.allowed_hosts needs exact host names, not "{spelt}"'
        )
    return host
