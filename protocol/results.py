"""What a worker answers with."""

import sys
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple

Dollars = Annotated[float, Meta(ge=0, le=1000)]
Offset = Annotated[int, Meta(ge=0)]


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


class Section(Struct, array_like=True):
    """A heading or an API entry, with all that stands under it."""

    title: str  # plain text; an entry's is its first signature
    level: Annotated[int, Meta(ge=1)]  # greater than that of each section around it
    start: Offset
    end: Offset
    is_entry: bool = False  # it begins with a signature or a term, not with a heading


class Image(Struct):
    """In a format and at a size that models accept."""

    data: Annotated[bytes, Meta(min_length=1, max_length=3_750_000)]  # 5 MB in base64
    media_type: Annotated[str, Meta(pattern=r"^image/(png|jpeg|gif|webp)\Z")]
    width: int
    height: int


class Page(Result):
    """Offsets count characters in `markdown`, or in `text` if there is no Markdown."""

    url: str
    title: str = ""
    byline: str = ""
    markdown: str | None = None
    text: str | None = None
    html: str | None = None
    links: list[str] | None = None
    link_texts: list[str] | None = None  # one for each of `links`
    sections: list[Section] | None = None  # in order, parents first
    anchors: dict[str, Offset] | None = None  # by what follows `#` in a URL, not percent-encoded
    kind: str | None = None  # html, markdown, text, code, json or pdf; more may come
    is_part: bool = False  # only some pages of a long PDF, chosen by the URL's fragment
    image: Image | None = None  # what the URL holds, or a screenshot
    browser_errors: list[str] | None = None  # page content, so never stored or logged
    published_at: str | None = None  # an ISO 8601 date, from the page's own metadata
    anchor_ends: dict[str, Offset] | None = None  # of the anchors on a box that is no section
    other_anchors: list[str] | None = None  # those outside the main content
    site_reader: str | None = None  # which one read it, in place of the ordinary fetch
    warnings: list[str] = []
    cost_usd: Dollars | None = None


def _text_bytes(value: object) -> int:
    if isinstance(value, Struct):
        value = astuple(value)
    if isinstance(value, list | tuple | dict):
        return sum(map(_text_bytes, value))
    return sys.getsizeof(value) if isinstance(value, str | bytes) else 0
