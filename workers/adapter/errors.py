"""A provider's refusal, as a kind and a cause.

`by_status` is the usual meaning of each status. An adapter looks first for its provider's
exceptions, and picks the meaning itself: `error.quota()`, `error.bad_key()` and so on.
"""

import json
import re
from contextlib import suppress

import httpx

from protocol.errors import Cause, ErrorKind, Failure
from workers.adapter.dates import seconds_until, wait_of
from workers.adapter.text import shortened, without_key
from workers.page.blocks import one_line

_READ_CHARS = 8_000
_QUOTED_CHARS = 240
_MESSAGE_KEYS = ("message", "detail", "msg", "error", "errors", "text", "content")
_LONGEST_RATE_LIMIT_S = 15 * 60  # A longer wait is for an allowance to be renewed.
_CHALLENGE = ("just a moment", "captcha", "_cf_chl", "challenge-platform")


class ErrorReply:
    """An error's body may be JSON of any shape, text, a web page or nothing."""

    def __init__(self, response: httpx.Response, api_key: str = "", body: object = None) -> None:
        self.status = response.status_code
        self.headers = response.headers
        self.has_key = bool(api_key)
        self._api_key = api_key
        body = text_of(response) if body is None else body
        self._text = (body if isinstance(body, str) else json.dumps(body))[:_READ_CHARS]
        self.is_web_page = looks_like_web_page(self._text)

    def says(self, *phrases: str) -> bool:
        text = self._text.lower()
        return any(phrase.lower() in text for phrase in phrases)

    def field(self, name: str) -> str | None:
        """The first plain value of this name in a JSON body, at any depth."""
        found = re.search(rf'"{name}":\s*"?([^",}}]+)', self._text)
        return found[1].strip() if found else None

    @property
    def retry_after_s(self) -> float | None:
        if (wait := wait_of(self.headers.get("Retry-After", ""))) is not None:
            return wait
        if wait_field := self.field("retry_after_seconds"):
            return wait_of(wait_field)
        reset = self.field("reset_at")
        return seconds_until(reset) if reset else None

    def by_status(self) -> Failure:
        status = self.status
        if status == 429:
            return self.limited()
        if self.is_web_page and (status < 300 or status == 403 or self.says(*_CHALLENGE)):
            return self.blocked()
        if status in (401, 403):
            return self.bad_key() if self.has_key else self.blocked()
        if status == 402:
            return self.quota()
        if status in (400, 413, 414, 422):
            return self.unsuitable()
        if status == 408 or status >= 500:
            return self.failure(ErrorKind.TRANSIENT, Cause.PROVIDER, "provider error")
        if status >= 300:
            summary = "its API is not at this address; check base_url"
            return self.failure(ErrorKind.PERMANENT, Cause.PROVIDER, summary)
        failure = self.failure(ErrorKind.UNKNOWN, Cause.PROVIDER, "provider error")
        failure.cost_uncertain = status != 200  # Another 2xx was accepted, so it may be billed.
        return failure

    def limited(self, wait_s: float | None = None) -> Failure:
        """A rate limit or a spent quota, whichever the reply shows."""
        header_s = self.retry_after_s
        if (wait := wait_s if header_s is None else header_s) is None:
            is_spent = self.says("daily", "per day", "monthly", "quota")
        else:
            is_spent = wait > _LONGEST_RATE_LIMIT_S
        if is_spent:
            return self.quota(wait)
        return self.failure(ErrorKind.TRANSIENT, Cause.RATE_LIMIT, "rate limited", wait)

    def quota(self, wait_s: float | None = None) -> Failure:
        return self.failure(ErrorKind.PERMANENT, Cause.QUOTA, "quota or credit used up", wait_s)

    def bad_key(self) -> Failure:
        return self.failure(ErrorKind.PERMANENT, Cause.AUTH, "the key was refused")

    def blocked(self) -> Failure:
        summary = (
            "blocked: it sent a bot check or other web page" if self.is_web_page else "blocked"
        )
        return self.failure(ErrorKind.PERMANENT, Cause.BLOCKED, summary)

    def unsuitable(self) -> Failure:
        return self.failure(ErrorKind.PERMANENT, Cause.DECLINED, "this request was rejected")

    def target_failed(self) -> Failure:
        """Never fatal: only the target's own status can say that a page is gone."""
        return self.failure(ErrorKind.PERMANENT, Cause.TARGET, "could not load the page")

    def failure(
        self, kind: ErrorKind, cause: Cause, summary: str, wait_s: float | None = None
    ) -> Failure:
        message = summary if self.status == 200 else f"{summary} (HTTP {self.status})"
        if words := self._provider_message():
            message += f": {words}"
        wait_s = self.retry_after_s if wait_s is None else wait_s
        return Failure(kind, message, cause, retry_after_s=wait_s)

    def _provider_message(self) -> str:
        if self.is_web_page:
            title = re.search(r"<title>([^<]*)", self._text, re.IGNORECASE)
            words = title[1] if title else ""
        else:
            words = self._text
            with suppress(ValueError, RecursionError):
                words = _message_in(json.loads(words))
        # Redact first: a key that was cut in half would not be found.
        return shortened(one_line(without_key(words, self._api_key)), _QUOTED_CHARS)


def text_of(response: httpx.Response) -> str:
    """httpx's own `text` raises for some charsets that a server may name, such as `utf-16`."""
    try:
        return response.content.decode(response.encoding or "utf-8", "replace")
    except (LookupError, UnicodeError):
        return response.content.decode(errors="replace")


def looks_like_web_page(text: str) -> bool:
    return text[:200].lstrip("\ufeff \t\r\n").startswith("<")


def _message_in(value: object) -> str:
    if isinstance(value, dict):
        value = [value.get(key) for key in _MESSAGE_KEYS]
    if isinstance(value, list):
        return next(filter(None, map(_message_in, value)), "")
    return value if isinstance(value, str) else ""
