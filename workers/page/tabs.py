"""Pairs tabs with their panels, and tells a button that labels content from a control."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from workers.page.blocks import one_line, word_set
from workers.page.dom import Attributes

POPUP_NAME = re.compile(
    r"menu|nav|dialog|modal|listbox|popup|popover|tooltip|dropdown|drawer|search|share|cookie"
)
# An element with one of these classes or roles shows that the page has tabs.
TAB_CLASSES = word_set("tabbed-labels nav-tabs nav-pills tab-pane tablinks vp-code-group")
TAB_ROLES = word_set("tablist tab tabpanel")

_TABS = (
    '[role="tab"], [data-toggle="tab"], [data-bs-toggle="tab"], [data-toggle="pill"], '
    '[data-bs-toggle="pill"], .tablinks, .tabbed-labels > label, .vp-code-group > .tabs > label'
)
_PANELS = '[role="tabpanel"], .tab-pane, .tabcontent, .tabbed-block, .vp-code-group > .blocks > div'
_QUESTION_NAME = re.compile(r"accordion|faq|question|collaps|disclosure")
_MAX_LABEL_CHARS = 200


def controlled_id(toggle: Attributes) -> str | None:
    for name in ("aria-controls", "data-bs-target", "data-target", "href"):
        if value := toggle.get(name):
            return value.rpartition("#")[2]
    return None


def is_toggled(attributes: Attributes) -> bool:
    """Whether Alpine or Radix opens and closes an element."""
    return "x-show" in attributes or attributes.get("data-state") in ("open", "closed")


def labels_content(button: LexborNode, attributes: Attributes) -> bool:
    """Whether a button's words are content, as an accordion's question is."""
    if not (text := button.text().strip()):
        return False
    names = " ".join(
        [attributes.get(key) or "" for key in ("class", "id", "aria-controls")]
    ).lower()
    if _QUESTION_NAME.search(names) and "nav" not in names:
        return True
    if "aria-haspopup" in attributes or POPUP_NAME.search(names):
        return False
    if "aria-expanded" in attributes or "aria-controls" in attributes:
        return True
    after = button.next
    if after and not after.is_element_node:
        after = after.next
    if after and after.is_element_node and is_toggled(after.attributes):
        return True
    return text.endswith(("?", "？")) or (
        len(text) > 20 and bool(button.css_first("h2, h3, h4, p"))
    )


def tab_labels(tree: LexborHTMLParser) -> dict[int, str | None]:
    """By `mem_id`, each panel's label, and None for each tab whose label moves to its panel."""
    tabs = {node.mem_id: node for node in tree.css(_TABS)}
    panels = {node.mem_id: node for node in tree.css(_PANELS)}
    if not tabs or not panels:
        return {}
    by_target: dict[str | None, LexborNode] = {}
    for tab in tabs.values():
        by_target.setdefault(controlled_id(tab.attributes), tab)
    by_id = {tab.id: tab for tab in tabs.values()}
    pairs: list[tuple[LexborNode, LexborNode]] = []
    # Tabs that name no panel are paired by position, with the next group of sibling panels.
    recent: list[LexborNode] = []
    groups: dict[int, tuple[list[LexborNode], list[LexborNode]]] = {}
    for key, node in {node.mem_id: node for node in tree.css(f"{_TABS}, {_PANELS}")}.items():
        if key in tabs:
            recent.append(node)
            continue
        labelled_by = node.attrs.get("aria-labelledby")
        named = (node.id and by_target.get(node.id)) or (labelled_by and by_id.get(labelled_by))
        if named:
            pairs.append((named, node))
        elif node.parent:
            groups.setdefault(node.parent.mem_id, (recent, []))[1].append(node)
        recent = []
    for before, siblings in groups.values():
        if len(before) == len(siblings):
            pairs += zip(before, siblings, strict=True)
    labels: dict[int, str | None] = {}
    for tab, panel in pairs:
        if tab.mem_id not in labels and 0 < len(text := one_line(tab.text())) < _MAX_LABEL_CHARS:
            labels[tab.mem_id], labels[panel.mem_id] = None, text
    return labels
