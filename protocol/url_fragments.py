"""What follows `#` in a URL."""

import re
from urllib.parse import quote, unquote

# `#/docs`, `#!docs`, `#inbox/7` or `#tab=2`, as against an anchor, a PDF's page or marked text.
_HASH_ROUTE = re.compile(
    r"(?!:~:|!?/?$|(?i:page)=\d+(?:-\d+)?(?:&(?:zoom|view)=[\w,.]+)?$)(?:!|.*?(?:[/?=]|%2[Ff]))"
)
_PDF_PAGES = re.compile(r"(?:^|&)pages?=0*(\d{1,9})(?:-(\d{1,9}))?(?:&|$)", re.I)
_PDF_SEARCH = "search="  # as in Adobe's parameters for opening a PDF
_MAX_SEARCH_CHARS = 200


def fragment_of(url: str) -> str:
    return url.partition("#")[2]


def pdf_pages(fragment: str) -> tuple[int, int] | None:
    """The first and last page that `#page=3` or `#page=3-5` names."""
    if not (match := _PDF_PAGES.search(unquote(fragment))):
        return None
    first, last = sorted((int(match[1]), int(match[2] or match[1])))
    return first, last


def pdf_search(fragment: str) -> str | None:
    """The words that `#search=tide%20tables` asks for."""
    if not fragment.startswith(_PDF_SEARCH):
        return None
    return unquote(fragment.removeprefix(_PDF_SEARCH))[:_MAX_SEARCH_CHARS].strip() or None


def with_pdf_search(url: str, words: str) -> str:
    escaped = quote(words[:_MAX_SEARCH_CHARS], safe="", errors="replace")
    return f"{url.partition('#')[0]}#{_PDF_SEARCH}{escaped}"


def is_hash_route(fragment: str) -> bool:
    """Whether the fragment looks as if it chooses the page, rather than a place in it."""
    return _HASH_ROUTE.match(fragment) is not None
