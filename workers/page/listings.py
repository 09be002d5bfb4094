"""Reads source code and diffs that are laid out as a table, with one row for each line."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from workers.page.code import count_up, line_text

_CODE_CELL = re.compile(
    r"(?:^| )(?:blob-code|lines-code|line[-_]content|code[-_]?line|diff-text-cell|hljs-ln-code"
    r"|diff-(?:addedline|deletedline|context))(?: |$)"
)
_ADDED = re.compile(r"addition|add-code|addedline|\bnew\b(?<!-new)|\bins\b")
_REMOVED = re.compile(r"deletion|del-code|deletedline|\bold\b(?<!-old)|\bdel\b")
_LOOKS_LIKE_CODE = re.compile(r"code|source|src|highlight|mono|white-space: ?pre", re.I)
_ROWS_TO_SAMPLE = 4
_MARKERS = ("data-type-marker", "data-code-marker")

RowCells = list[LexborNode]


def listing(table: LexborNode) -> tuple[list[str | LexborNode], bool] | None:
    """The runs of code, and other cells such as review comments; then whether it is a diff."""
    sample = list(islice(_rows(table), _ROWS_TO_SAMPLE))
    is_named = any(_is_code(cell) for row in sample for cell in row)
    if not is_named and not (_is_numbered(sample) and _holds_code(table)):
        return None
    rows = [
        [(cell, _is_code(cell) if is_named else cell is row[-1]) for cell in row]
        for row in _rows(table)
    ]
    signs = {cell.mem_id: _sign(cell) for row in rows for cell, is_code in row if is_code}
    is_diff = any(signs.values())
    parts: list[str | LexborNode] = []
    lines: list[str] = []
    added: list[str] = []  # A side-by-side diff has these beside the removed lines.

    def end_run() -> None:
        parts.append("\n".join(lines + added))
        lines.clear()
        added.clear()

    last_number = None
    for row in rows:
        # Search results leave lines out, and the rest must not read as one piece of code.
        if not is_diff and (number := _line_number(row)):
            if last_number and number > last_number + 1:
                lines.append(f"[… line {number}]")
            last_number = number
        # A side-by-side diff has an unchanged line twice, and a blank beside a changed one.
        needs_context = not any(signs.get(cell.mem_id) for cell, _ in row)
        is_unified = sum(is_code for _, is_code in row) == 1
        for cell, is_code in row:
            if not is_code:
                if cell.text().strip(" \t\n\xa0+-−.…:0123456789"):
                    end_run()
                    parts.append(cell)
            elif (sign := signs[cell.mem_id]) == "+":
                added.append(f"+{line_text(cell)}")
            elif sign == "-":
                if is_unified:
                    lines += added
                    added.clear()
                lines.append(f"-{line_text(cell)}")
            elif needs_context:
                needs_context, text = False, line_text(cell)
                lines += [*added, f" {text}" if is_diff and not text.startswith("@@") else text]
                added.clear()
    end_run()
    return parts, is_diff


def _rows(table: LexborNode) -> Iterator[RowCells]:
    for section in table.iter():
        for row in section.iter() if section.tag == "tbody" else ():
            if cells := [cell for cell in row.iter() if cell.tag in ("td", "th")]:
                yield cells


def _line_number(row: list[tuple[LexborNode, bool]]) -> int | None:
    if len(row) != 2 or row[0][1]:
        return None
    number = _number_in(row[0][0])
    return int(number) if count_up([number]) else None


def _number_in(cell: LexborNode) -> str:
    return cell.attrs.get("data-line-number") or cell.text().strip()


def _is_code(cell: LexborNode) -> bool:
    return _CODE_CELL.search(cell.attrs.get("class") or "") is not None


def _is_numbered(rows: list[RowCells]) -> bool:
    if len(rows) < 2 or any(len(row) != 2 for row in rows):
        return False
    return count_up([_number_in(row[0]) for row in rows])


def _holds_code(table: LexborNode) -> bool:
    """A ranking is numbered too, so there must be another sign that the lines are code."""
    rows = list(_rows(table))
    if table.css_first("thead, table table") or any(len(row) != 2 for row in rows):
        return False
    cells = [row[1] for row in rows]
    names = [node.attrs.get(key) or "" for node in (table, cells[0]) for key in ("class", "style")]
    if _LOOKS_LIKE_CODE.search(" ".join(names)) or "data-line-number" in rows[0][0].attrs:
        return True
    if all(cell.css_first("pre") or not cell.text().strip() for cell in cells):
        return True
    return any(cell.text().startswith(("  ", "\t", "\xa0\xa0")) for cell in cells)


def _sign(cell: LexborNode) -> str | None:
    """`+` or `-` for a line that a diff adds or removes."""
    before = cell.prev
    if before and not before.is_element_node:
        before = before.prev
    for holder in (
        (cell, before) if before and before.is_element_node and not _is_code(before) else (cell,)
    ):
        for node in (holder, *islice(holder.iter(), 2)):
            attributes = node.attributes
            for name in _MARKERS:
                if name in attributes:
                    return sign if (sign := attributes[name]) in ("+", "-") else None
    classes = cell.attrs.get("class") or ""
    if "empty" in classes:
        return None
    return "+" if _ADDED.search(classes) else "-" if _REMOVED.search(classes) else None
