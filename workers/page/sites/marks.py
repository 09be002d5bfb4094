"""The classes by which a site's module tells the walk what an element is."""

from selectolax.lexbor import LexborNode

CONTENT = "frugal-content"  # all of it is the page's main content
BOILERPLATE = "frugal-boilerplate"  # read like a menu
CODE_BLOCK = "frugal-code"
ENTRY = "frugal-entry"  # the signature that opens an API entry


def mark(root: LexborNode, selector: str, name: str) -> None:
    for node in root.css(selector):
        node.attrs["class"] = f"{node.attrs.get('class') or ''} {name}"
