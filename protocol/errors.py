"""How an attempt fails.

The *kind* decides what happens to this call: retry, move on, or stop.
The *cause* says who is at fault, which decides what happens to the provider.
The *code*, if there is one, says what is wrong with the URL, which decides the caller's advice.
"""

import errno
from enum import StrEnum

MAX_BODY_CHARS = 1000

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EAGAIN)


class ErrorKind(StrEnum):
    TRANSIENT = "transient"  # the same request may work in a moment
    PERMANENT = "permanent"  # this provider cannot, but another may
    FATAL = "fatal"  # no provider can: the target is gone, invalid or refused
    UNKNOWN = "unknown"


class Cause(StrEnum):
    PROVIDER = "provider"  # counts towards its circuit breaker
    RATE_LIMIT = "rate_limit"  # too fast; passes in seconds
    QUOTA = "quota"  # an allowance or credit is spent
    AUTH = "auth"  # the key is missing, wrong or lacks permission
    BLOCKED = "blocked"  # the provider answered us with a challenge
    TARGET = "target"  # the site that was to be read
    NEEDS_JS = "needs_js"  # the page needs JavaScript, so a browser may do better
    DECLINED = "declined"  # this request does not suit this provider
    UNREACHABLE = "unreachable"  # no connection: the provider is down, or our network is
    OFFLINE = "offline"  # no connection, and this machine has no route or no DNS
    BUSY = "busy"  # this machine is congested, which is no reason to ask anyone else


class ErrorCode(StrEnum):
    INVALID_URL = "invalid_url"
    DENIED_DOMAIN = "denied_domain"
    PRIVATE_ADDRESS = "private_address"
    NO_SUCH_HOST = "no_such_host"
    GONE = "gone"  # a 404, a 410 or a page that says as much
    SIGN_IN = "sign_in"
    BOT_WALL = "bot_wall"
    BAD_REQUEST = "bad_request"  # the site finds fault with the path or the query
    BROKEN_PAGE = "broken_page"  # a page on a private host is blank, and the browser saw errors


# These count towards the circuit breaker, unless the call shows that this machine is offline.
BREAKER_CAUSES = (Cause.PROVIDER, Cause.UNREACHABLE, Cause.OFFLINE)


class Failure(Exception):
    """Raised by whatever serves a request; travels as the `error` of a reply."""

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        cause: Cause = Cause.PROVIDER,
        *,
        retry_after_s: float | None = None,
        cost_usd: float | None = None,
        cost_uncertain: bool = False,
        code: ErrorCode | None = None,
        body: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.cause = cause
        self.retry_after_s = retry_after_s
        self.cost_usd = cost_usd
        self.cost_uncertain = cost_uncertain
        self.code = code
        self.body = body  # the start of the site's reply: page content, so never stored or logged


def declined(message: str) -> Failure:
    """A request that was not sent: it costs nothing and counts against no provider."""
    return Failure(ErrorKind.PERMANENT, message, Cause.DECLINED)


def out_of_resources() -> Failure:
    message = "it has run out of file descriptors, memory or processes"
    return Failure(ErrorKind.TRANSIENT, message, Cause.BUSY)


def is_shortage(error: object) -> bool:
    """Whether this machine has run out of descriptors, memory or processes."""
    return getattr(error, "errno", None) in _SHORTAGES
