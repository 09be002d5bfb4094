"""What a site reader writes from an API's replies, and the Page that is made of it.

The functions here run in a parser process. They import the parsers late, so the worker never does.
"""

from collections.abc import Collection, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from protocol.results import Page
from workers.page.media import Resource


class Part(NamedTuple):
    markdown: str
    anchors: Sequence[str] = ()  # the fragments that select it, as the site spells them


class Document(NamedTuple):
    title: str
    parts: Sequence[Part | str]  # joined by blank lines; the first should be the title's heading
    byline: str | None = None
    published_at: str | None = None  # an ISO 8601 date
    warnings: Sequence[str] = ()


def from_html(html: str, url: str, *, top_level: int = 3) -> str:
    """A post's HTML as Markdown, with its headings moved down to start at `top_level`."""
    from workers.page.documents import html_as_markdown

    return html_as_markdown(html, url, top_level=top_level).strip("\n")


def heading(level: int, text: str) -> str:
    """A heading in which `text` stays text."""
    from html import escape

    return from_html(f"<h{level}>{escape(text)}</h{level}>", "", top_level=level)


def read_site(*arguments: object, writer: str, url: str, formats: Collection[str]) -> Page:
    from workers.page.documents import converted, tidied

    document: Document = resolve_name(writer)(*arguments)
    texts, starts, ends, offset = [], {}, {}, 0
    for part in document.parts:
        markdown, anchors = Part(part) if isinstance(part, str) else part
        if text := tidied(markdown):
            for anchor in anchors:
                starts[anchor], ends[anchor] = offset, offset + len(text)
            texts.append(text)
            offset += len(text) + 2
    resource = Resource(b"", "text/markdown", url, formats)
    page = converted("\n\n".join(texts), resource, "markdown", document.title)
    if page.markdown and starts:
        page.anchors, page.anchor_ends = starts, ends
    page.byline, page.published_at = document.byline or "", document.published_at
    page.warnings += document.warnings
    return page
