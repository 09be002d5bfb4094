"""Finds the hits or the page in a reply, where the table's `result` says that they lie."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from protocol.errors import Cause, ErrorKind, Failure
from protocol.generic import ResultMap
from protocol.results import Hits
from workers.adapter.errors import ErrorReply
from workers.adapter.reader import Capture, final_url, http_status
from workers.adapter.replies import load_json, malformed
from workers.adapter.search import hit, hits

_ABSENT: Any = object()
# JSON-RPC's codes for an unknown method and bad parameters, and the Python SDK's words for them.
_BAD_CALL = ('"code": -32601', '"code": -32602', "error -32602", "unknown tool", "validation error")
_LIMITED = ("rate limit", "rate-limit", "too many requests")


class Refused(Exception):
    """The provider answered with an error of its own."""

    def __init__(self, error: ErrorReply, *, by_tool: bool = False) -> None:
        self.error = error
        self.by_tool = by_tool  # an MCP tool ran, and failed


@dataclass
class Payload:
    texts: list[str]  # an HTTP body, or a tool's text blocks
    structured: object = None

    @property
    def text(self) -> str:
        return "\n\n".join(self.texts)

    @cached_property
    def documents(self) -> list[object]:
        """Each way to read it as JSON. Some tools send a list as one block for each item."""
        parsed = []
        for text in self.texts:
            with suppress(Failure):
                parsed.append(load_json(text))
        return [*filter(None, [self.structured]), *parsed[:1], *filter(None, [parsed])]

    def find(self, path: str | None, *kinds: type) -> Any:
        found = (value_at(document, path) for document in self.documents) if path else ()
        return next((value for value in found if type(value) in kinds), None)


def value_at(value: Any, path: str) -> Any:
    """`a.0.b` is `value["a"][0]["b"]`, and `.` is the value itself."""
    for step in filter(None, path.split(".")):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        else:
            return _ABSENT
    return value


def read_hits(payload: Payload, result: ResultMap) -> Hits:
    if result.pattern:
        rows = [match.groupdict() for match in re.finditer(result.pattern, payload.text)]
        if not rows and payload.text.strip():
            raise malformed("`result.pattern` matches nothing in it")
    elif (rows := payload.find(result.hits, list)) is None:
        if not any(value_at(document, result.hits) is None for document in payload.documents):
            raise malformed(f'it has no list at `result.hits` ("{result.hits}")')
        rows = []
    paths = (result.url or "url", result.title, result.snippet, result.date)
    try:
        return hits(hit(*(value_at(row, path) for path in paths)) for row in rows)
    except Failure:
        key = "result.pattern" if result.pattern else "result.url"
        raise malformed(f"`{key}` finds a URL in none of its hits") from None


def read_page(payload: Payload, result: ResultMap, url: str, cost_usd: float) -> Capture:
    status = http_status(payload.find(result.status, int) or payload.find(result.status, str))
    if result.pattern:
        match = re.search(result.pattern, payload.text)
        found = match.groupdict() if match else {}
        text, title, reported = found.get("text"), found.get("title"), found.get("url")
    elif result.text in (None, "."):
        text, title, reported = payload.text, None, None
    else:
        text, reported = payload.find(result.text, str), payload.find(result.url, str)
        title = payload.find(result.title, str, int, float)
    if text is None and status < 400:
        # This is also how many readers say that they could not load the page.
        key = "result.pattern" if result.pattern else "result.text"
        message = f"its reply has no page content at `{key}`"
        raise Failure(ErrorKind.PERMANENT, message, Cause.TARGET, cost_uncertain=True)
    text = text or ""
    content = text.encode(errors="replace") if result.format == "html" else text
    return Capture(content, final_url(reported, url), status, cost_usd, str(title or ""))


def explain(refused: Refused, result: ResultMap, *, has_target: bool) -> Failure:
    error = refused.error
    if error.says(*result.quota):
        return error.quota()
    if error.status == 200 and error.says(*_BAD_CALL):
        summary = "the server rejected `mcp.tool` or `mcp.arguments`"
        return error.failure(ErrorKind.PERMANENT, Cause.DECLINED, summary)
    # A reader's tool quotes the site's errors, so a limit that it names may be the site's.
    if has_target and (refused.by_tool or error.status in (400, 404, 422)):
        failure = error.target_failed()
    elif error.status == 200 and error.says(*_LIMITED):
        return error.limited()
    else:
        failure = error.by_status()
    failure.cost_uncertain |= error.status == 200
    return failure
