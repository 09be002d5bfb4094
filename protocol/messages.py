"""The six messages.

worker -> kernel:  Hello once, then Heartbeat and Reply
kernel -> worker:  Request, Cancel, Stop
"""

from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, Union

from msgspec import Meta, Struct

from protocol.capabilities import CAPABILITIES
from protocol.errors import Cause, ErrorCode, ErrorKind, Failure
from protocol.params import Params
from protocol.results import Dollars, Hits, Page, Result
from protocol.url_policy import DomainPolicy

VERSION = 1
HEARTBEAT_INTERVAL_S = 1.0
CANCEL_GRACE_S = 1.0

_REPLY_FIELDS = {row.result: row.reply_field for row in CAPABILITIES.values()}
_results_of = attrgetter(*_REPLY_FIELDS.values())
if TYPE_CHECKING:
    _TaggedParams = Params
else:  # msgspec finds a class by its tag only in a union.
    _TaggedParams = Union[*(row.params for row in CAPABILITIES.values())]


class Hello(Struct, tag="hello"):
    version: int
    token: str = ""
    provider: str = ""


class Request(Struct, tag="request"):
    id: str
    params: _TaggedParams
    timeout_ms: int
    max_cost_usd: float = 0.0  # reserved for this request; 0 for a free provider
    policy: DomainPolicy = DomainPolicy()


class ErrorReport(Struct):
    """Kind, cause and code are plain text, so that a newer worker's values still decode."""

    message: str
    kind: str = ErrorKind.UNKNOWN.value
    cause: str = Cause.PROVIDER.value
    retry_after_s: Annotated[float, Meta(ge=0)] | None = None
    cost_usd: Dollars | None = None
    cost_uncertain: bool = False
    code: str | None = None
    body: str | None = None

    @classmethod
    def of(cls, failure: Failure) -> "ErrorReport":
        return cls(
            failure.message,
            failure.kind,
            failure.cause,
            failure.retry_after_s,
            failure.cost_usd,
            failure.cost_uncertain,
            failure.code,
            failure.body,
        )

    def as_failure(self) -> Failure:
        return Failure(
            next((kind for kind in ErrorKind if kind == self.kind), ErrorKind.UNKNOWN),
            self.message,
            next((cause for cause in Cause if cause == self.cause), Cause.PROVIDER),
            retry_after_s=self.retry_after_s,
            cost_usd=self.cost_usd,
            cost_uncertain=self.cost_uncertain,
            code=next((code for code in ErrorCode if code == self.code), None),
            body=self.body or None,
        )


class Reply(Struct, tag="reply"):
    id: str
    search: Hits | None = None
    page: Page | None = None
    error: ErrorReport | None = None
    cancelled: bool = False

    def __post_init__(self) -> None:
        if sum(map(bool, (*_results_of(self), self.error, self.cancelled))) != 1:
            results = ", ".join(_REPLY_FIELDS.values())
            raise ValueError(f"a reply must hold exactly one of {results}, error and cancelled")

    @property
    def result(self) -> Result | None:
        return next(filter(None, _results_of(self)), None)

    @classmethod
    def of(cls, request_id: str, outcome: Result | Failure) -> "Reply":
        if isinstance(outcome, Failure):
            return cls(request_id, error=ErrorReport.of(outcome))
        for kind, field in _REPLY_FIELDS.items():
            if isinstance(outcome, kind):
                fields: dict[str, Any] = {field: outcome}
                return cls(request_id, **fields)
        raise TypeError(f"{type(outcome).__name__} is not the result of any capability")


class Cancel(Struct, tag="cancel"):
    id: str


class Heartbeat(Struct, tag="heartbeat"):
    pass


class Stop(Struct, tag="stop"):
    reason: str = ""


Message = Hello | Request | Reply | Cancel | Heartbeat | Stop
