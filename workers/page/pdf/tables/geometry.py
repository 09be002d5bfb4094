"""Words as a reader sees them: upright, in lines and phrases, and in the cells of a grid."""

import re
from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from workers.page.pdf.words import Word, upright

# A gap wider than this many ems is no space, even in a typewriter's font.
_PHRASE_GAP = 0.75
_NUMBER = re.compile(r"[-–−+(<>~$€£¥ ]*\d[\d.,:/ ]*[%)*€ ]*|[-–—]")


class Placed(Struct, eq=False, gc=False):
    """A word on the page turned so that most text is upright. Here y grows downward."""

    word: Word
    order: int  # in PDFium's text
    left: float
    top: float
    right: float
    bottom: float
    x: float  # of its centre
    y: float


Words = list[Placed]
Row = list[Words]
Grid = list[Row]


def place(words: list[Word], turn: int) -> Words:
    placed = []
    for order, word in enumerate(words):
        left, bottom, right, top = upright(word.box, turn) if turn else word.box
        x, y = (left + right) / 2, -(top + bottom) / 2
        placed.append(Placed(word, order, left, -top, right, -bottom, x, y))
    return placed


def lines_of(words: Iterable[Placed]) -> list[Words]:
    """From top to bottom and left to right, in whatever order the words were drawn."""
    lines: list[Words] = []
    limit = float("-inf")
    for word in sorted(words, key=attrgetter("y")):
        if word.y > limit:
            lines.append([])
            limit = word.y + word.word.size / 2
        lines[-1].append(word)
    return [sorted(line, key=attrgetter("left")) for line in lines]


def phrases_of(line: Words) -> list[Words]:
    phrases = [[line[0]]]
    for before, word in pairwise(line):
        if word.left - before.right > _PHRASE_GAP * word.word.size:
            phrases.append([])
        phrases[-1].append(word)
    return phrases


def text_of(words: Words) -> str:
    return " ".join(word.word.text for word in words)


def is_number(words: Words) -> bool:
    """A figure, or the dash that stands for none."""
    return 0 < len(words) < 5 and _NUMBER.fullmatch(text_of(words)) is not None


def words_of(grid: Grid) -> Words:
    return [word for row in grid for cell in row for word in cell]


def by_line(row: Row) -> Grid:
    """One row for each line of text in the row."""
    column = {word: number for number, cell in enumerate(row) for word in cell}
    grid = []
    for line in lines_of(column):
        grid.append(cells := [list[Placed]() for _ in row])
        for word in line:
            cells[column[word]].append(word)
    return grid


def unstacked(row: Row) -> Grid:
    """Parts rows that no rule parts: many full lines, or labelled figures one under another."""
    lines = by_line(row)
    full = sum(all(line) and not line[0][0].word.text[0].islower() for line in lines)
    if (len(lines) > 3 and full > 0.8 * len(lines)) or _is_drawn_across(lines):
        return lines
    rows: Grid = []
    figures: set[int] = set()
    for line in lines:
        found = {number for number, cell in enumerate(line) if number and is_number(cell)}
        if not rows or (line[0] and found and (found & figures or len(lines) > 5)):
            rows.append(line)
            figures = found
        else:
            extend(rows[-1], line)
            figures |= found
    return rows


def _is_drawn_across(lines: Grid) -> bool:
    """Cells that wrap are drawn one after another, so full lines drawn in turn are rows."""
    if len(lines) < 3 or any(sum(map(bool, line)) < 2 for line in lines):
        return False
    orders = [[word.order for word in words_of([line])] for line in lines]
    return all(max(above) < min(below) for above, below in pairwise(orders))


def extend(row: Row, more: Row) -> None:
    for cell, words in zip(row, more, strict=True):
        cell += words


def compact(grid: Grid) -> Grid:
    """Without empty rows and columns, and with each cell's words in PDFium's order."""
    rows = [row for row in grid if any(row)]
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    return [
        [sorted(cell, key=attrgetter("order")) for cell in row]
        for row in zip(*columns, strict=True)
    ]
