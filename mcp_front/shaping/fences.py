"""Finds Markdown's fenced code blocks without parsing the rest of the page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import merge

# The most text that one search covers. A search cannot be interrupted, so a longer one in a
# thread would stall the event loop.
STRIDE = 1 << 17

_LONGEST_MARGIN = 80
# Indentation, quote marks and list bullets, then the fence and its language.
FENCE_LINE = re.compile(
    r"((?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t]){0,80}+)(`{3,200}+|~{3,200}+)[ \t]{0,9}(\S{0,40})"
)
_BLANK_REST = re.compile(r"[ \t\r]{0,200}(?:\n|\Z)")


@dataclass(frozen=True, slots=True)
class Fence:
    start: int  # of the opening line
    body_start: int
    body_end: int
    end: int  # past the closing line; equal to body_end if the page never closes the fence
    margin: str  # what keeps a line inside the fence's list or quote
    marker: str
    language: str

    @property
    def opening(self) -> str:
        return f"{self.margin}{self.marker}{self.language}\n"

    @property
    def closing(self) -> str:
        return f"{self.margin}{self.marker}"


def find_fences(text: str, stop: int) -> Iterator[Fence]:
    """Yield, in order, the fences that open before `stop`."""
    lines = merge(_fence_lines(text, "```"), _fence_lines(text, "~~~"), key=re.Match.start)
    for line in lines:
        if line.start() >= stop:
            return
        margin, marker, language = line.groups()
        body_start = min(find(text, "\n", line.end()) + 1, len(text))
        if marker[0] == "`" and find(text, "`", line.end(2), body_start) < body_start:
            continue  # Inline code that happens to begin a line.
        if margin:
            margin = re.sub(r"[^>\t]", " ", margin)
        body_end = end = len(text)
        for later in lines:
            if later[2].startswith(marker) and _is_level_with(later[1], margin):
                rest = _BLANK_REST.match(text, later.end(2))
                if rest:
                    body_end, end = later.start(), rest.end()
                    break
        yield Fence(line.start(), body_start, body_end, end, margin, marker, language)


def find(text: str, needle: str, start: int, stop: int | None = None) -> int:
    """Like `str.find`, a stride at a time, but return `stop` if the needle is not there."""
    stop = len(text) if stop is None else stop
    while start < stop:
        found = text.find(needle, start, min(start + STRIDE + len(needle), stop))
        if found >= 0:
            return found
        start += STRIDE
    return stop


def _fence_lines(text: str, run: str) -> Iterator[re.Match[str]]:
    position = 0
    while (position := find(text, run, position)) < len(text):
        line_start = text.rfind("\n", max(position - _LONGEST_MARGIN, 0), position) + 1
        line = FENCE_LINE.match(text, line_start)
        if line and line.start(2) == position:
            yield line
        position = find(text, "\n", position)


def _is_level_with(margin: str, opening_margin: str) -> bool:
    """Whether a fence line can close the block, rather than being an example inside it."""
    return margin == opening_margin or (
        not margin.strip(" \t>")
        and margin.count(">") == opening_margin.count(">")
        and len(margin.expandtabs(4)) < len(opening_margin.expandtabs(4)) + 4
    )
