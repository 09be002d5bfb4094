"""Finds Markdown's fenced code blocks without parsing the rest of the page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# The most text that one search covers. A search cannot be interrupted, so a longer one in a
# thread would stall the event loop.
STRIDE = 1 << 15

# Indentation, quote marks and list bullets; the fence; its language; the rest of the line.
_FENCE_LINE = re.compile(
    r"((?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t]){0,80}+)"
    r"(`{3,200}+(?![^\n`]{0,999}+`)|~{3,200}+)[ \t]{0,99}(\S{0,40})[^\n]{0,999}\n?"
)
LIKE_A_FENCE = re.compile(r"[-*+>.)0-9 \t]{0,99}+(?:```|~~~)")
# A literal first and a plain class to look ahead with keep the search over every line quick.
_BEFORE_FENCE_LINE = re.compile(rf"\n(?={LIKE_A_FENCE.pattern})")
_LOOKAHEAD = 102


class Fence(NamedTuple):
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


def find_fences(text: str, start: int, stop: int) -> Iterator[Fence]:
    """Yield the fences that end after `start`. One still open at `stop` runs to the page's end."""
    lines = _fence_lines(text, stop)
    for line in lines:
        margin, marker, language = line.groups()
        if margin:
            margin = re.sub(r"[^>\t]", " ", margin)
        body_end = end = len(text)
        for later in lines:
            if not later[3] and later[2].startswith(marker) and _is_level_with(later[1], margin):
                body_end, end = later.span()
                break
        if end > start:
            yield Fence(line.start(), line.end(), body_end, end, margin, marker, language)


def outside_fences(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each stretch before, between and after the code blocks."""
    position = 0
    for fence in find_fences(text, 0, len(text)):
        yield position, fence.start
        position = fence.end
    yield position, len(text)


def strides(text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Split a stretch into pieces short enough to search, at line ends where there are any."""
    while start < stop:
        end = min(find(text, "\n", start + STRIDE, min(start + 2 * STRIDE, stop)) + 1, stop)
        yield start, end
        start = end


def find(text: str, needle: str, start: int, stop: int | None = None) -> int:
    """Like `str.find`, a stride at a time, but return `stop` if the needle is not there."""
    stop = len(text) if stop is None else stop
    while start < stop:
        found = text.find(needle, start, min(start + STRIDE + len(needle), stop))
        if found >= 0:
            return found
        start += STRIDE
    return stop


def _fence_lines(text: str, stop: int) -> Iterator[re.Match[str]]:
    if line := _FENCE_LINE.match(text):
        yield line
    for start in range(0, min(stop, len(text)), STRIDE):
        end = start + STRIDE
        stride = text[start : end + _LOOKAHEAD]
        if "`" not in stride and "~" not in stride:
            continue
        for newline in _BEFORE_FENCE_LINE.finditer(text, start, end + _LOOKAHEAD):
            if newline.start() < end and (line := _FENCE_LINE.match(text, newline.end())):
                yield line


def _is_level_with(margin: str, opening_margin: str) -> bool:
    """Whether a fence line can close the block, rather than being an example inside it."""
    return margin == opening_margin or (
        not margin.strip(" \t>")
        and margin.count(">") == opening_margin.count(">")
        and len(margin.expandtabs(4)) < len(opening_margin.expandtabs(4)) + 4
    )
