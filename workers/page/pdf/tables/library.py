"""What liteparse sees on a page: the rules drawn on it, and the outlines of tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from workers.page.pdf.tables.geometry import (
    Grid,
    PageWords,
    Placed,
    Row,
    Words,
    lines_of,
    phrases_of,
    turn_of,
    unstacked,
    words_of,
)
from workers.page.pdf.tables.ruled import Rule

if TYPE_CHECKING:
    from liteparse.types import AnnotationRect, LayoutBlock, ParsedPage

_THICKEST_RULE = 3
_MAX_STRAYS = 0.1


class Layout(NamedTuple):
    across: list[Rule]
    down: list[Rule]
    tables: list[LayoutBlock]


def layouts(body: bytes, pages: dict[int, PageWords]) -> dict[int, Layout]:
    """One call for all the pages, since opening a long file costs as much as 100 of them."""
    from liteparse import LiteParse, ParseError

    parser = LiteParse(
        ocr_enabled=False,
        quiet=True,
        target_pages=",".join(str(number + 1) for number in pages),
        max_pages=len(pages),
        page_orientation_corrections=[
            (number + 1, (page.rotation - 90 * turn_of(page)) % 360)
            for number, page in pages.items()
        ],
        continue_on_page_error=True,
        extract_blocks=True,
        extract_vector_graphics=True,
        extract_links=False,
        keep_headers_footers=True,
    )
    try:
        return {page.page_num - 1: _layout(page) for page in parser.parse(body).pages}
    except ParseError:
        return {}  # PDFium has read the file, so its text still stands.


def _layout(page: ParsedPage) -> Layout:
    boxes = []
    if drawn := page.vector_graphics:
        # The edges of a wide fill are no rules: Word shades each line of a cell by itself.
        boxes = [(line.x1, line.y1, line.x2, line.y2) for line in drawn.lines if line.stroke]
        boxes += [(x, y, x + w, y + h) for x, y, w, h in (shape.bbox for shape in drawn.shapes)]
    across, down = [], []
    for x1, y1, x2, y2 in boxes:
        width, height = abs(x2 - x1), abs(y2 - y1)
        if height <= _THICKEST_RULE < width:
            across.append(Rule((y1 + y2) / 2, min(x1, x2), max(x1, x2)))
        elif width <= _THICKEST_RULE < height:
            down.append(Rule((x1 + x2) / 2, min(y1, y2), max(y1, y2)))
    return Layout(across, down, [block for block in page.blocks or [] if block.kind == "table"])


def library_grids(layout: Layout, words: Words) -> Iterator[Grid]:
    for block in layout.tables:
        if (box := block.bbox) and (grid := _filled(block, [w for w in words if _holds(box, w)])):
            rows = [part for row in grid for part in unstacked(row)]
            kept = [number for number, row in enumerate(rows) if not _is_sentence(row)]
            yield rows[kept[0] : kept[-1] + 1] if kept else []


def _is_sentence(row: Row) -> bool:
    """The library may take in a caption, or a line of the text around a table."""
    lines = lines_of(words_of([row]))
    return sum(map(bool, row)) < 2 or all(
        len(line) > 6 and len(phrases_of(line)) == 1 for line in lines
    )


def _filled(block: LayoutBlock, words: Words) -> Grid | None:
    """Puts our words in the library's cells. None if the two disagree on what is there."""
    rows = [row for row in (block.header, *(block.rows or [])) if row]
    grid: Grid = [[[] for _ in range(max(map(len, rows)))] for _ in rows]
    boxes = [
        [(cell.bbox, grid[r][c]) for c, cell in enumerate(row) if cell.bbox and cell.text]
        for r, row in enumerate(rows)
    ]
    bands = [
        (min(box.y for box, _ in row), max(box.y + box.height for box, _ in row), row)
        for row in boxes
        if row
    ]
    strays = 0
    for line in lines_of(words):
        y = line[0].y
        near = [cell for top, bottom, row in bands if top <= y <= bottom for cell in row]
        if not near:
            return None
        for phrase in phrases_of(line, gap=0.4):
            first = phrase[0]
            box, cell = min(near, key=lambda cell: _distance(cell[0], first))
            strays += 0 if _holds(box, first) else len(phrase)
            cell += phrase
    return grid if strays <= _MAX_STRAYS * len(words) else None


def _distance(box: AnnotationRect, word: Placed) -> float:
    x, y = word.x - box.x, word.y - box.y
    return max(0, -x, x - box.width) + max(0, -y, y - box.height)


def _holds(box: AnnotationRect, word: Placed) -> bool:
    return box.y <= word.y <= box.y + box.height and box.x <= word.x <= box.x + box.width
