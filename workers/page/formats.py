"""Writes blocks as plain text, or as HTML that holds nothing but the content."""

from html import escape

from workers.page.blocks import (
    BOLD,
    BREAK,
    CODE,
    IMAGE,
    ITALIC,
    MATH,
    STRUCK,
    Block,
    BlockKind,
    Nest,
    Span,
)
from workers.page.inline import tidy
from workers.page.links import Links
from workers.page.markdown import nested, shared_depth

_TAGS = ((CODE, "code"), (ITALIC, "em"), (BOLD, "strong"), (STRUCK, "del"))


def to_text(blocks: list[Block]) -> list[str]:
    return nested(blocks, _plain_block, quote="")


def to_html(blocks: list[Block], links: Links) -> str:
    parts: list[str] = []
    before: tuple[Nest, ...] = ()
    for block in blocks:
        parts.append(_change_nests(before, block.nests) + _html_block(block, links))
        before = block.nests
    return "\n".join(parts) + _change_nests(before, ())


def preformatted(code: str, language: str) -> str:
    named = f' class="language-{escape(language)}"' if language else ""
    return f"<pre><code{named}>{escape(code, quote=False)}</code></pre>"


def _plain_block(block: Block) -> str:
    if block.rows:
        rows = [[_plain(cell).replace("\n", " ") for cell in row] for row in block.rows]
        return "\n".join("\t".join(row) for row in rows if any(row))
    return _plain(block.spans) if block.kind is BlockKind.PARAGRAPH else block.text


def _plain(spans: list[Span]) -> str:
    return "".join([span[0] for span in tidy([span for span in spans if span[1] != IMAGE])])


def _change_nests(before: tuple[Nest, ...], after: tuple[Nest, ...]) -> str:
    shared = shared_depth(before, after)
    closed, opened = list(before[shared:]), list(after[shared:])
    next_item = ""
    if closed and opened and closed[0].group and closed[0].group is opened[0].group:
        closed, opened, next_item = closed[1:], opened[1:], "</li><li>"
        if after[shared].tag == "ol" and after[shared].number != before[shared].number + 1:
            next_item = f'</li><li value="{after[shared].number}">'
    ends = [f"{'</li>' if nest.group else ''}</{nest.tag}>" for nest in reversed(closed)]
    starts = [
        f'<ol start="{nest.number}"><li>'
        if nest.tag == "ol" and nest.number != 1
        else f"<{nest.tag}>{'<li>' if nest.group else ''}"
        for nest in opened
    ]
    return "".join([*ends, next_item, *starts])


def _html_block(block: Block, links: Links) -> str:
    images = _html_inline(block.images, links) if block.images else ""
    if block.kind is BlockKind.CODE:
        return images + preformatted(block.text, block.language)
    if block.rows:
        rows = [
            "".join(f"<{tag}>{_html_inline(cell, links)}</{tag}>" for cell in row)
            for y, row in enumerate(block.rows)
            for tag in ["td" if y else "th"]
            if any(row)
        ]
        return images + "<table>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table>"
    tag = f"h{block.level}" if block.level else "p"
    return f"{images}<{tag}>{_html_inline(block.spans, links)}</{tag}>"


def _html_inline(spans: list[Span], links: Links) -> str:
    parts = []
    for text, marks, target in tidy(spans):
        url = escape(target and links.absolute(target))
        if marks == IMAGE:
            parts.append(url and f'<img src="{url}" alt="{escape(text)}">')
            continue
        html = "<br>" if marks & BREAK else escape(text, quote=False)
        html = rf"\({html}\)" if marks & MATH else html
        for mark, tag in _TAGS:
            html = f"<{tag}>{html}</{tag}>" if marks & mark else html
        parts.append(f'<a href="{url}">{html}</a>' if url else html)
    return "".join(parts)
