"""odoc, as on ocaml.org."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import ENTRY, mark


def matches(body: LexborNode) -> bool:
    return "odoc" in (body.attrs.get("class") or "").split()


def adjust(body: LexborNode) -> None:
    mark(body, ".odoc-spec > .spec", ENTRY)
    mark(body, ".spec-doc", "docblock")  # Its headings do not end the entry.
