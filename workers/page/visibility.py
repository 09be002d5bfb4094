"""Decides which elements a person cannot see, without running a browser.

Closed tabs and accordions count as visible, because they are one click away. Scripts often show
what a class or `opacity: 0` hides, so that is left out only if it is a small part of the page.
"""

import re
from collections import Counter
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from workers.page.blocks import word_set
from workers.page.dom import Attributes
from workers.page.effects import CLIPPED, FADED, UNDISPLAYED, WHITE, background, parse_declarations
from workers.page.stylesheet import Stylesheet
from workers.page.tabs import POPUP_NAME, controlled_id, is_toggled

# How much text one group of doubtful elements may hold and still be left out.
_FEW_CHARS, _MAX_CHARS, _MAX_SHARE = 300, 2_000, 0.2
_PANEL_NAME = re.compile(
    r"tab-?(?:pane|item|content)|tabs?_+(?:panel|content)|tabbed|accordion|collaps|spoiler|faq"
    r"|(?:read|show)[-_]?more|answer|toggle[-_]content"
)
_ANIMATED_NAME = re.compile(r"fade|anim|reveal|slid|carousel|swiper|slick|aos|wow|data-w-id")
_TOGGLES = '[aria-controls], [data-bs-toggle], [data-toggle], [role="tab"]'
_ANCESTORS_TO_ASK = 30
_CLIPPED, _SECTIONS = "clipped", "sections"  # the names of their groups
_MANY_HEADINGS = 5
_QUESTION_TAGS = word_set("button div dt h2 h3 h4 h5 h6")
_MAX_QUESTION_CHARS = 200
_PANEL_CHARS = 40


class Visibility:
    def __init__(self, tree: LexborHTMLParser, sheet: Stylesheet, shown: frozenset[str]) -> None:
        """`shown` names the groups that an earlier walk found too large to leave out."""
        self._tree, self._sheet, self._shown = tree, sheet, shown
        self._left_out: Counter[str] = Counter()

    def hides(self, node: LexborNode, tag: str, attributes: Attributes, effects: int) -> bool:
        if effects & WHITE and not self._is_on_white(node, attributes):
            effects &= ~WHITE
        is_marked = "hidden" in attributes
        if not (is_marked or effects & (UNDISPLAYED | FADED | CLIPPED | WHITE)):
            return False
        if tag in ("img", "input"):
            return True
        if self._is_closed_panel(node, attributes):
            return False
        if is_marked:
            return True
        if self._sheet.effects_of(attributes.get("style") or "") & UNDISPLAYED:
            if len(node.css("h2, h3")) < _MANY_HEADINGS:
                return True
            self._left_out[_SECTIONS] += len(" ".join(node.text().split()))
            return _SECTIONS not in self._shown
        classes = (attributes.get("class") or "").lower()
        if not effects & UNDISPLAYED and _ANIMATED_NAME.search(f"{classes} {' '.join(attributes)}"):
            return False
        if effects & CLIPPED:
            self._left_out[_CLIPPED] += len(node.text())
            return _CLIPPED not in self._shown
        # A script brings in a section under its heading, a code sample or the rest of a list.
        if node.css_first("pre" if effects & UNDISPLAYED else "pre, h1, h2, h3") or _is_in_run(
            node
        ):
            return False
        # Each paragraph of a page may fade in separately, so all that do are one group.
        fades = not effects & UNDISPLAYED and "opacity" in self._sheet.declarations(tag, attributes)
        group = "opacity" if fades else f"{tag}.{classes}"
        if group in self._shown or (size := len(" ".join(node.text().split()))) > _MAX_CHARS:
            return False
        self._left_out[group] += size
        return True

    def too_large(self, visible_chars: int) -> frozenset[str]:
        """The groups that hold too much of the page to be left out on a guess."""
        limit = max(min(_FEW_CHARS, visible_chars), _MAX_SHARE * visible_chars)
        # These are almost never content, unless most of the page is waiting for a script.
        limits = dict.fromkeys((_CLIPPED, _SECTIONS), max(_MAX_CHARS, 2 * visible_chars))
        return frozenset(
            group for group, size in self._left_out.items() if size > limits.get(group, limit)
        )

    def _is_closed_panel(self, node: LexborNode, attributes: Attributes) -> bool:
        role = attributes.get("role")
        if role == "tabpanel" or attributes.get("hidden") == "until-found":
            return True
        names = f"{role} {attributes.get('class')}".lower()
        if _PANEL_NAME.search(names):
            return True
        if POPUP_NAME.search(f"{names} {attributes.get('id')}".lower()):
            return False
        if role == "region" and "aria-labelledby" in attributes:
            return True
        if "id" in attributes and attributes["id"] in self._controlled_ids:
            return True
        return node.tag != "span" and (_follows_toggle(node, attributes) or _follows_label(node))

    @cached_property
    def _controlled_ids(self) -> set[str | None]:
        toggles = [node.attributes for node in self._tree.css(_TOGGLES)]
        return {controlled_id(toggle) for toggle in toggles if "aria-haspopup" not in toggle}

    def _is_on_white(self, node: LexborNode | None, attributes: Attributes) -> bool:
        """Whether the background is known to be white. A rule that we cannot see may darken it."""
        if "class" in attributes and self._has_unknown_rules:
            return False
        for _ in range(_ANCESTORS_TO_ASK):
            if node is None or not node.is_element_node:
                return not self._has_unknown_rules
            attributes = node.attributes
            declarations = self._sheet.declarations(node.tag or "", attributes)
            style = parse_declarations(
                f"background:{attributes.get('bgcolor') or ''};{declarations}"
            )
            if colour := background(style):
                return colour == "white"
            if "position" in style or "background" in attributes:
                return False
            if "class" in attributes and self._has_unknown_rules:
                return False
            node = node.parent
        return False

    @cached_property
    def _has_unknown_rules(self) -> bool:
        linked = 'link[rel~="stylesheet"], script[src]'
        return self._sheet.sets_backgrounds or self._tree.css_first(linked) is not None


