"""Tells a table of data from one that only lays out the page, and puts its cells on a grid."""

import re
from dataclasses import dataclass
from itertools import pairwise, repeat

from selectolax.lexbor import LexborNode

from workers.page.blocks import BOLD, BREAK, Block, BlockKind, Cell, Span, one_line

_MAX_SPAN = 50
_MAX_HEADER_ROWS = 3
_MAX_CELL_BLOCKS, _MAX_CELL_CHARS = 4, 600
_MAX_LABEL_CHARS = 80
_LABELLED = "[aria-label], [alt], [title], svg title, input, [class], use"
_ICONS = (
    (re.compile(r"[-_#](?:check|checkmark|tick)\b"), "✓"),
    (re.compile(r"(?:fa|bi|icon|lucide|octicon)-(?:times|xmark|x|cross|close)\b"), "✗"),
    (re.compile(r"(?:fa|bi|icon|lucide|octicon)-(?:dash|minus)\b"), "–"),
)


@dataclass(slots=True)
class CellRange:
    """A `<td>` or `<th>`, which holds `blocks[start:end]`."""

    start: int
    end: int
    is_header: bool
    node: LexborNode


def grid(rows: list[list[CellRange]], blocks: list[Block]) -> list[list[Cell]] | None:
    """The table's cells by row and column, or None if it is better read as running text."""
    rows = [row for row in rows if row]
    if not rows or not _holds_data(rows, blocks) or not _is_unbroken(rows):
        return None
    # Spans and ragged rows must not let a small table unfold into a huge one.
    room = 200 + 8 * sum(map(len, rows))
    placed: list[dict[int, Cell]] = [{} for _ in rows]
    used: set[int] = set()
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            while x in placed[y]:
                x += 1
            attributes = cell.node.attributes
            width = _span(attributes.get("colspan") or attributes.get("aria-colspan"))
            below = placed[y : y + _span(attributes.get("rowspan"))]
            if (room := room - width * len(below)) < 0:
                return None
            spans = _joined(blocks[cell.start : cell.end]) or _icon_label(cell.node)
            if spans:
                used.add(x)
            # A short value is repeated in each place that it spans, unless it is a row's title.
            repeated = spans if sum(len(span[0]) for span in spans) < 100 else []
            for line in below:
                line[x] = repeated
                line.update({x + n: repeated if len(row) > 1 else [] for n in range(1, width)})
            placed[y][x] = spans
            x += width
    placed = [line for line in placed if any(line.values())]
    columns = sorted(used)
    if len(columns) < 2 or len(columns) * len(placed) > 200 + 8 * sum(map(len, rows)):
        return None
    table = [[line.get(x, []) for x in columns] for line in placed]
    if not all(cell.is_header for cell in rows[0] if cell.start < cell.end):
        table.insert(0, [[] for _ in columns])  # Markdown needs a header, even an empty one.
    elif (depth := _header_depth(rows)) > 1:
        table[:depth] = [[_stacked(names) for names in zip(*table[:depth], strict=True)]]
    return table


def _header_depth(rows: list[list[CellRange]]) -> int:
    """How many rows name the columns, where the first groups them with merged cells."""
    if not any(_span(cell.node.attrs.get("colspan")) > 1 for cell in rows[0]):
        return 1
    for depth, row in enumerate(rows[: _MAX_HEADER_ROWS + 1]):
        filled = [cell for cell in row if cell.start < cell.end]
        if len(row) < 2 or not filled or not all(cell.is_header for cell in filled):
            return depth
    return 1


def _stacked(names: tuple[Cell, ...]) -> Cell:
    """A Markdown table has one header row, so a column's name goes after its group's."""
    distinct = {id(name): name for name in names if name}
    return _between(list(distinct.values()), (" / ", 0, ""))


