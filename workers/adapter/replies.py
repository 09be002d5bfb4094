"""Parses a 200 response. A body that lacks the provider's documented shape is an error."""

import json
from typing import Any, TypeVar

import httpx
import msgspec

from protocol.errors import Cause, ErrorKind, Failure
from workers.adapter.call import ProviderRefused
from workers.adapter.errors import looks_like_web_page

ShapeT = TypeVar("ShapeT")
# Only the envelope is typed, so that one odd field does not waste a reply that was paid for.
Row = dict[str, Any]


def read_json(response: httpx.Response, shape: type[ShapeT]) -> ShapeT:
    return shaped(load_json(body_text(response)), shape)


def read_answer(response: httpx.Response, shape: type[ShapeT]) -> ShapeT:
    """As `read_json`, for a provider whose refusals are objects with an `error`."""
    value = load_json(body_text(response))
    if isinstance(value, dict) and value.get("error"):
        raise ProviderRefused
    return shaped(value, shape)


def body_text(response: httpx.Response) -> str:
    text = response.content.decode("utf-8-sig", "replace")
    if looks_like_web_page(text):
        message = "blocked: it sent a bot check or other web page instead of an answer"
        raise Failure(ErrorKind.PERMANENT, message, Cause.BLOCKED, cost_uncertain=True)
    return text


def load_json(text: str) -> object:
    try:
        # msgspec would refuse a lone surrogate, which a truncated snippet can end in.
        return json.loads(text)
    except (ValueError, RecursionError):
        raise malformed("it is not JSON") from None


def shaped(value: object, shape: type[ShapeT]) -> ShapeT:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise malformed(str(error)) from None


def malformed(why: str) -> Failure:
    """The provider thinks that it answered, so it has probably billed."""
    return Failure(ErrorKind.UNKNOWN, f"unreadable reply: {why}", cost_uncertain=True)


def amount(value: object) -> float | None:
    """A count or a price from a reply, if it is one."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < 1e9 else None


def dollars(units: float, unit_price: float) -> float:
    return min(round(units * unit_price, 9), 1000.0)  # The protocol's maximum.
