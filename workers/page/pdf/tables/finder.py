"""Takes a page's tables from the best evidence: first rules, then alignment."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

from workers.page.pdf.objects import Drawn
from workers.page.pdf.tables.aligned import aligned_grids
from workers.page.pdf.tables.checks import is_table
from workers.page.pdf.tables.geometry import Grid, Words, compact, place, words_of
from workers.page.pdf.tables.ruled import ruled_grids
from workers.page.pdf.tables.rules import read_plots, read_rules
from workers.page.pdf.words import Rect, Word

_MAX_WORDS = 10_000  # A page with more is a map or a poster.


class Table(NamedTuple):
    rows: list[list[list[Word]]]  # Rows of equally many cells; the first is the header.

    @property
    def words(self) -> list[Word]:
        return [word for row in self.rows for cell in row for word in cell]


def find_tables(visible: list[Word], paths: list[Drawn]) -> list[Table]:
    """No word is in two cells."""
    if not 4 <= len(visible) <= _MAX_WORDS:
        return []
    turn = mode([word.style.turn for word in visible])  # A wide table is often set sideways.
    words, tables = place(visible, turn), []
    free, (across, down) = set(words), read_rules(paths, turn)
    # On a typewritten page, monospace type is not a sign of code.
    is_typewritten = sum([word.style.is_monospace for word in visible]) > 0.98 * len(visible)

    def take(grids: Iterator[Grid], *, ruled: bool = False) -> None:
        for grid in map(compact, grids):
            held = words_of(grid)
            if not (ruled or is_typewritten) and all(w.word.style.is_monospace for w in held):
                continue
            if free.issuperset(held) and is_table(grid, across, ruled=ruled):
                free.difference_update(held)
                tables.append(Table([[[w.word for w in cell] for cell in row] for row in grid]))

    take(ruled_grids(across, down, words), ruled=True)
    # Outside rules, turned text is a stamp or the label of a chart.
    words = [word for word in words if word.word.style.turn == turn]
    take(aligned_grids([word for word in words if word in free]))
    for column in _page_columns([word for word in words if word in free]):
        take(aligned_grids(column))
    plots = read_plots(paths) if tables else []
    return [table for table in tables if not _surrounds(table.words, plots)]


def _surrounds(words: list[Word], plots: list[Rect]) -> bool:
    """Whether the middle of a plot is among the words, which are then a chart's labels."""
    if not plots:
        return False
    lefts, bottoms, rights, tops = zip(*[word.box for word in words], strict=True)
    left, bottom, right, top = min(lefts), min(bottoms), max(rights), max(tops)
    return any(
        left < (x0 + x1) / 2 < right and bottom < (y0 + y1) / 2 < top for x0, y0, x1, y1 in plots
    )


def _page_columns(words: Words) -> list[Words]:
    """The text, cut wherever it goes back up the page. Empty if it never does."""
    cuts = [n for n, (a, b) in enumerate(pairwise(words), 1) if a.y - b.y > 5 * b.word.size]
    return [words[start:end] for start, end in pairwise([0, *cuts, len(words)])] if cuts else []
