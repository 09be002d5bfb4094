"""Rustdoc, as on docs.rs."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, CONTENT, mark

_CONTROLS = (
    "#copy-path, #search-button, summary.hideme, a.src, a.srclink, .out-of-band, a.test-arrow, "
    "a.tooltip, .rightside"
)


def matches(body: LexborNode) -> bool:
    return "rustdoc" in (body.attrs.get("class") or "")


def adjust(body: LexborNode) -> None:
    mark(body, "#main-content", CONTENT)
    mark(body, _CONTROLS, BOILERPLATE)
    mark(body, "pre.rust", "language-rust")
    for stamp in body.css(".rightside"):  # It floats beside its heading, but is written before it.
        since, entry = stamp.css_first(".since") or stamp, stamp.parent
        if entry and "since" in (since.attrs.get("class") or "") and since.text().strip():
            line = body.parser.create_node("p")
            line.insert_child(f"Since {since.text()}")
            entry.insert_child(line, move=True)
    for field in body.css("span.structfield"):  # Only a linked style sheet gives each its own line.
        line = body.parser.create_node("div")
        field.insert_before(line, move=True)
        line.insert_child(field, move=True)
