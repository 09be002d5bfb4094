"""What a site reader writes from an API's replies, and the Page that is made of it.

The functions here run in a parser process. They import the parsers late, so the worker never does.
"""

from collections.abc import Collection, Sequence
from html import escape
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


class HtmlDocument(NamedTuple):
    """For anchors inside lists or inside each other: they are the `id`s. All its text is kept."""

    title: str
    html: str  # what follows the title's heading
    byline: str | None = None
    published_at: str | None = None
    warnings: Sequence[str] = ()


def from_html(html: str, url: str, *, top_level: int = 3) -> str:
    """A post's HTML as Markdown, with its headings moved down to start at `top_level`."""
    from workers.page.documents import html_as_markdown

    return html_as_markdown(html, url, top_level=top_level).strip("\n")


def heading(level: int, text: str) -> str:
    """A heading in which `text` stays text."""
    return from_html(f"<h{level}>{escape(text)}</h{level}>", "", top_level=level)


def read_site(*arguments: object, writer: str, url: str, formats: Collection[str]) -> Page:
    from workers.page.blocks import one_line

    document: Document | HtmlDocument = resolve_name(writer)(*arguments)
    if isinstance(document, HtmlDocument):
        page = _html_page(document, url, formats)
    else:
        page = _markdown_page(document, url, formats)
    page.byline, page.published_at = one_line(document.byline or "")[:200], document.published_at
    page.warnings += document.warnings
    return page


def _html_page(document: HtmlDocument, url: str, formats: Collection[str]) -> Page:
    from workers.page import dom
    from workers.page.blocks import one_line
    from workers.page.links import Links
    from workers.page.webpage import blocks_of, written

    tree = dom.parse(f"<body><h1>{escape(document.title)}</h1>{document.html}", rendered=True)
    whole = blocks_of(tree, rendered=True, whole_page=True)
    page = written(whole, whole.blocks, tree, Links(url), formats)
    page.url, page.title = url, one_line(document.title)[:500]
    return page


def _markdown_page(document: Document, url: str, formats: Collection[str]) -> Page:
    from workers.page.documents import converted, tidied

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
    return page
