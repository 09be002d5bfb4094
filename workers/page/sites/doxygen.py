"""Doxygen, which sets code as a `<div>` for each line."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import CODE_BLOCK, mark


def matches(body: LexborNode) -> bool:
    tops = [child for child in body.iter() if child.attributes.get("id") == "top"]
    return bool(tops and tops[0].css_first("#titlearea"))


def adjust(body: LexborNode) -> None:
    for tooltip in body.css("div.ttc"):
        tooltip.decompose(recursive=False)
    mark(body, "div.fragment", CODE_BLOCK)
    mark(body, "img.formulaInl, img.formulaDsp", "math")
    # A signature is set as a table only to line up its parameters.
    for part in body.css(".memproto :is(table, tbody, tr, td)"):
        part.insert_after(" ")
        part.unwrap(delete_empty=True)
