"""Tells a table from other things that stand in columns: prose, code, formulas and lists."""

import re
from itertools import pairwise
from statistics import median

from workers.page.pdf.tables.geometry import (
    Grid,
    Words,
    is_number,
    lines_of,
    text_of,
    words_of,
)
from workers.page.pdf.tables.rules import Rule

_LEADER = re.compile(r"(?:[.·] ?){5}|\. \.$")
_MARKER = re.compile(r"[^\w\s]|o|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|\[[\w ]+\]|\d+(?:\.\d+)+\.")
_CODE = re.compile(r"[=;{}#<>\[\]\"_]|\w\(|//|/\*")
_COMMENT_MARKS = {"#", "##", "//", "/*", "--", ";", ";;"}
_NAME = re.compile(r"[^\W\d_]{2}")
_RELATION = re.compile(r"[=≈≡≤≥∝]")
_EQUATION_NUMBER = re.compile(r"[.,]? ?\((?:[A-Z]\.?)?\d{1,3}(?:\.\d+)?[a-z]?\)")
_PROSE_WIDTH = 11  # ems
_MAX_FORM_ROWS = 15


def is_table(grid: Grid, across: list[Rule], *, ruled: bool) -> bool:
    if len(grid) < 2 or len(grid[0]) < 2:
        return False
    columns = [[cell for cell in column if cell] for column in zip(*grid, strict=True)]
    full_rows = sum(sum(map(bool, row)) > 1 for row in grid)
    cells = [cell for column in columns for cell in column]
    texts = [text_of(cell) for cell in cells]
    if full_rows < max(2, 0.4 * len(grid)) or len(cells) < 0.25 * len(grid) * len(columns):
        return False
    if ruled:
        return True
    has_figures = any(sum(map(is_number, c)) >= max(1, len(c) / 2) for c in columns[1:])
    is_form = all(cell[-1].word.text.endswith((":", "：")) for cell in columns[0])
    if full_rows < 3 and not (
        is_form or (has_figures and len(columns) > 2) or _is_drawn_down(columns[0])
    ):
        return False
    has_header = all(cell and cell[0].word.bold for cell in grid[0]) or _is_ruled_off(grid, across)
    return not (
        len(cells) < 0.45 * len(grid) * len(columns)
        or sum(_NAME.search(text) is not None for text in texts) < 2
        or _is_contents(grid, texts)
        or _is_formula(grid, columns, texts)
        or _is_list(columns, is_headed=has_header or _is_drawn_down(columns[0]))
        or any(_is_comments(column) for column in columns[1:])
        or _is_code(words_of(grid), texts, has_figures=has_figures)
        or _is_prose(columns, is_data=has_figures or is_form)
    )


def _is_ruled_off(grid: Grid, across: list[Rule]) -> bool:
    """Whether a rule runs under the first row, and another over it or under the last."""
    first, second, last = (words_of([grid[index]]) for index in (0, 1, -1))
    reach = 2 * first[0].word.size
    heights = [r.at for r in across if r.reaches(first[0].x) and r.reaches(first[-1].x)]
    top, foot = min(word.y for word in first), max(word.y for word in last)
    under, below = max(word.y for word in first), min(word.y for word in second)
    return any(under < at < below for at in heights) and any(
        top - reach < at < top or foot < at < foot + reach for at in heights
    )


def _is_contents(grid: Grid, texts: list[str]) -> bool:
    """Page numbers that count up, or that dots lead to. Dots may also lead to rows of figures."""
    if any(
        _LEADER.search(text_of(cell)) and _NAME.search(text_of(cell))
        for row in grid
        for cell in row[1:]
    ):
        return True
    figures = sum(sum(map(is_number, row[1:])) > 1 for row in grid)
    last = [text_of(row[-1]) for row in grid if row[-1]]
    counts_up = all(map(str.isdecimal, last)) and last == sorted(last, key=lambda n: (len(n), n))
    if counts_up and len(last) > 2 and not _is_drawn_down([row[0] for row in grid if row[0]]):
        return figures == 0
    return figures < len(grid) / 2 and any(map(_LEADER.search, texts))


