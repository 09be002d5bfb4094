"""What follows `#` in a URL."""

import re
from urllib.parse import unquote

# `#/docs`, `#!docs`, `#inbox/7` or `#tab=2`, as against an anchor, a PDF's page or marked text.
_HASH_ROUTE = re.compile(
    r"(?!:~:|!?/?$|(?i:page)=\d+(?:-\d+)?(?:&(?:zoom|view)=[\w,.]+)?$)(?:!|.*?(?:[/?=]|%2[Ff]))"
)
_PDF_PAGES = re.compile(r"(?:^|&)pages?=0*(\d{1,9})(?:-(\d{1,9}))?(?:&|$)", re.I)


def fragment_of(url: str) -> str:
    return url.partition("#")[2]


def pdf_pages(fragment: str) -> tuple[int, int] | None:
    """The first and last page that `#page=3` or `#page=3-5` names."""
    if not (match := _PDF_PAGES.search(unquote(fragment))):
        return None
    first, last = sorted((int(match[1]), int(match[2] or match[1])))
    return first, last


def is_hash_route(fragment: str) -> bool:
    """Whether the fragment looks as if it chooses the page, rather than a place in it."""
    return _HASH_ROUTE.match(fragment) is not None
