"""What Keenable's search and its reader share: the endpoints, and the refusals.

Without a key, each endpoint ends in `/public`, and both draw on 1,000 requests an hour. A target's
fault is carried in the HTTP status, so only the body tells its 403 or 429 from Keenable's own.
"""

from typing import Any

import httpx

from protocol.errors import Cause, ErrorKind, Failure
from protocol.launch import Settings
from workers.adapter.errors import ErrorReply


def request(method: str, endpoint: str, settings: Settings, **fields: Any) -> httpx.Request:
    url, headers = f"{settings.base_url}/v1/{endpoint}", {"X-Keenable-Title": "Frugal"}
    if settings.api_key:
        headers["X-API-Key"] = settings.api_key
    else:
        url += "/public"
    return httpx.Request(method, url, headers=headers, **fields)


def explain_error(error: ErrorReply) -> Failure:
    kind, code = error.field("type"), error.field("code")
    if kind == "target_error":
        return error.target_failed()
    if code == "public_rate_limit_hourly" or kind == "billing_error":
        return error.quota()
    if kind == "rate_limit_error":
        return error.limited()
    if code in ("private_url_not_allowed", "query_rejected", "request_rejected"):
        return error.unsuitable()
    if kind == "api_error":  # Some of its own failures are a 422.
        return error.failure(ErrorKind.TRANSIENT, Cause.PROVIDER, "provider error")
    return error.by_status()
