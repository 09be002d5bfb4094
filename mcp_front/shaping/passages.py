"""Splits a page into passages, each of which knows the heading that it stands under."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_front.shaping.code import fenced_definitions
from mcp_front.shaping.fences import STRIDE, Fence, find, find_fences
from mcp_front.shaping.paging import split_point
from protocol.results import Section

NO_PARENT = -1
_LONGEST = 500
_LONGEST_TABLE_HEAD = 1800
_MOST_HEAD_LINES = 10
_CSV_CELL = re.compile(r'"[^"]*+"|[^,;\s][^,;\t]*+')
_LONGEST_TITLE = 400
_LONGEST_CODE = 100_000
# Past this many, small blocks are merged: each passage lengthens the garbage collector's pauses.
_MANY = 30_000
_TABLE_LEVEL = 7  # A table's head stands over its rows as a heading does, below every heading.

# The line of a `#` heading, or the line under a table's head or an underlined heading.
_TITLE_MARK = re.compile(r"\n(?:(#{1,6})[ \t]|(\| ?:?-)|(===|---)[=-]{0,400}\r?\n)")
_FIRST_HEADING = re.compile(r"(#{1,6})[ \t]")
# A blank line, or the start of a numbered item, which has none before it.
_BLOCK_GAP = re.compile(r"\n(?:[ \t\r]*+\n|(?=\d{1,3}\. ))")


class Passage(NamedTuple):
    start: int
    end: int
    parent: int  # the index of its heading or table head
    is_title: bool = False
    fence: Fence | None = None  # set on each piece of a code block too long to show whole


def split_passages(text: str, max_chars: int, *, markdown: bool) -> list[Passage]:
    """Return passages that cover the page, each short enough to show within `max_chars`."""
    splitter = _Splitter(text, max_chars)
    position = 0
    if markdown:
        for fence in find_fences(text, 0, len(text)):
            splitter.add_markdown(position, fence.start)
            splitter.add_code(fence)
            position = fence.end
        splitter.add_markdown(position, len(text))
    else:
        splitter.add_prose(0, len(text))
    return splitter.passages


def split_code(text: str, definitions: list[Section], max_chars: int) -> list[Passage]:
    splitter = _Splitter(text, max_chars)
    splitter.add_definitions(0, len(text), definitions)
    return splitter.passages


def split_rows(text: str, max_chars: int) -> list[Passage]:
    """A CSV file, whose header stands over the others as a table's head does."""
    splitter = _Splitter(text, max_chars)
    if start := _header_end(text):
        splitter.passages.append(Passage(0, start, NO_PARENT, is_title=True))
        splitter.open_titles.append((_TABLE_LEVEL, 0))
    splitter.add_prose(start, len(text))
    return splitter.passages


def _header_end(text: str) -> int:
    """An export may put a title or notes above the header. They fill few of the columns."""
    lines = text[:_LONGEST_TABLE_HEAD].split("\n")[:-1][:_MOST_HEAD_LINES]
    filled = [len(_CSV_CELL.findall(line)) for line in lines]
    last = next((n for n, count in enumerate(filled) if 2 * count > max(filled)), 0)
    return sum(len(line) + 1 for line in lines[: last + 1])


