"""LaTeXML, which makes arXiv's HTML. It aligns equations in tables, and writes out its bullets."""

from selectolax.lexbor import LexborNode

from workers.page.tex import formula


def matches(body: LexborNode) -> bool:
    children = (child for child in body.iter() if child.is_element_node)
    return any(child.attrs.get("class") == "ltx_page_main" for child in children)


def adjust(body: LexborNode) -> None:
    for bullet in body.css("ul.ltx_itemize > li > .ltx_tag"):
        if bullet.text().strip() in ("•", "–", "∗"):
            bullet.decompose()
    for row in body.css("tr.ltx_equation"):
        if sides := row.css("math"):
            _join(sides)
    for cell in body.css("table.ltx_equationgroup td"):
        cell.insert_after(" ")
        cell.unwrap(delete_empty=True)


def _join(sides: list[LexborNode]) -> None:
    """Each side of an aligned equation has a cell. Together they are one displayed formula."""
    parts = [found[0] for side in sides if (found := formula(side))]
    first, *others = sides
    for node in [*others, *first.css("annotation")]:
        node.decompose(recursive=False)
    first.attrs["alttext"] = " ".join([part.removeprefix(r"\displaystyle") for part in parts])
    first.attrs["display"] = "block"
