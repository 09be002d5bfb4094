"""For readers that write HTML, in which anchors can nest. It runs in a parser process."""

import re
from collections.abc import Iterable
from html import escape

_HEADING_TAG = re.compile(r"<(/?)h([1-6])(?=[\s>])")


def post_body(html: str | None) -> str:
    """A user's HTML, with its tags closed and its headings below `<h2>`."""
    from workers.page import dom

    body = dom.parse(f"<body>{html or ''}", rendered=True).body
    closed = (body and body.inner_html) or ""
    return _HEADING_TAG.sub(lambda tag: f"<{tag[1]}h{min(int(tag[2]) + 2, 6)}", closed)


def link(text: str, url: str | None) -> str:
    return f'<a href="{escape(url)}">{escape(text)}</a>' if url else escape(text)


def facts(parts: Iterable[str | None]) -> str:
    return f"<p>{' · '.join(filter(None, parts))}</p>"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if abs(number) == 1 else f"{number:,} {noun}s"
