"""Takes each page's tables from the best evidence: rules, then the library, then alignment."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from workers.page.pdf.tables.aligned import aligned_grids
from workers.page.pdf.tables.checks import is_table
from workers.page.pdf.tables.geometry import (
    Grid,
    PageWords,
    Words,
    compact,
    lines_of,
    phrases_of,
    place,
    turn_of,
    words_of,
)
from workers.page.pdf.tables.library import Layout, layouts, library_grids
from workers.page.pdf.tables.ruled import ruled_grids
from workers.page.pdf.words import Word

_MAX_WORDS = 10_000  # A page with more is a map or a poster.


class Table(NamedTuple):
    rows: list[list[list[Word]]]  # Rows of equally many cells; the first is the header.

    @property
    def words(self) -> list[Word]:
        return [word for row in self.rows for cell in row for word in cell]


def find_tables(body: bytes, pages: dict[int, PageWords]) -> dict[int, list[Table]]:
    """Pages count from 0. No word is in two cells."""
    likely = {number: page for number, page in pages.items() if _may_hold_table(page)}
    seen = layouts(body, likely) if likely else {}
    found = {n: _tables(page, seen.get(n, Layout([], [], []))) for n, page in likely.items()}
    return {number: tables for number, tables in found.items() if tables}


def _may_hold_table(page: PageWords) -> bool:
    """Whether two lines have a gap at the same place. Most pages of prose have none."""
    if not 4 <= len(page.words) <= _MAX_WORDS:
        return False
    gaps = [
        (before[-1].right, after[0].left)
        for line in lines_of(place(page))
        for before, after in pairwise(phrases_of(line))
    ]
    return any(second[0] < first[1] for first, second in pairwise(sorted(gaps)))


def _tables(page: PageWords, layout: Layout) -> list[Table]:
    tables = []
    words, turn = place(page), turn_of(page)
    free = set(words)

    def take(grids: Iterator[Grid], *, ruled: bool = False) -> None:
        for grid in map(compact, grids):
            held = words_of(grid)
            if free.issuperset(held) and is_table(grid, ruled=ruled):
                free.difference_update(held)
                tables.append(Table([[[w.word for w in cell] for cell in row] for row in grid]))

    take(ruled_grids(layout.across, layout.down, words), ruled=True)
    # Outside rules, turned text is a stamp or the label of a chart.
    words = [word for word in words if word.word.style.turn == turn]
    take(library_grids(layout, words))
    take(aligned_grids([word for word in words if word in free]))
    for column in _page_columns([word for word in words if word in free]):
        take(aligned_grids(column))
    return tables


def _page_columns(words: Words) -> list[Words]:
    """The text, cut wherever it goes back up the page. Empty if it never does."""
    cuts = [n for n, (a, b) in enumerate(pairwise(words), 1) if a.y - b.y > 5 * b.word.size]
    return [words[start:end] for start, end in pairwise([0, *cuts, len(words)])] if cuts else []
