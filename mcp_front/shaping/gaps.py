"""Joins the chosen parts of a page, and marks each gap with the offset at which it begins."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from mcp_front.shaping.fences import Fence
from mcp_front.shaping.paging import cut
from mcp_front.shaping.sections import main_text
from mcp_front.wording import Sentence
from protocol.results import Page

GAP = "[… offset {}]"
_PAGE_MARK = re.compile(r"\[Page \d+[^\n]{0,80}\]")
_VISIBLE = re.compile(r"\S")


class Focused(Struct):
    text: str
    spans: list[tuple[int, int]]  # the start and end of each part shown
    gaps: list[int] = []  # the offsets in the gap marks
    next_offset: int | None = None  # set if the one part shown had to be cut
    is_entry: bool = False  # found by its name, not by ranking
    is_weak: bool = False
    warnings: list[Sentence] = []


class Part(NamedTuple):
    start: int
    end: int
    shown: str


def page_marks(page: Page, start: int = 0) -> list[tuple[int, str]]:
    """The `[Page N]` lines in a PDF's main text, which say what page to cite.

    Their places are counted from `start`.
    """
    if page.kind != "pdf":
        return []
    text = main_text(page)
    marks = {at: _PAGE_MARK.match(text, at) for at in sorted((page.anchors or {}).values())}
    # What follows the last page's text is on no page.
    return [(at - start, mark[0] if mark else "") for at, mark in marks.items()]


def page_mark_at(marks: Sequence[tuple[int, str]], offset: int) -> str | None:
    index = bisect_right(marks, offset, key=lambda mark: mark[0])
    return marks[index - 1][1] if index else None


class Source(NamedTuple):
    """One format of a page."""

    text: str
    is_markdown: bool = False
    base: int = 0  # the offset of its start, since offsets run through all the formats
    fence: Fence | None = None  # the code block that all the parts are in
    page_marks: Sequence[tuple[int, str]] = ()  # a PDF's, each with its place

    @property
    def gap_cost(self) -> int:
        return len(f"\n\n{GAP.format(self.base + len(self.text))}\n\n")

    def part(self, start: int, end: int) -> Part:
        shown = self.text[start:end].lstrip("\r\n").rstrip()
        if fence := self.fence:
            margin = "" if self.text[start - 1] == "\n" else fence.margin
            shown = f"{fence.opening}{margin}{shown}\n{fence.closing}"
        mark = page_mark_at(self.page_marks, start)
        is_marked = not mark or not shown or _PAGE_MARK.match(shown)
        return Part(start, end, shown if is_marked else f"{mark}\n\n{shown}")

    def join(self, parts: Iterable[Part]) -> Focused:
        """Takes at most one `gap_cost` for each part, and one more."""
        focused, pieces, position = Focused("", []), [], 0
        for start, end, shown in [*parts, Part(len(self.text), len(self.text), "")]:
            if visible := _VISIBLE.search(self.text, position, start):
                position = max(position, self.text.rfind("\n", position, visible.start()) + 1)
                focused.gaps.append(self.base + position)
                pieces.append(GAP.format(self.base + position))
            if shown:
                mark = page_mark_at(self.page_marks, start)
                if focused.spans and mark == page_mark_at(
                    self.page_marks, focused.spans[-1][1] - 1
                ):
                    shown = shown.removeprefix(f"{mark}\n\n")
                focused.spans.append((start, end))
                pieces.append(shown)
            position = end
        focused.text = "\n\n".join(pieces)
        return focused

    def alone(self, start: int, end: int, max_chars: int) -> Focused:
        """One part with no gap marks, or as much of it as fits."""
        if len(shown := self.part(start, end).shown) <= max_chars:
            return Focused(shown, [(start, end)])
        piece = cut(self.text[:end], start, max_chars, markdown=self.is_markdown)
        if piece.next_offset is None:
            return Focused(piece.text, [(start, end)])
        next_offset = self.base + piece.next_offset
        return Focused(piece.text, [(start, piece.next_offset)], next_offset=next_offset)
