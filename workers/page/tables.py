"""Tells a table of data from one that only lays out the page, and puts its cells on a grid."""

from dataclasses import dataclass

from workers.page.blocks import BREAK, Block, Cell, Kind

_MAX_SPAN = 50
_MAX_CELL_BLOCKS, _MAX_CELL_CHARS = 4, 600


@dataclass(slots=True)
class CellRange:
    """A `<td>` or `<th>`, which holds `blocks[start:end]`."""

    start: int
    end: int
    is_header: bool
    colspan: str | None
    rowspan: str | None


def grid(rows: list[list[CellRange]], blocks: list[Block]) -> list[list[Cell]] | None:
    """The table's cells by row and column, or None if it is better read as running text."""
    rows = [row for row in rows if row]
    if not rows or not _holds_data(rows, blocks):
        return None
    # Spans and ragged rows must not let a small table unfold into a huge one.
    room = 200 + 8 * sum(map(len, rows))
    placed: list[dict[int, Cell]] = [{} for _ in rows]
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            while x in placed[y]:
                x += 1
            width, below = _span(cell.colspan), placed[y : y + _span(cell.rowspan)]
            if (room := room - width * len(below)) < 0:
                return None
            spans = _joined(blocks[cell.start : cell.end])
            is_brief = sum(len(span[0]) for span in spans) < 100
            for line in below:
                line.update({x + offset: [] for offset in range(1, width)})
                line[x] = spans if is_brief or line is placed[y] else []
            x += width
    placed = [line for line in placed if any(line.values())]
    columns = sorted({x for line in placed for x, cell in line.items() if cell})
    if len(columns) < 2 or len(columns) * len(placed) > 200 + 8 * sum(map(len, rows)):
        return None
    table = [[line.get(x, []) for x in columns] for line in placed]
    if not all(cell.is_header for cell in rows[0] if cell.start < cell.end):
        table.insert(0, [[] for _ in columns])  # Markdown needs a header, even an empty one.
    return table


def _holds_data(rows: list[list[CellRange]], blocks: list[Block]) -> bool:
    has_header = len(rows[0]) > 1 and all(cell.is_header for cell in rows[0][1:])
    if len(rows) < 2 and not has_header:
        return False
    for row in rows:
        for cell in row:
            inside = blocks[cell.start : cell.end]
            if any(
                block.kind is Kind.TABLE or (block.kind is Kind.CODE and "\n" in block.text)
                for block in inside
            ):
                return False
            if not has_header and (
                len(inside) > _MAX_CELL_BLOCKS
                or sum(len(block.text) for block in inside) > _MAX_CELL_CHARS
            ):
                return False
    return True


def _span(value: str | None) -> int:
    if value and value.isdecimal() and len(value) < 6:
        return max(1, min(int(value), _MAX_SPAN))
    return 1


def _joined(blocks: list[Block]) -> Cell:
    spans: Cell = []
    for block in blocks:
        spans += [("\n", BREAK, ""), *block.spans] if spans else block.spans
    return spans
