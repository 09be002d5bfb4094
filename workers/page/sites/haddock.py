"""Haddock, as on Hackage. An entry is a plain paragraph with its text beside it."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, CONTENT, ENTRY, mark

# Closed panels that repeat signatures: the module's own, and a class's under each of its instances.
_REPEATS = "#synopsis, #table-of-contents, .subs.instances .subs.methods"


def matches(body: LexborNode) -> bool:
    return any(child.attributes.get("id") == "package-header" for child in body.iter())


def adjust(body: LexborNode) -> None:
    mark(body, "body > #content", CONTENT)
    mark(body, _REPEATS, BOILERPLATE)
    mark(body, "p.src:has(> a.def)", ENTRY)
    mark(body, ".top > .doc, .top > .subs", "docblock")  # Their headings do not end the entry.
    for control in body.css(".src > a.link, summary.hide-when-js-enabled"):
        control.decompose(recursive=False)
