"""Writes blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Callable
from itertools import groupby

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
    one_line,
)
from workers.page.inline import tidy
from workers.page.links import Links

_EMPHASES = ((STRUCK, "~~"), (BOLD, "**"), (ITALIC, "*"))
# Only what would be read as syntax is escaped: snake_case and 2 * 3 stay as they are, and so
# does the TeX that a page leaves for MathJax.
_MAY_BE_SYNTAX = re.compile(r"[\\`*_<\]&~]")
_SYNTAX = re.compile(
    r"(?=[\\$`*_<(:&~])(?:"  # Most characters need no further look.
    r"(?P<tex>\\\((?:[^<`\\]|\\[^<`()])++\\\)|\\\[(?:[^<`\\]|\\[^<`\[\]])++\\\]"
    r"|\$\$[^<`$]++\$\$"
    r"|\$(?=[^\s\d])[^<`$]{1,200}(?<=\S)\$(?!\d))"
    r"|\\(?![\w ])|\\(?=_)|`|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_]|\()"
    r"|<(?=[A-Za-z/!?])|(?<=\])[(:]|&(?=#?\w{1,32};)|~(?=~)|(?<=~)~)"
)
_BLOCK_START = re.compile(
    r"^(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+*] |[-=+|: ]+$))", re.M
)
_BRACKETED = re.compile(r"\([^()]*\)")
_BRACKET = re.compile(r"[()]")
_CLOSING_HASHES = re.compile(r"(?<![^ ])(?=#+$)")
_BACKTICKS = re.compile(r"`+")


def to_markdown(blocks: list[Block], links: Links) -> list[str]:
    def body(block: Block) -> str:
        text = _block(block, links)
        if block.images and (images := _inline(block.images, links)):
            return f"{images}\n\n{text}"
        return text

    return nested(blocks, body, quote="> ")


def nested(blocks: list[Block], write: Callable[[Block], str], *, quote: str) -> list[str]:
    """Each written block, under the markers of its lists and quotations, and the gap after it."""
    parts: list[str] = []
    before: tuple[Nest, ...] = ()
    for block in blocks:
        text, nests = write(block), block.nests
        if not nests:
            parts += ("\n\n", text)
        else:
            shared = shared_depth(before, nests)
            markers = [_marker(nest, quote) for nest in nests]
            indents = [marker if marker == quote else " " * len(marker) for marker in markers]
            outer, indent = "".join(indents[:shared]), "".join(indents)
            if (label := nests[-1].label) and shared < len(nests):
                text = (
                    f"{label}. {text}" if block.kind is BlockKind.PARAGRAPH else f"{label}.\n{text}"
                )
            first, *rest = text.split("\n")
            lines = [outer + "".join(markers[shared:]) + first]
            lines += [indent + line if line else indent.rstrip() for line in rest]
            is_tight = _continues_list(before, nests, shared)
            parts += ("\n" if is_tight else f"\n{outer.rstrip()}\n", "\n".join(lines))
        before = nests
    return [*parts[1:], ""] if parts else []


def shared_depth(before: tuple[Nest, ...], nests: tuple[Nest, ...]) -> int:
    return sum(a is b for a, b in zip(before, nests, strict=False))


def fenced(code: str, language: str) -> str:
    fence = "`" * max(3, _longest_backticks(code) + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def _marker(nest: Nest, quote: str) -> str:
    return {"ul": "- ", "ol": f"{nest.number}. "}.get(nest.tag, quote)


def _continues_list(before: tuple[Nest, ...], nests: tuple[Nest, ...], shared: int) -> bool:
    if shared == len(nests) or (item := nests[shared]).group is None:
        return False
    if shared < len(before):
        return before[shared].group is item.group
    return shared > 0 and (item.tag == "ul" or item.number == 1)


def _block(block: Block, links: Links) -> str:
    if block.kind is BlockKind.CODE:
        return fenced(block.text, block.language)
    if block.kind is BlockKind.MATH:
        return f"$$\n{block.text}\n$$"
    if block.rows:
        rows = [
            [_inline(cell, links).replace("|", r"\|").replace("\n", "<br>") for cell in row]
            for row in block.rows
        ]
        rows.insert(1, ["---"] * len(rows[0]))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if block.kind is BlockKind.HEADING:
        # A heading's link to itself and its bold type say nothing more.
        spans = [(text, m & ~BOLD, "" if to[:1] == "#" else to) for text, m, to in block.spans]
        text = _inline(spans, links).replace("\n", " ")
        if text.endswith("#"):
            text = _CLOSING_HASHES.sub(_backslash, text)
        return f"{'#' * block.level} {text}"
    text = _inline(block.spans, links)
    if "\n" not in text and not _BLOCK_START.match(text):
        return text
    return escaped_block_starts(text).replace("\n", "  \n")


def escaped_block_starts(text: str) -> str:
    """So that no line of a paragraph is taken for a heading, a list or a quotation."""
    return _BLOCK_START.sub(_backslash, text)


def _backslash(match: re.Match[str]) -> str:
    return match[0] + "\\"


def _inline(spans: list[Span], links: Links) -> str:
    if len(spans) == 1 and not (spans[0][1] or spans[0][2]):
        return escaped(one_line(spans[0][0]))

    def link_of(span: Span) -> tuple[str | None, bool]:
        # Text whose link is dropped joins its neighbours: two code spans must not touch.
        return (span[2] and links.absolute(span[2])) or None, span[1] == IMAGE

    parts: list[str] = []
    for (url, is_image), group in groupby(tidy(spans), link_of):
        run = list(group)
        text = _emphasised(run)
        if url:
            if "[" in text or "]" in text:
                text = _emphasised(run, in_link=True)
            if ("(" in url or ")" in url) and _BRACKET.search(_BRACKETED.sub("", url)):
                url = url.replace("(", "%28").replace(")", "%29")
            if parts and parts[-1].endswith("!"):
                parts[-1] = parts[-1][:-1] + r"\!"
            parts.append(f"{'!' * is_image}[{text}]({url})")
        elif not is_image:
            parts.append(text)
    return "".join(parts).strip()


def _emphasised(spans: list[Span], written: int = 0, *, in_link: bool = False) -> str:
    """`written` holds the marks that the text around these spans has already opened."""
    used = 0
    for span in spans:
        used |= span[1]
    if not (used := used & ~written):
        return _literal(spans, 0, in_link)
    for mark, sign in _EMPHASES:
        if used & mark:
            parts = []
            for is_marked, run in groupby(spans, lambda span: span[1] & mark):  # noqa: B023
                text = _emphasised(list(run), written | mark, in_link=in_link)
                has_words = is_marked and any(map(str.isalnum, text))
                parts.append(f"{sign}{text}{sign}" if has_words else text)
            return "".join(parts)
    runs = groupby(spans, lambda span: span[1] & (CODE | MATH | BREAK))
    return "".join([_literal(list(run), marks, in_link) for marks, run in runs])


def _literal(spans: list[Span], marks: int, in_link: bool) -> str:
    if marks & MATH:
        return "".join(f"${span[0]}$" for span in spans)
    if marks & CODE:
        code = "".join(span[0] for span in spans)
        ticks = "`" * (_longest_backticks(code) + 1)
        return f"`{code}`" if len(ticks) == 1 else f"{ticks} {code} {ticks}"
    text = escaped("".join([span[0] for span in spans]))
    return text.replace("[", r"\[").replace("]", r"\]") if in_link else text


def escaped(text: str) -> str:
    if not _MAY_BE_SYNTAX.search(text):
        return text
    return _SYNTAX.sub(lambda match: match["tex"] or "\\" + match[0], text)


def _longest_backticks(code: str) -> int:
    return max(map(len, _BACKTICKS.findall(code)), default=0)
