"""What an error response says about its cause."""

from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser

from protocol.errors import MAX_BODY_CHARS, Failure
from workers.page.media import Resource
from workers.page.tracebacks import TRACEBACK, shortened
from workers.page.webpage import read_html


def error_body(resource: Resource, *, is_html: bool) -> str | None:
    """An API says what was wrong with a request, and a server in debug mode why it crashed.

    Other error pages seldom say more than their status.
    """
    if resource.status == 500:
        text = shortened(_shown(resource) if is_html else resource.text, MAX_BODY_CHARS)
    elif 400 <= resource.status < 500 and not is_html:
        text = resource.text
    else:
        return None
    # More than is shown, so that the kernel can redact a key that the cut would split.
    return text.strip()[: 2 * MAX_BODY_CHARS] or None


def _shown(resource: Resource) -> str:
    """A debug page also has its traceback in a box to copy from, where it is plainest."""
    with suppress(Failure):
        page = read_html(resource.text, resource.url, ["text"], 200, True, scope="page")
        boxes = (box.text() for box in LexborHTMLParser(resource.text).css("textarea"))
        plain = next((text[text.index(TRACEBACK) :] for text in boxes if TRACEBACK in text), "")
        shown = page.text or ""
        return f"{shown.partition(TRACEBACK)[0]}\n{plain}" if plain else shown
    return ""
