"""Javadoc, which lays its summary tables out as CSS grids and its sections as lists."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, CODE_BLOCK, CONTENT, mark

_PAGES = ("class-declaration-page", "package-declaration-page", "module-declaration-page")
_SECTION_LISTS = "ul.summary-list, ul.details-list, ul.member-list"


def matches(body: LexborNode) -> bool:
    return body.attrs.get("class") in _PAGES


def adjust(body: LexborNode) -> None:
    mark(body, "main", CONTENT)
    mark(body, ".table-tabs", BOILERPLATE)
    mark(body, ".type-signature, .member-signature", f"{CODE_BLOCK} language-java")
    for tab in body.css(".table-tabs > button"):
        tab.attrs["role"] = "button"  # It filters one table, and has no panel of its own.
    for sections in body.css(_SECTION_LISTS):
        for item in [child for child in sections.iter() if child.tag == "li"]:
            item.unwrap()
    for grid in body.css("div.summary-table"):
        _add_rows(grid)


def _add_rows(grid: LexborNode) -> None:
    cells = [child for child in grid.iter() if child.tag == "div"]
    headers = [cell for cell in cells if "table-header" in (cell.attrs.get("class") or "")]
    if not headers or len(cells) % len(headers):
        return
    grid.attrs["role"] = "table"
    for start in range(0, len(cells), len(headers)):
        row = grid.parser.create_node("tr")
        for cell in cells[start : start + len(headers)]:
            cell.attrs["role"] = "cell" if start else "columnheader"
            row.insert_child(cell, move=True)
        grid.insert_child(row, move=True)
