"""Cuts a long page into excerpts that each read well alone.

An excerpt is exactly `text[offset:next_offset]`, white space included, so excerpts join up to the
page. The one addition is a pair of fence lines where a cut falls inside a code block.
"""

import re
import unicodedata
from dataclasses import dataclass

from mcp_front.shaping.fences import LIKE_A_FENCE, Fence, find_fences

_BLANK_LINE = re.compile(r"\n(?:[ \t\r]*+\n)+")
_HEADINGS = re.compile(r"(?:#{1,6} [^\n]*+\s*+)+")
_SENTENCE_ENDS = (". ", "? ", "! ", "。", "？", "！", "। ")
_JOINER = "\u200d"


@dataclass(frozen=True)
class TextPart:
    text: str
    next_offset: int | None  # None at the end of the page


def cut(text: str, offset: int, max_chars: int, *, markdown: bool) -> TextPart:
    """Return at most `max_chars` characters from `offset`, ending at the best edge in reach."""
    if offset < 0 or max_chars < 1:
        raise ValueError("offset must be at least 0, and max_chars at least 1")
    if offset >= len(text):
        return TextPart("", None)
    fences = _fences_in_reach(text, offset, max_chars) if markdown else []

    reopening = ""
    if fence := _fence_around(offset, fences):
        # Only an offset of the caller's own making lands on a fence line. Take the line whole.
        if offset < fence.body_start and fence.body_start - fence.start < max_chars // 2:
            offset = fence.start
        elif offset > fence.body_end:
            return cut(text, fence.end, max_chars, markdown=markdown)
        else:
            reopening = fence.opening + ("" if text[offset - 1] == "\n" else fence.margin)

    end = _choose_end(text, offset, offset + max_chars - len(reopening), max_chars, fences)
    excerpt = reopening + text[offset:end]
    if fence := _fence_around(end, fences):
        excerpt += ("" if excerpt.endswith("\n") else "\n") + fence.closing
    return TextPart(excerpt, end if end < len(text) else None)


def split_point(text: str, start: int, limit: int) -> int:
    """Where to end a piece of one long block: after a line, a sentence, a word or a character."""
    earliest = (start + limit) // 2
    if line_end := text.rfind("\n", earliest, limit) + 1:
        return line_end
    # A line that would fit in the next piece stays whole.
    line_end = text.rfind("\n", start, limit) + 1
    if line_end and (
        len(text) - line_end <= limit - start
        or text.find("\n", limit, line_end + limit - start) >= 0
    ):
        return line_end
    for marks in (_SENTENCE_ENDS, (" ", "\t", "，", "、")):
        found, mark = max((text.rfind(mark, earliest, limit), mark) for mark in marks)
        if found >= 0 and _can_begin_piece(text, found + len(mark)):
            return found + len(mark)
    nearby = range(limit, max(start, limit - 100), -1)
    return next((end for end in nearby if _can_begin_piece(text, end)), limit)


def _can_begin_piece(text: str, position: int) -> bool:
    """Not inside an accented letter or an emoji, nor where backticks would become a fence."""
    return position >= len(text) or not (
        unicodedata.category(text[position]).startswith("M")
        or _JOINER in text[position - 1 : position + 1]
        or text[position] in "\r\n"
        or LIKE_A_FENCE.match(text, position)
    )


def _fences_in_reach(text: str, offset: int, max_chars: int) -> list[Fence]:
    # Two excerpts ahead, to learn whether a fence would fit in the next one. An excerpt too small
    # for a fence's own lines and some code can only show it as plain text.
    return [
        fence
        for fence in find_fences(text, offset, offset + 2 * max_chars)
        if len(fence.opening + fence.margin + fence.closing) + 2 < max_chars
    ]


def _fence_around(position: int, fences: list[Fence]) -> Fence | None:
    for fence in fences:
        if fence.start < position < fence.end or position == fence.end == fence.body_end:
            return fence
    return None


def _choose_end(text: str, start: int, limit: int, max_chars: int, fences: list[Fence]) -> int:
    limit = min(limit, len(text))
    fence = _fence_around(limit, fences)
    if limit == len(text):
        room = max_chars - (limit - start) - (len(fence.opening + fence.margin) if fence else 0)
        if not fence or len(fence.closing) < room:
            return limit

    edge = _last_edge(text, start, limit, fences)
    if not fence and _HEADINGS.fullmatch(text, start, edge):  # A heading alone says nothing.
        return max(split_point(text, edge, limit), edge)
    if edge > start:
        # Split a block only if no excerpt could hold it, and this one would be mostly empty.
        reach = edge + max_chars
        if fence:
            fits_next = fence.end <= reach
        else:
            fits_next = len(text) <= reach or bool(_BLANK_LINE.search(text, limit - 1, reach))
        if fits_next or edge > (start + limit) // 2:
            return edge
    if not fence:
        return max(split_point(text, start, limit), edge)

    limit = min(limit - len(fence.closing) - 1, fence.body_end - 1)
    if limit > max(start, fence.body_start):
        return split_point(text, max(start, fence.body_start), limit)
    if fence.start > start:
        return fence.start
    return max(limit, start + 1)


def _last_edge(text: str, start: int, limit: int, fences: list[Fence]) -> int:
    """The last place between two blocks that does not part a heading from its text."""
    edges = [start]
    position = start
    for fence in fences:
        if fence.start > limit:
            break
        edges += (gap.end() for gap in _BLANK_LINE.finditer(text, position, fence.start))
        edges += (fence.start, fence.end)
        position = fence.end
    edges += (gap.end() for gap in _BLANK_LINE.finditer(text, position, limit))
    edges = sorted({edge for edge in edges if start <= edge <= limit and edge < len(text)})
    while len(edges) > 2 and _HEADINGS.fullmatch(text, edges[-2], edges[-1]):
        edges.pop()
    return edges[-1]
