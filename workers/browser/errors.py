"""Says why a page is broken: its uncaught errors, console errors and failed requests.

The driver keeps the latest 200 of each, so a page that is not asked costs nothing.
"""

import asyncio
import re
from contextlib import suppress

from playwright.async_api import ConsoleMessage, Error, Page

from protocol.screening import MAX_BROWSER_ERRORS, MAX_ERROR_CHARS

_ANSWER_WITHIN_S = 1.0
# Chromium's own console message, for a request that got an error status or no answer.
_FAILED_REQUEST = re.compile(r"Failed to load resource: (?:.*status of (\d{3})|net::(\w+))")
_TOP_FRAME = re.compile(r"^ +at .*?(https?://\S+:\d+):\d+\)?$", re.M)


async def browser_errors(page: Page) -> list[str]:
    """One line for each. They are the page's own words, so they belong in no warning or log."""
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(_ANSWER_WITHIN_S):
            thrown, logged = await asyncio.gather(page.page_errors(), page.console_messages())
        errors = [_logged(message, page.url) for message in logged if message.type == "error"]
        return _brief([*map(_uncaught, thrown)], [*filter(None, errors)])
    return []


def _uncaught(error: Error) -> str:
    frame = _TOP_FRAME.search((error.stack or "")[:10_000])
    said = ": ".join(filter(None, (error.name, error.message)))
    return _line(f"Uncaught {said.removeprefix('Uncaught ')}", frame[1] if frame else None)


def _logged(message: ConsoleMessage, page_url: str) -> str | None:
    url, line = message.location["url"], message.location["lineNumber"] + 1
    if not (failed := _FAILED_REQUEST.match(message.text[:MAX_ERROR_CHARS])):
        return _line(f"Console error: {message.text}", f"{url}:{line}" if url else None)
    # We refuse media ourselves, the icon is the browser's idea, and the page's status is known.
    is_page = url.partition("#")[0] == page_url.partition("#")[0]
    if failed[2] == "ERR_BLOCKED_BY_CLIENT" or url.endswith("/favicon.ico") or is_page:
        return None
    return _line(f"Request failed: {failed[2] or f'HTTP {failed[1]}'}", url)


def _line(text: str, place: str | None) -> str:
    where = f" ({_cut(place, MAX_ERROR_CHARS // 2)})" if place else ""
    return _cut(text, MAX_ERROR_CHARS - len(where)) + where


def _cut(text: str, length: int) -> str:
    text = "".join(filter(str.isprintable, " ".join(text[: 10 * length].split())))
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _brief(thrown: list[str], logged: list[str]) -> list[str]:
    """The first of each, since later errors often only follow from them."""
    thrown, logged = list(dict.fromkeys(thrown)), list(dict.fromkeys(logged))
    room = MAX_BROWSER_ERRORS - 1
    lines = [*thrown[: max(room // 2, room - len(logged))], *logged][:room]
    more = len(thrown) + len(logged) - len(lines)
    return [*lines, f"and {more} more"] if more else lines
