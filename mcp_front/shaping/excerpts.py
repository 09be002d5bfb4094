"""The part of a page that a caller gets: by `max_chars`, `offset` and `focus`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from mcp_front.shaping.focus import focus
from mcp_front.shaping.paging import cut
from mcp_front.wording import Sentence
from protocol.results import Page

TEXT_FORMATS = ("markdown", "text", "html")

_LARGE_PAGE_CHARS = 100_000
# Few threads, since each one competes with the event loop for the GIL.
_threads = ThreadPoolExecutor(2, "shaping")


class Excerpt(Struct):
    offset: int
    texts: dict[str, str] = {}  # by format
    truncated: bool = False
    next_offset: int | None = None
    gaps: list[int] = []  # the other offsets that the texts hand out
    links: list[str] | None = None
    warnings: list[Sentence] = []


def page_length(page: Page) -> int:
    return sum(len(getattr(page, name) or "") for name in TEXT_FORMATS)


async def excerpt(page: Page, max_chars: int, offset: int, question: str | None) -> Excerpt:
    if page_length(page) < _LARGE_PAGE_CHARS:
        return _excerpt(page, max_chars, offset, question)
    return await asyncio.wrap_future(_threads.submit(_excerpt, page, max_chars, offset, question))


def _excerpt(page: Page, max_chars: int, offset: int, question: str | None) -> Excerpt:
    whole = {name: text for name in TEXT_FORMATS if (text := getattr(page, name)) is not None}
    part = Excerpt(offset)
    # A focus with no match returns the page's start. An offset continues from there, unfocused.
    if question and not offset:
        part.texts = _focused(whole, max_chars, question, part.warnings)
    if not part.texts:
        part.texts, part.next_offset = _window(whole, max_chars, offset)
    part.truncated = part.next_offset is not None or (not offset and part.texts != whole)
    if page.links is not None and not offset:
        part.links = _first_links(page.links, max_chars)
        if (shown := len(part.links)) < (total := len(page.links)):
            part.warnings.append(
                Sentence("{max_chars} allows {shown} of {total} links", shown=shown, total=total)
            )
    return part


def _focused(
    whole: dict[str, str], max_chars: int, question: str, warnings: list[Sentence]
) -> dict[str, str]:
    """Empty, with a warning, if the focus cannot be applied."""
    # The formats share `max_chars`, and each needs at least one character.
    readable = [name for name in whole if name != "html"][:max_chars]
    if not readable:
        warnings.append(
            Sentence("{focus} applies to markdown and text, so this is the start of the page")
        )
        return {}
    texts, share = dict.fromkeys(whole, ""), max_chars // len(readable)
    for name in readable:
        if (found := focus(whole[name], question, share, markdown=name == "markdown")) is None:
            warnings.append(Sentence("nothing on the page matches the focus, so this is its start"))
            return {}
        texts[name] = found
    return texts


def _window(
    whole: dict[str, str], max_chars: int, offset: int
) -> tuple[dict[str, str], int | None]:
    """Offsets run through the formats one after another, and `max_chars` is spent in that order."""
    texts, start = dict.fromkeys(whole, ""), 0
    for name, text in whole.items():
        if offset < start + len(text):
            if max_chars <= 0:
                return texts, start
            piece = cut(text, max(0, offset - start), max_chars, markdown=name == "markdown")
            texts[name] = piece.text
            max_chars -= len(piece.text)
            if piece.next_offset is not None:
                return texts, start + piece.next_offset
        start += len(text)
    return texts, None


def _first_links(links: list[str], max_chars: int) -> list[str]:
    for count, link in enumerate(links):
        max_chars -= len(link)
        if max_chars < 0:
            return links[:count]
    return links
