"""Tables whose rules cross. The rules say where each cell is, empty or not."""

from bisect import bisect
from collections.abc import Iterator

from workers.page.pdf.tables.geometry import (
    Grid,
    Words,
    is_number,
    lines_of,
    phrases_of,
    text_of,
    unstacked,
)
from workers.page.pdf.tables.rules import SNAP, Rule

_MAX_RULES = 400  # More in one direction are a drawing, and too many to compare in pairs.


class _Axis:
    """Parallel rules, and the bands that they make between two outer edges."""

    def __init__(self, rules: list[Rule], crossing: list[Rule]) -> None:
        self._rules: dict[float, list[Rule]] = {}
        for rule in rules:
            self._rules.setdefault(rule.at, []).append(rule)
        self.start = min(rule.start for rule in crossing)
        self.end = max(rule.end for rule in crossing)
        self.cuts = sorted(at for at in self._rules if self.start + SNAP < at < self.end - SNAP)

    def band(self, place: float) -> int:
        return bisect(self.cuts, place)

    def is_open(self, band: int, along: float) -> bool:
        """Whether no rule parts the band from the one before it, at that place along it."""
        return band > 0 and not any(r.reaches(along) for r in self._rules[self.cuts[band - 1]])


def ruled_grids(across: list[Rule], down: list[Rule], words: Words) -> Iterator[Grid]:
    if max(len(across), len(down)) > _MAX_RULES:
        return
    for horizontal, vertical in _lattices(across, down):
        rows, columns = _Axis(horizontal, vertical), _Axis(vertical, horizontal)
        if not (rows.cuts and columns.cuts):
            continue
        inside = [w for w in words if rows.start < w.y < rows.end]
        grid = _cells(rows, columns, [w for w in inside if columns.start < w.x < columns.end])
        if not _hides_columns(grid):
            yield _rows(grid, rows)


def _lattices(across: list[Rule], down: list[Rule]) -> list[tuple[list[Rule], list[Rule]]]:
    """The groups of rules that touch one another."""
    groups: list[tuple[list[Rule], set[Rule]]] = []
    for rule in across:
        horizontal = [rule]
        vertical = {other for other in down if other.reaches(rule.at) and rule.reaches(other.at)}
        if vertical:
            for group in [group for group in groups if not vertical.isdisjoint(group[1])]:
                groups.remove(group)
                horizontal += group[0]
                vertical |= group[1]
            groups.append((horizontal, vertical))
    return [(horizontal, list(vertical)) for horizontal, vertical in groups]


def _cells(rows: _Axis, columns: _Axis, words: Words) -> Grid:
    grid: Grid = [[[] for _ in range(len(columns.cuts) + 1)] for _ in range(len(rows.cuts) + 1)]
    for line in lines_of(words):
        for phrase in phrases_of(line):
            column = columns.band(phrase[0].x)
            first = columns.band(phrase[0].left + 1)
            if columns.band(phrase[-1].right - 1) > first and columns.is_open(
                first + 1, phrase[0].y
            ):
                # It is in a merged cell, whose text goes in the first of its columns.
                column = first
                while columns.is_open(column, phrase[0].y) and not any(
                    columns.band(other.x) == column - 1 for other in line
                ):
                    column -= 1
            reached = column
            for word in phrase:
                while reached < columns.band(word.x):
                    reached += 1
                    if not columns.is_open(reached, word.y):
                        column = reached
                grid[rows.band(word.y)][column].append(word)
    return grid


def _hides_columns(grid: Grid) -> bool:
    """Whether cells hold figures side by side, so that only some columns are ruled."""
    lines = [line for row in grid for cell in row for line in lines_of(cell)]
    # A currency sign often stands apart from its amount.
    crowded = sum(
        len(phrases) > 1 and is_number(phrases[-1]) and len(text_of(phrases[-2])) > 1
        for phrases in map(phrases_of, lines)
    )
    return crowded > 0.2 * len(lines)


def _rows(grid: Grid, rows: _Axis) -> Grid:
    parts = [unstacked(row) for row in grid]
    for band in range(len(grid) - 1, 0, -1):
        if len(parts[band]) == 1 and len(parts[band - 1]) <= 1:
            # A cell that spans rows goes in the first of them.
            for column, cell in enumerate(parts[band][0]):
                if cell and rows.is_open(band, cell[0].x):
                    parts[band - 1] = parts[band - 1] or [[[] for _ in grid[0]]]
                    above = parts[band - 1][0][column]
                    if not (is_number(above) and is_number(cell)):
                        above += cell
                        cell.clear()
    return [row for part in parts for row in part]
