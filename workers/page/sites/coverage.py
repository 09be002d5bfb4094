"""A source file in coverage.py's report, where only a line's colour says that it never ran."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import CONTENT, mark


def matches(body: LexborNode) -> bool:
    return body.attrs.get("class") == "pyfile"


def adjust(body: LexborNode) -> None:
    mark(body, "#source", CONTENT)
    for number in body.css("#source > p.mis > .n"):
        if line := number.parent:
            line.insert_child(f" [line {number.text()} never ran]")
    for note in body.css("#source .annotate"):
        is_long = "long" in (note.attrs.get("class") or "")
        note.replace_with(f" [{note.text()}]" if is_long else "")