def _is_formula(grid: Grid, columns: list[list[Words]], texts: list[str]) -> bool:
    """Equations with their numbers, or with fractions and limits, whose rows overlap.

    An account puts losses in brackets too, but under a heading.
    """
    last = [text for cell in columns[-1] if (text := text_of(cell)) not in ".,"]
    if last and all(map(_EQUATION_NUMBER.fullmatch, last)):
        return not any(is_number(row[-2]) for row in grid) or any(map(_RELATION.search, texts))
    if not any(map(_RELATION.search, texts)):
        return False
    rows = [words_of([row]) for row in grid]
    overlaps = sum(
        min(word.y for word in below) - max(word.y for word in above) < 0.8 * below[0].word.size
        for above, below in pairwise(rows)
    )
    return overlaps >= len(rows) / 3


def _is_comments(column: list[Words]) -> bool:
    marks = sum(len(cell) > 1 and cell[0].word.text in _COMMENT_MARKS for cell in column)
    return marks > len(column) / 2


def _is_list(columns: list[list[Words]], *, is_headed: bool) -> bool:
    """Items after a bullet or a log's prefix, or terms before definitions: better as lines."""
    if len(columns) > 2:
        return False
    marked = [sum(bool(_MARKER.fullmatch(text_of(x))) for x in c) >= len(c) / 2 for c in columns]
    is_log = len(columns[0]) > 2 and len({text_of(cell) for cell in columns[0]}) == 1
    return marked[0] or is_log or (not is_headed and (marked[1] or _is_wide(columns[1])))


def _is_code(words: Words, texts: list[str], *, has_figures: bool) -> bool:
    """A typewriter's font is code, unless it is a plain statement of figures."""
    pitches = [
        (word.right - word.left) / len(text) / word.word.size
        for word in words
        if (text := word.word.text).isascii() and not text.isdigit() and word.word.size
    ]
    if not pitches:
        return False
    usual = median(pitches)
    if sum(abs(pitch - usual) < 0.01 for pitch in pitches) < 0.8 * len(pitches):
        return False
    return not has_figures or sum(_CODE.search(text) is not None for text in texts) > 1


def _is_prose(columns: list[list[Words]], *, is_data: bool) -> bool:
    """Whether a column reads on down the page, so that rows would break its order."""
    drawn_down = [_is_drawn_down(column) for column in columns]
    wide = [_is_wide(column) for column in columns]
    running = [w and _runs_on(column) for w, column in zip(wide, columns, strict=True)]
    if sum(running) > 1 or any(r and d for r, d in zip(running, drawn_down, strict=True)):
        return True
    if not any(drawn_down):
        return False
    if sum(wide) > 1:
        return True
    # What is left is values drawn after their labels, or an index, or a row of authors.
    lefts = [cell[0].left for cell in columns[0]]
    is_flush = max(lefts) - min(lefts) < 1
    is_paired = len(columns) == 2 and len(columns[1]) <= len(columns[0]) <= _MAX_FORM_ROWS
    return not (is_data or (is_flush and is_paired and not any(wide)))


def _is_drawn_down(column: list[Words]) -> bool:
    following = sum(below[0].order == above[-1].order + 1 for above, below in pairwise(column))
    return following > 0.6 * (len(column) - 1) > 0


def _is_wide(column: list[Words]) -> bool:
    lines = [line for cell in column for line in lines_of(cell)]
    ems = [(line[-1].right - line[0].left) / (line[0].word.size or 1) for line in lines]
    return median(ems) > _PROSE_WIDTH


def _runs_on(column: list[Words]) -> bool:
    """Whether cells start in the middle of a sentence."""
    starts = [cell[0].word.text[0] for cell in column]
    return sum(start.isalpha() and not start.isupper() for start in starts) > 0.4 * len(starts)
