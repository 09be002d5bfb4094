"""What follows `#` in a URL."""

import re

# `#/docs`, `#!docs`, `#inbox/7` or `#tab=2`, as against an anchor, a PDF's page or marked text.
_HASH_ROUTE = re.compile(
    r"(?!:~:|!?/?$|(?i:page)=\d+(?:&(?:zoom|view)=[\w,.]+)?$)(?:!|.*?(?:[/?=]|%2[Ff]))"
)


def fragment_of(url: str) -> str:
    return url.partition("#")[2]


def is_hash_route(fragment: str) -> bool:
    """Whether the fragment looks as if it chooses the page, rather than a place in it."""
    return _HASH_ROUTE.match(fragment) is not None
