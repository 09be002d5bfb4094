"""Tables with no rules, found by the gaps that run down through several lines."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from workers.page.pdf.tables.geometry import (
    Grid,
    Row,
    Words,
    extend,
    is_number,
    lines_of,
    phrases_of,
)

_MAX_ROW_GAP = 2.5  # ems
_MAX_COLUMNS = 60

Column = tuple[float, float]  # left, right


def aligned_grids(words: Words) -> Iterator[Grid]:
    run: list[Row] = []
    columns: list[Column] = []
    for line in lines_of(words):
        phrases = phrases_of(line)
        near = run and line[0].top - run[-1][0][0].bottom < _MAX_ROW_GAP * line[0].word.size
        if near and (widened := _widened(columns, phrases)):
            run.append(phrases)
            columns = widened
            continue
        if run:
            yield _grid(run)
        run = [phrases] if 1 < len(phrases) <= _MAX_COLUMNS else []
        columns = _columns(run)
    if run:
        yield _grid(run)


def _columns(lines: list[Row], known: list[Column] | None = None) -> list[Column]:
    spans = [(phrase[0].left, phrase[-1].right) for line in lines for phrase in line]
    columns: list[Column] = []
    for left, right in sorted(spans + (known or [])):
        if columns and left <= columns[-1][1]:
            columns[-1] = columns[-1][0], max(right, columns[-1][1])
        else:
            columns.append((left, right))
    return columns


def _widened(columns: list[Column], phrases: Row) -> list[Column] | None:
    """The columns with this line in them. None if it would close a gap between two."""
    widened = _columns([phrases], columns)
    lefts = [left for left, _ in widened]
    kept = {bisect(lefts, left) for left, _ in columns}
    used = {bisect(lefts, phrase[0].left) for phrase in phrases}
    fits = len(kept) == len(columns) and len(used) == len(phrases) and used & kept
    return widened if fits and len(widened) <= _MAX_COLUMNS else None


def _grid(run: list[Row]) -> Grid:
    gaps = [0, *(below[0][0].y - above[0][0].y for above, below in pairwise(run))]
    row_gap = max(gaps)
    lefts = [left for left, _ in _columns(run)]
    grid: Grid = []
    for gap, line in zip(gaps, run, strict=True):
        row: Row = [[] for _ in lefts]
        for phrase in line:
            row[bisect(lefts, phrase[0].left) - 1] += phrase
        if grid and _continues(row, grid[-1], gap, row_gap):
            extend(grid[-1], row)
        else:
            grid.append(row)
    while grid and sum(map(bool, grid[-1])) < 2:
        grid.pop()  # A short line of the text that follows.
    return grid


def _continues(row: Row, above: Row, gap: float, row_gap: float) -> bool:
    """Whether the line holds the rest of cells that wrapped."""
    cells = [cell for cell in row if cell]
    if all(row) or any(map(is_number, cells)) or gap > 1.6 * cells[0][0].word.size:
        return False
    if any(cell and not start for cell, start in zip(row, above, strict=True)):
        return False
    return not row[0] or (gap < 0.95 * row_gap and not row[0][0].word.text[0].isupper())