def labelled_cells(rows: list[list[CellRange]], blocks: list[Block]) -> list[Block] | None:
    """A table with listings, which no Markdown cell can hold: each cell under its column's name."""
    header, *body = [row for row in rows if row]
    names = [" ".join([b.text for b in blocks[cell.start : cell.end]]) for cell in header]
    if (
        len(header) < 2
        or not body
        or not all(cell.is_header for cell in header if cell.start < cell.end)
        or not 0 < max(map(len, names)) <= _MAX_LABEL_CHARS
        or not any(map(_is_listing, blocks[header[-1].end : body[-1][-1].end]))
        or not _is_unbroken(rows)
    ):
        return None
    labelled: list[Block] = []
    for row in body:
        # A row with merged cells does not line up with the names.
        for name, cell in zip(names if len(row) == len(names) else repeat(""), row, strict=False):
            if (inside := blocks[cell.start : cell.end]) and name:
                label, first = f"{name.removesuffix(':')}:", inside[0]
                nests = blocks[header[-1].end - 1].nests
                spans = [(label, BOLD, "")]
                labelled.append(Block(BlockKind.PARAGRAPH, label, first.box, nests, spans))
            labelled += inside
    is_named = any(len(row) == len(names) for row in body)
    return labelled if is_named else None


def _is_listing(block: Block) -> bool:
    return block.kind is BlockKind.CODE and "\n" in block.text


def _is_unbroken(rows: list[list[CellRange]]) -> bool:
    """ARIA roles allow text between cells, and cells in cells. A grid has no place for either."""
    return all(a.end == b.start for a, b in pairwise([cell for row in rows for cell in row]))


def _holds_data(rows: list[list[CellRange]], blocks: list[Block]) -> bool:
    has_header = len(rows[0]) > 1 and all(cell.is_header for cell in rows[0][1:])
    if (len(rows) < 2 and not has_header) or _is_note(rows):
        return False
    # An infobox has its headers down the side.
    has_header |= sum(len(row) > 1 and row[0].is_header for row in rows) >= 2
    for row in rows:
        for cell in row:
            inside = blocks[cell.start : cell.end]
            for block in inside:
                if _is_listing(block):
                    return False
                if block.rows and (not has_header or len(block.text) > _MAX_CELL_CHARS):
                    return False
            if not has_header and len(inside) > 1 and cell.node.css_first("form, button"):
                return False  # a list of cards
            if not has_header and (
                sum(not block.nests for block in inside) > _MAX_CELL_BLOCKS
                or sum(len(block.text) for block in inside) > _MAX_CELL_CHARS
            ):
                return False
    return True


def _is_note(rows: list[list[CellRange]]) -> bool:
    """An icon beside a title and its text, as DocBook sets a warning."""
    icon = rows[0][0]
    has_shape = len(rows) == 2 and (len(rows[0]), len(rows[1])) == (2, 1)
    return has_shape and icon.start == icon.end and _span(icon.node.attrs.get("rowspan")) == 2


def _span(value: str | None) -> int:
    if value and value.isdecimal() and len(value) < 6:
        return max(1, min(int(value), _MAX_SPAN))
    return 1


def _joined(blocks: list[Block]) -> Cell:
    """A cell's blocks, one to a line. A table inside it gets a line for each row."""
    if len(blocks) == 1 and not blocks[0].rows and not blocks[0].nests:
        return blocks[0].spans
    lines: list[Cell] = []
    for index, block in enumerate(blocks):
        item = block.nests[-1] if block.nests else None
        if block.rows:
            cells = [[cell for cell in row if cell] for row in block.rows]
            lines += [_between(row, ("; ", 0, "")) for row in cells if row]
        elif item and item.tag == "ol" and not (index and blocks[index - 1].nests == block.nests):
            lines.append([(f"{item.number}. ", 0, ""), *block.spans])
        elif block.kind is BlockKind.MENU:
            lines.append([(block.text, 0, "")])
        else:
            lines.append(block.spans)
    return _between(lines, ("\n", BREAK, ""))


def _between(parts: list[Cell], separator: Span) -> Cell:
    return [span for part in parts for span in (separator, *part)][1:]


def _icon_label(cell: LexborNode) -> Cell:
    """What a cell with no text says through an icon, an image or a checkbox."""
    guess = None
    for node in cell.css(_LABELLED)[:20] if cell.first_child or cell.attributes else ():
        attributes = node.attributes
        classes = attributes.get("class") or attributes.get("href") or ""
        label = attributes.get("aria-label") or attributes.get("alt") or attributes.get("title")
        if attributes.get("type") == "checkbox":
            label = "[x]" if "checked" in attributes else "[ ]"
        elif node.tag == "title" or "material-" in classes:
            label = label or node.text()
        if label := one_line(label or "")[:_MAX_LABEL_CHARS]:
            return [(label, 0, "")]
        guess = guess or next((sign for icon, sign in _ICONS if icon.search(classes)), None)
    return [(guess, 0, "")] if guess else []
