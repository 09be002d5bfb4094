"""What an error response says about its cause."""

import re
from contextlib import suppress

from protocol.errors import MAX_BODY_CHARS, Failure
from workers.page.media import Resource
from workers.page.webpage import read_html

_TRACEBACK = "Traceback (most recent call last):\n"
_EXCEPTION_LINE = re.compile(r"^\S.*", re.M)
_FILLER_LINE = re.compile(r"^[ \t^~]*+\n", re.M)
_START_CHARS = 300


def error_body(resource: Resource, *, is_html: bool) -> str | None:
    """An API says what was wrong with a request, and a server in debug mode why it crashed.

    Other error pages seldom say more than their status.
    """
    if resource.status == 500:
        text = _to_last_frames(_shown(resource) if is_html else resource.text)
    elif 400 <= resource.status < 500 and not is_html:
        text = resource.text
    else:
        return None
    # More than is shown, so that the kernel can redact a key that the cut would split.
    return text.strip()[: 2 * MAX_BODY_CHARS] or None


def _shown(resource: Resource) -> str:
    with suppress(Failure):
        page = read_html(resource.text, resource.url, ["text"], 200, True, scope="page")
        return page.text or ""
    return ""


def _to_last_frames(text: str) -> str:
    """A Python traceback ends with the cause, so its middle is left out, in whole lines."""
    text = _FILLER_LINE.sub("", text.replace("\r\n", "\n"))
    start = text.rfind(_TRACEBACK)
    last = _EXCEPTION_LINE.search(text, start + len(_TRACEBACK)) if start >= 0 else None
    if not last or last.end() <= MAX_BODY_CHARS:
        return text
    head = text[: text.rfind("\n", 0, _START_CHARS) + 1]
    room = MAX_BODY_CHARS - len(head) - len("…\n")
    line_end = text.find("\n", last.end() - room - 1, last.end())
    return f"{head}…\n{text[line_end + 1 if line_end >= 0 else last.start() : last.end()]}"
