"""Drops the targets of Markdown's links from a result, and keeps their text.

This runs on the excerpt, after the cut, so offsets always count the page with every target in it.
"""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from mcp_front.shaping.fences import outside_fences, strides
from mcp_front.shaping.sections import LIST_MARK, PERMALINK_MARKS
from protocol.url_fragments import fragment_of, is_hash_route

LINK_TARGETS = ("once", "all", "none")

_LABEL = r"(?:\\.|[^\[\]\\\n]|\[(?:\\.|[^\[\]\\\n])*+\]){0,2000}+"
_ADDRESS = r"<[^<>\n]*+>|(?:[^\s()]|\([^\s()]*+\))++"
_TITLE = r"""(?: ++(?:"[^"\n]{0,500}+"|'[^'\n]{0,500}+'))?"""
# Escapes, code and formulas are matched only so that a link is not looked for inside them.
_INLINE = re.compile(
    r"(?=[\\`$<!\[]|^ )(?:"  # One quick test at most characters, in place of one for each branch.
    r"\\.|(?P<ticks>`++)(?:(?:[^`\n]++|\n(?![ \t]*+\n)|`++){1,200}?(?<!`)(?P=ticks)(?!`))?"
    r"|\$\$[^$]{1,2000}+\$\$|<(?P<tag>pre|code)\b[^<>]{0,200}+>[^<]*+</(?P=tag)>"
    rf"|!?\[(?P<label>{_LABEL})\]\((?P<address>{_ADDRESS}){_TITLE}\)"
    rf"|^ {{0,3}}\[(?!\^){_LABEL}\]:[ \t]*+(?P<defined>{_ADDRESS}){_TITLE}[ \t\r]*+$\n?)",
    re.M,
)
_LIKE_AN_ADDRESS = re.compile(
    r"[a-z]{3,9}:|[^/#]*+[/#]|.*\.[a-z]\w{1,4}$", re.I
)  # `f[i](x)` is not
_TOUCHING = re.compile(r"[^`\\]`\0`[^`]")
_INDENTED = re.compile(r"^(?:(?: {4}|\t)[^\n]*+\n*+)++", re.M)
_IN_A_LIST = re.compile(rf"[ \t]|{LIST_MARK}")


def drop_targets(markdown: str, keep: str, page_url: str) -> str:
    """`keep` is one of LINK_TARGETS."""
    if keep == "all" or not ("](" in markdown or "]:" in markdown):
        return markdown
    this_page, seen = unquote(page_url.partition("#")[0]), set[str]()
    this_route = _route(fragment_of(page_url))

    def rewrite(found: re.Match[str]) -> str:
        address = (found["address"] or found["defined"] or "").strip("<>")
        if not _LIKE_AN_ADDRESS.match(address):
            return found[0]
        label = written = found["label"] or ""  # A reference's definition shows no text.
        if "](" in label:  # a linked image
            label = _INLINE.sub(rewrite, label)
        base, _, fragment = address.partition("#")
        is_here = unquote(base) in ("", this_page) and _route(fragment) == this_route
        if is_here and not label.strip(PERMALINK_MARKS):
            return ""
        if keep == "none" or is_here or address in seen:
            return label
        seen.add(address)
        return found[0].replace(written, label, 1)

    pieces, position = [], 0
    for prose in _prose(markdown):
        for start, stop in strides(markdown, *prose):
            pieces += [markdown[position:start], _rewritten(markdown[start:stop], rewrite)]
            position = stop
    return "".join([*pieces, markdown[position:]])


def _rewritten(text: str, rewrite: Callable[[re.Match[str]], str]) -> str:
    """Two code spans that a link kept apart become one: touching, their backticks would show."""
    parts, position = [""], 0
    for found in _INLINE.finditer(text):
        new = rewrite(found)
        if found.start() == position and _TOUCHING.search(f"{parts[-1][-2:]}\0{new[:2]}"):
            parts[-1:] = parts[-1][:-1], new[1:]
        else:
            parts += text[position : found.start()], new
        position = found.end()
    return "".join([*parts, text[position:]])


def _route(fragment: str) -> str | None:
    return fragment if is_hash_route(fragment) else None


def _prose(markdown: str) -> Iterator[tuple[int, int]]:
    """Yield the stretches outside code blocks, fenced or indented."""
    for start, stop in outside_fences(markdown):
        for block in _INDENTED.finditer(markdown, start, stop):
            before = markdown[start : block.start()].rstrip().rpartition("\n")[2]
            yield start, block.end() if _IN_A_LIST.match(before) else block.start()
            start = block.end()
        yield start, stop
