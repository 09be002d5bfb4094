"""Tables with no rules, found by the gaps that run down through several lines."""

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, pairwise

from workers.page.pdf.tables.geometry import (
    Grid,
    Row,
    Words,
    extend,
    is_number,
    lines_of,
    phrases_of,
    text_of,
    unstacked,
    words_of,
)

_MAX_ROW_GAP = 2.5  # ems
_MAX_COLUMNS = 60
_CURRENCIES = {"$", "€", "£", "¥"}

Column = tuple[float, float]  # left, right


def aligned_grids(words: Words) -> Iterator[Grid]:
    run: list[Row] = []
    columns: list[Column] = []
    for line in lines_of(words):
        phrases = _cells_of(line)
        near = run and line[0].top - run[-1][0][0].bottom < _MAX_ROW_GAP * line[0].word.size
        if near and (widened := _widened(columns, phrases)):
            run.append(phrases)
            columns = widened
            continue
        if run:
            yield _grid(run)
        run = [phrases] if 1 < len(phrases) <= _MAX_COLUMNS and not _is_sentence(phrases) else []
        columns = _columns(run)
    if run:
        yield _grid(run)


def _is_sentence(phrases: Row) -> bool:
    """A line of prose, in which justifying or a formula has opened a small gap."""
    size = phrases[0][0].word.size
    widest = max(after[0].left - before[-1].right for before, after in pairwise(phrases))
    return len(phrases) < 4 and max(map(len, phrases)) > 7 and widest < 1.5 * size


def _cells_of(line: Words) -> Row:
    """The line's phrases. A currency sign goes with its amount, and dots do not with theirs."""
    cells: Row = []
    for phrase in phrases_of(line):
        if cells and text_of(cells[-1]) in _CURRENCIES and is_number(phrase):
            cells[-1] += phrase
        elif len(phrase) > 1 and phrase[-2].word.text.endswith("...") and is_number(phrase[-1:]):
            cells += [phrase[:-1], phrase[-1:]]
        else:
            cells.append(phrase)
    return cells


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
    lefts = [left for left, _ in _columns(run)]
    lines: Grid = []
    for phrases in run:
        lines.append([[] for _ in lefts])
        for phrase in phrases:
            lines[-1][bisect(lefts, phrase[0].left) - 1] += phrase
    rows = _joined_as_drawn(lines)
    heights = [[word.y for word in words_of([row])] for row in rows]
    gaps = [0, *(min(below) - max(above) for above, below in pairwise(heights))]
    grid, row_gap = rows[:1], max(gaps)
    for gap, row in zip(gaps[1:], rows[1:], strict=True):
        if _continues(row, grid[-1], gap, row_gap):
            extend(grid[-1], row)
        else:
            grid.append(row)
    while grid and sum(map(bool, grid[-1])) < 2:
        grid.pop()  # A short line of the text that follows.
    return grid


def _joined_as_drawn(lines: Grid) -> Grid:
    """Most programs draw cell after cell, so lines whose words interleave are one row."""
    orders = [[word.order for word in words_of([line])] for line in lines]
    latest = list(accumulate(map(max, orders), max))
    earliest = list(accumulate(map(min, reversed(orders)), min))[::-1]
    cuts = [n for n in range(1, len(lines)) if latest[n - 1] < earliest[n]]
    if not cuts:
        return lines  # It was drawn column after column.
    rows = []
    for start, end in pairwise([0, *cuts, len(lines)]):
        for line in lines[start + 1 : end]:
            extend(lines[start], line)
        rows += unstacked(lines[start]) if end - start > 1 else [lines[start]]
    return rows


def _continues(row: Row, above: Row, gap: float, row_gap: float) -> bool:
    """Whether the line holds the rest of cells that wrapped."""
    cells = [cell for cell in row if cell]
    if gap > 1.6 * cells[0][0].word.size:
        return False
    initial = row[0][0].word.text[0] if row[0] else None
    if initial and initial.islower() and not any(above[1:]):
        return not text_of(above[0]).endswith(":")  # A label's figures are on its last line.
    if all(row):
        return False
    if figures := [start for cell, start in zip(row, above, strict=True) if is_number(cell)]:
        # A figure ends a sentence only if it is set closer than the rows are.
        is_text = all(len(start) > 2 and not is_number(start) for start in figures)
        return not initial and is_text and gap < 0.9 * row_gap
    if any(cell and not start for cell, start in zip(row, above, strict=True)):
        return False
    return not initial or (gap < 0.95 * row_gap and not initial.isupper())
