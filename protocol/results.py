"""What a worker answers with."""

from typing import Annotated

from msgspec import Meta, Struct

Dollars = Annotated[float, Meta(ge=0, le=1000)]


class Hit(Struct):
    url: str
    title: str = ""
    snippet: str = ""
    published_at: str | None = None


class Hits(Struct):
    hits: list[Hit]
    warnings: list[str] = []
    cost_usd: Dollars | None = None  # what was really billed, if not the listed price


class Page(Struct):
    url: str
    title: str = ""
    byline: str = ""
    markdown: str | None = None
    text: str | None = None
    html: str | None = None
    links: list[str] | None = None
    warnings: list[str] = []
    cost_usd: Dollars | None = None


Result = Hits | Page