def _element_before(node: LexborNode) -> LexborNode | None:
    before = node.prev
    return before.prev if before and not before.is_element_node else before


def _follows_label(node: LexborNode) -> bool:
    """An accordion that only its script knows about: a question or a button, and then a box."""
    label = _element_before(node)
    if node.tag not in ("div", "dd", "section") or not label or label.tag not in _QUESTION_TAGS:
        return False
    question = label.text().strip()
    if not 0 < len(question) <= _MAX_QUESTION_CHARS:
        return False
    if question.endswith(("?", "？", "؟")):
        return True
    # After a button there may also be a menu, a form, more buttons, an icon's tooltip or "Copied".
    return (
        label.tag == "button"
        and (len(question) > 1 or not question.isascii())
        and "button" not in (node.attrs.get("class") or "")
        and label.attrs.get("type") != "submit"
        and "aria-haspopup" not in label.attrs
        and not POPUP_NAME.search(f"{label.attrs.get('class')} {question}".lower())
        and not node.css_first("input, select, button")
        and len(node.text().strip()) - sum(len(a.text()) for a in node.css("a")) >= _PANEL_CHARS
    )


def _follows_toggle(node: LexborNode, own: Attributes) -> bool:
    """Whether the element just before is, or wraps, the button of an accordion."""
    toggle = _element_before(node)
    for _ in range(3):
        if toggle is None or not toggle.is_element_node:
            return False
        attributes = toggle.attributes
        classes = (attributes.get("class") or "").lower()
        if "aria-haspopup" in attributes or POPUP_NAME.search(classes):
            return False
        is_header = toggle.tag in ("button", "dt", "h2", "h3", "h4", "h5") or "title" in classes
        is_toggle = "aria-expanded" in attributes or (toggle.tag == "button" and is_toggled(own))
        if is_toggle or (is_header and _PANEL_NAME.search(classes)):
            return True
        toggle = next(toggle.iter(), None)
    return False


def _is_in_run(node: LexborNode) -> bool:
    """Whether it is one of three or more siblings with the same classes."""
    if not (classes := node.attrs.get("class")):
        return False
    alike = 0
    for direction in ("prev", "next"):
        sibling = node
        for _ in range(4):  # two elements, and the white space between them
            if (sibling := getattr(sibling, direction)) is None:
                break
            alike += sibling.is_element_node and sibling.attrs.get("class") == classes
    return alike >= 2
