"""Puts declarative shadow roots into the tree, as a browser does while it parses."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_TEMPLATE_TAG = re.compile(r"</template\s*>|<template\b[^<>]*>", re.I)
_TAG = "shadow-root"


def expose_shadow_roots(html: str) -> str:
    """Rename their `<template>` tags, because the parser keeps a template's content apart."""
    is_root: list[bool] = []

    def renamed(match: re.Match[str]) -> str:
        if match[0][1] == "/":
            return f"</{_TAG}>" if is_root and is_root.pop() else match[0]
        is_root.append("shadowrootmode" in match[0].lower())
        return f"<{_TAG}>" if is_root[-1] else match[0]

    return _TEMPLATE_TAG.sub(renamed, html)


def fill_slots(tree: LexborHTMLParser) -> None:
    """Move each host's children to their slots. A child with no slot is not shown."""
    slots: dict[int, dict[str, LexborNode]] = {}
    for node in tree.css(f"{_TAG} slot, {_TAG} style"):
        if node.tag == "style":
            node.decompose(recursive=False)  # Its rules must not reach the rest of the page.
        elif root := _root_of(node):
            slots.setdefault(root.mem_id, {}).setdefault(node.attrs.get("name") or "", node)
    for root in tree.tags(_TAG):
        named, filled = slots.get(root.mem_id, {}), set()
        for child in list(root.parent.iter(include_text=True) if root.parent else ()):
            if child.tag == _TAG:
                continue
            name = (child.is_element_node and child.attrs.get("slot")) or ""
            if name not in named:
                child.decompose(recursive=False)
                continue
            if not child.is_empty_text_node:
                filled.add(name)
            named[name].insert_before(child, move=True)
        for name in filled:
            named[name].decompose(recursive=False)  # It holds only the default content.


def _root_of(node: LexborNode | None) -> LexborNode | None:
    while node and node.tag != _TAG:
        node = node.parent
    return node
