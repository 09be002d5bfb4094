"""The part of a page that a caller gets: by `max_chars`, `offset` and `focus`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from mcp_front.catalog import FORMATS
from mcp_front.receipt import Fields
from mcp_front.shaping.focus import focus
from mcp_front.shaping.paging import cut
from protocol.results import Page

_LARGE_PAGE_CHARS = 100_000
# Few threads, since each one competes with the loop for the GIL.
_off_the_loop = ThreadPoolExecutor(2, "shaping")


def page_length(page: Page) -> int:
    return sum(len(getattr(page, name) or "") for name in FORMATS)


async def excerpt(page: Page, max_chars: int, offset: int = 0, question: str = "") -> Fields:
    """The content fields, the size fields and `warnings`."""
    contents = {name: text for name in FORMATS if (text := getattr(page, name)) is not None}
    arguments = (contents, max_chars, offset, question)
    if page_length(page) < _LARGE_PAGE_CHARS:
        fields = _excerpt(*arguments)
    else:
        fields = await asyncio.wrap_future(_off_the_loop.submit(_excerpt, *arguments))
    if page.links is not None and not offset:
        fields["links"] = _first_links(page.links, max_chars)
        if len(fields["links"]) < len(page.links):
            fields["warnings"].append(
                f"max_chars allows {len(fields['links'])} of {len(page.links)} links"
            )
    return fields


def _excerpt(contents: dict[str, str], max_chars: int, offset: int, question: str) -> Fields:
    total = sum(map(len, contents.values()))
    warnings: list[str] = []
    # An offset continues the plain reading, which is what a focus with no match began.
    parts = _focused(contents, max_chars, question, warnings) if question and not offset else None
    next_offset = None
    if parts is None:
        parts, next_offset = _window(contents, max_chars, offset)
    returned = sum(map(len, parts.values()))
    fields: Fields = {**parts, "chars_returned": returned, "chars_total": total}
    if next_offset is not None:
        fields |= {"truncated": True, "next_offset": next_offset}
    elif not offset and parts != contents:
        fields["truncated"] = True
    return fields | {"warnings": warnings}


def _focused(
    contents: dict[str, str], max_chars: int, question: str, warnings: list[str]
) -> dict[str, str] | None:
    readable = [name for name in contents if name != "html"]
    if not readable:
        warnings.append("focus applies to markdown and text, so this is the start of the page")
        return None
    parts = dict.fromkeys(contents, "")
    for name in readable:
        share = max_chars // len(readable)
        if (found := focus(contents[name], question, share, markdown=name == "markdown")) is None:
            warnings.append("nothing on the page matches the focus, so this is its start")
            return None
        parts[name] = found
    return parts


def _window(
    contents: dict[str, str], max_chars: int, offset: int
) -> tuple[dict[str, str], int | None]:
    """Offsets run through the formats one after another, and `max_chars` is spent in that order."""
    parts, start = dict.fromkeys(contents, ""), 0
    for name, text in contents.items():
        if offset < start + len(text):
            if max_chars <= 0:
                return parts, start
            piece = cut(text, max(0, offset - start), max_chars, markdown=name == "markdown")
            parts[name] = piece.text
            max_chars -= len(piece.text)
            if piece.next_offset is not None:
                return parts, start + piece.next_offset
        start += len(text)
    return parts, None


def _first_links(links: list[str], max_chars: int) -> list[str]:
    for count, link in enumerate(links):
        max_chars -= len(link)
        if max_chars < 0:
            return links[:count]
    return links
