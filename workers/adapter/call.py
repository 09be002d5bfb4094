"""One request to a provider, from building it to its answer or failure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import httpx

from protocol.errors import Cause, ErrorKind, Failure, declined
from protocol.launch import Settings
from protocol.messages import Request
from protocol.params import Params
from protocol.url_policy import DomainPolicy
from workers.adapter.errors import ErrorReply
from workers.net.client import fetch

P = TypeVar("P", bound=Params)
ParsedT = TypeVar("ParsedT")


@dataclass
class AdapterCall(Generic[P]):
    params: P
    settings: Settings
    max_cost_usd: float = 0.0  # the operator's price for one ordinary call; 0 if it is free
    timeout_ms: int = 10_000
    policy: DomainPolicy = field(default_factory=DomainPolicy)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, request: Request, params: P, settings: Settings) -> "AdapterCall[P]":
        return cls(params, settings, request.max_cost_usd, request.timeout_ms, request.policy)

    def url(self, path: str) -> str:
        return self.settings.base_url + path

    def warn(self, warning: str) -> None:
        """Add a warning to the result, after the provider's name."""
        self.warnings.append(f"{self.settings.provider} {warning}")

    def positive_option(self, name: str, default: float) -> float:
        value = self.settings.options.get(name, default)
        if type(value) not in (int, float) or not 0 < value < 1e9:
            table = f"[workers.{self.settings.provider}]"
            message = f"`{name}` in the options of {table} must be a number above 0, not {value!r}"
            raise declined(message)
        return float(value)


@dataclass(frozen=True)
class Adapter(Generic[P, ParsedT]):
    build_request: Callable[[AdapterCall[P]], httpx.Request]
    parse_response: Callable[[httpx.Response, AdapterCall[P]], ParsedT]
    explain_error: Callable[[ErrorReply], Failure] = ErrorReply.by_status

    async def ask(self, client: httpx.AsyncClient, call: AdapterCall[P]) -> ParsedT:
        """Send the request once. Redirects are not followed: they would leak the key."""
        key = call.settings.api_key
        if not (key.isascii() and key.isprintable()):
            message = "the API key holds an invalid character; copy it again"
            raise Failure(ErrorKind.PERMANENT, message, Cause.AUTH)
        request = self.build_request(call)
        request.headers.setdefault("Accept", "application/json")
        return self.interpret(await fetch(client, request), call)

    def interpret(self, response: httpx.Response, call: AdapterCall[P]) -> ParsedT:
        body = None
        if response.status_code == 200:
            try:
                return self.parse_response(response, call)
            except ProviderRefused as refused:
                body = refused.body
        raise self.explain_error(ErrorReply(response, call.settings.api_key, body))


class ProviderRefused(Exception):
    """Raised by `parse_response` for a 200 that holds the provider's own error."""

    def __init__(self, body: object = None) -> None:
        self.body = body  # the part that is the error, if not the whole