class _Splitter:
    def __init__(self, text: str, max_chars: int) -> None:
        self.text = text
        self.max_chars = max_chars
        # Sizes follow bytes, as a Chinese character says as much as three English ones.
        sample = text[:: len(text) // 500 + 1]
        density = len(sample.encode(errors="replace")) / len(sample) if sample else 1
        density = density if density > 2 else 1
        self.longest = min(int(_LONGEST / density), max(max_chars * 2 // 3, 20))
        self.passages: list[Passage] = []
        self.open_titles = [(0, NO_PARENT)]  # (level, index), outermost first

    def add_markdown(self, start: int, stop: int) -> None:
        for title_start, title_end, level in self._titles(start, stop):
            if title_start < start:
                continue
            self.add_prose(start, title_start)
            while self.open_titles[-1][0] >= level:
                self.open_titles.pop()
            self._add(Passage(title_start, title_end, self.open_titles[-1][1], True))
            self.open_titles.append((level, len(self.passages) - 1))
            start = title_end
            if level == _TABLE_LEVEL:
                while self.text.startswith("|", start, stop):
                    start = min(find(self.text, "\n", start, stop) + 1, stop)
                self.add_prose(title_end, start)
                self.open_titles.pop()
        self.add_prose(start, stop)

    def add_prose(self, start: int, stop: int, fence: Fence | None = None) -> None:
        text, longest, parent = self.text, self.longest, self.open_titles[-1][1]
        shortest = longest // 4  # Smaller blocks join the next: alone they say too little to rank.
        while start < stop:
            limit = min(start + longest, stop)
            if gap := _BLOCK_GAP.search(text, start + shortest, limit):
                end = gap.end()
            elif limit == stop:
                end = stop
            else:
                # Well short of the limit, so that the last piece of a paragraph is no scrap.
                end = split_point(text, start, start + longest * 3 // 4)
            if not text[start:end].isspace():
                self._add(Passage(start, end, parent, False, fence))
            start = end

    def add_code(self, fence: Fence) -> None:
        is_closed = fence.body_end < fence.end
        if is_closed and fence.end - fence.start <= min(self.max_chars, _LONGEST_CODE):
            self._add(Passage(fence.start, fence.end, self.open_titles[-1][1]))
        else:
            definitions = fenced_definitions(self.text, fence)
            self.add_definitions(fence.body_start, fence.body_end, definitions, fence)

    def add_definitions(
        self, position: int, stop: int, definitions: list[Section], fence: Fence | None = None
    ) -> None:
        """Each is one passage. A class, or one too long to show, is the title of its parts."""
        text, ends = self.text, [stop]

        def advance(to: int) -> None:
            nonlocal position
            while len(ends) > 1 and ends[-1] <= to:
                self.add_prose(position, ends[-1], fence)
                position = max(position, ends.pop())
                self.open_titles.pop()
            self.add_prose(position, to, fence)

        for i, definition in enumerate(definitions):
            if (start := definition.start) < position:
                continue
            advance(start)
            position, parent = definition.end, self.open_titles[-1][1]
            has_members = i + 1 < len(definitions) and definitions[i + 1].start < position
            is_split = position - start > self.max_chars * (0.25 if has_members else 0.9)
            if is_split:
                title = max(text.find(definition.title[:10], start, position), start)
                self.add_prose(start, line := max(text.rfind("\n", start, title) + 1, start), fence)
                start, position = line, min(find(text, "\n", title, position) + 1, position)
                self.open_titles.append((definition.level, len(self.passages)))
                ends.append(definition.end)
            self.passages.append(Passage(start, position, parent, is_split, fence))
        advance(stop)

    def _add(self, passage: Passage) -> None:
        if len(self.passages) > _MANY:
            last = self.passages[-1]
            if passage.end - last.start <= self.longest and last.fence is passage.fence:
                self.passages[-1] = Passage(last.start, passage.end, *last[2:])
                return
        self.passages.append(passage)

    def _titles(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """Yield the start, end and level of each heading and table head."""
        text = self.text
        for mark in self._title_marks(start, stop):
            line_start = mark.start() + (mark.re is _TITLE_MARK)
            end = min(find(text, "\n", line_start, stop) + 1, stop)
            if mark[1]:
                if end - line_start <= _LONGEST_TITLE:
                    yield line_start, end, len(mark[1])
                continue
            above = text.rfind("\n", max(mark.start() - _LONGEST_TABLE_HEAD, 0), mark.start()) + 1
            if end - above > _LONGEST_TABLE_HEAD or not (
                line := text[above : mark.start()].strip()
            ):
                continue
            if not mark[2]:
                yield above, end, 1 if mark[3] == "===" else 2
            elif line.startswith("|") and not text[line_start:end].strip("|:- \r\n"):
                yield above, end, _TABLE_LEVEL

    def _title_marks(self, start: int, stop: int) -> Iterator[re.Match[str]]:
        if start == 0 and (first := _FIRST_HEADING.match(self.text, 0, stop)):
            yield first
        start = max(start - 1, 0)
        while start < stop:
            end = find(self.text, "\n", start + STRIDE, stop)
            yield from _TITLE_MARK.finditer(
                self.text, start, min(end + 1, start + 2 * STRIDE, stop)
            )
            start = end
