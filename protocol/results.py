"""What a worker answers with."""

import sys
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple

Dollars = Annotated[float, Meta(ge=0, le=1000)]


class _ResultFields:
    """Every result declares these two itself, so that they come last in its constructor."""

    __slots__ = ()
    warnings: list[str]
    cost_usd: float | None  # what was really billed, if not the listed price


class Result(Struct, _ResultFields):
    @property
    def is_empty(self) -> bool:
        """Whether the provider worked but found nothing, so that another may do better."""
        return False

    def text_bytes(self) -> int:
        """The memory that its text takes, which is what a cache must bound."""
        return _text_bytes(self)


class Hit(Struct):
    url: str
    title: str = ""
    snippet: str = ""
    published_at: str | None = None


class Hits(Result):
    hits: list[Hit]
    warnings: list[str] = []
    cost_usd: Dollars | None = None

    @property
    def is_empty(self) -> bool:
        return not self.hits


class Page(Result):
    url: str
    title: str = ""
    byline: str = ""
    markdown: str | None = None
    text: str | None = None
    html: str | None = None
    links: list[str] | None = None
    warnings: list[str] = []
    cost_usd: Dollars | None = None


def _text_bytes(value: object) -> int:
    if isinstance(value, Struct):
        value = astuple(value)
    if isinstance(value, list | tuple):
        return sum(map(_text_bytes, value))
    return sys.getsizeof(value) if isinstance(value, str) else 0
