"""Applies the simple rules of a page's own `<style>` elements: `.name`, `tag.name` and `#id`.

Linked style sheets are not fetched, so the best-known utility classes are built in.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from workers.page.dom import Attributes
from workers.page.effects import HIDING, WHITE, effects_of, without_comments

_SCREEN_PIXELS = 1280
# These keep the time linear, since a rule is read again for each element that it matches.
_MAX_RULE_CHARS, _MAX_CLASSES, _MAX_HIDING_NAMES = 1_000, 30, 200
_LAYOUT_CLASSES = {
    **dict.fromkeys((".flex", ".d-flex", ".inline-flex", ".grid", ".d-grid"), "display:flex"),
    **dict.fromkeys((".block", ".d-block", ".sidenote", ".marginnote"), "display:block"),
    **dict.fromkeys((".superscript", ".sup", ".align-super"), "vertical-align:super"),
    **dict.fromkeys((".subscript", ".align-sub"), "vertical-align:sub"),
    **dict.fromkeys((".line-through", ".strikethrough"), "text-decoration:line-through"),
    **dict.fromkeys(
        (".whitespace-pre", ".whitespace-pre-wrap", ".whitespace-pre-line"), "white-space:pre"
    ),
    **dict.fromkeys((".font-mono", ".font-monospace"), "font-family:monospace"),
}
_HIDING_CLASSES = dict.fromkeys(
    (".hidden", ".d-none", ".invisible", ".is-hidden", ".tw-hidden"), "display:none"
)
# A utility class that shows the element again on a wide screen or in some state.
_SHOWS_AGAIN = re.compile(
    r":(?:tw-)?!?(?:block|flex|grid|inline|table|contents|visible|opacity)"
    r"|\bd-(?:sm|md|lg|xl)-(?!none)|\bvisible-(?:md|lg)"
)
_SHOWS = re.compile(
    r"display\s*:\s*(?!none|\s)|visibility\s*:\s*visible|opacity\s*:\s*(?:1|0?\.[1-9])"
    r"|height\s*:\s*(?!0|\s)|clip(?:-path)?\s*:\s*(?:auto|none)|transform\s*:|left\s*:\s*\d"
)
_NAME = re.compile(r"[.#][\w-]+")
_WIDTH_LIMIT = re.compile(r"(min|max)-(?:device-)?width\s*:\s*(\d{1,5})[.\d]*(r?em)?")
_OTHER_MEDIA = re.compile(r"print|speech|prefers-|portrait|forced-colors|-ms-|hover\s*:\s*none")


class Stylesheet:
    def __init__(self, tree: LexborHTMLParser, *, rendered: bool) -> None:
        """`rendered` says that a browser has already removed what is hidden."""
        css = "" if rendered else _own_css(tree)
        rules = dict(_LAYOUT_CLASSES if rendered else _LAYOUT_CLASSES | _HIDING_CLASSES)
        for selectors, whole in _rules(css):
            declarations = whole[-_MAX_RULE_CHARS:]
            for part in selectors.split(","):
                if (selector := part.strip()) in rules:
                    rules[selector] = f"{rules[selector]};{declarations}"[-_MAX_RULE_CHARS:]
                else:
                    rules[selector] = declarations
        self._rules = rules
        simple = [selector for selector in rules if " " not in selector]
        self.classes = {selector.partition(".")[2] for selector in simple}
        self.ids = {selector[1:] for selector in simple if selector[:1] == "#"}
        self.sets_backgrounds = "background" in css
        self._effects: dict[str, int] = {"": 0}
        self._is_shown: dict[str, bool] = {}

    def declarations(self, tag: str, attributes: Attributes) -> str:
        """All that apply to an element, weakest first."""
        rules = self._rules
        found = [rules[selector] for selector in self._selectors(tag, attributes)]
        if inline := attributes.get("style"):
            found.append(inline)
        return ";".join(found)

    def effects(self, tag: str, attributes: Attributes) -> int:
        effects = self.effects_of(self.declarations(tag, attributes))
        if effects & HIDING & ~WHITE and self._may_be_shown(tag, attributes):
            return effects & ~HIDING | self.effects_of(attributes.get("style") or "")
        return effects

    def effects_of(self, declarations: str) -> int:
        if (effects := self._effects.get(declarations)) is None:
            effects = self._effects[declarations] = effects_of(declarations)
        return effects

    def _selectors(self, tag: str, attributes: Attributes) -> list[str]:
        classes = (attributes.get("class") or "").split()
        names = [f".{name}" for name in classes if name in self.classes][:_MAX_CLASSES]
        candidates = [*names, *[tag + name for name in names]]
        if attributes.get("id") in self.ids:
            candidates.append(f"#{attributes['id']}")
        return [selector for selector in candidates if selector in self._rules]

    def _may_be_shown(self, tag: str, attributes: Attributes) -> bool:
        """Whether a rule too complex to apply, such as `.tab.open`, undoes the one that hides."""
        if _SHOWS_AGAIN.search(attributes.get("class") or ""):
            return True
        return any(
            self.effects_of(self._rules[selector]) & HIDING & ~WHITE
            and self._has_showing_rule(selector.removeprefix(tag))
            for selector in self._selectors(tag, attributes)
        )

    def _has_showing_rule(self, name: str) -> bool:
        if name not in self._is_shown:
            self._is_shown[name] = len(self._is_shown) > _MAX_HIDING_NAMES or any(
                name in _NAME.findall(subject := selector.split()[-1])
                and "::" not in subject
                and _SHOWS.search(self._rules[selector])
                and not self.effects_of(self._rules[selector]) & HIDING & ~WHITE
                for selector in [other for other in self._rules if name in other]
                if selector != name
            )
        return self._is_shown[name]


def _own_css(tree: LexborHTMLParser) -> str:
    """A `<noscript>` style is kept too: scripts do not run here."""
    sheets = [node.text() for node in tree.tags("style") if _applies(node.attrs.get("media") or "")]
    return without_comments("".join(sheets))


def _rules(css: str) -> Iterator[tuple[str, str]]:
    """The selectors and declarations of each rule that applies on a desktop screen."""
    applies = [True]  # for each open block
    for chunk in css.split("}"):
        head, brace, declarations = chunk.rpartition("{")
        if not brace:
            if len(applies) > 1:
                applies.pop()
            continue
        if "{" in head:
            *groups, head = head.split("{")
            for group in groups:
                _, sign, condition = group.rpartition("@")
                is_group = sign and condition.startswith(("media", "layer", "supports"))
                applies.append(bool(applies[-1] and is_group and _applies(condition)))
        if applies[-1]:
            yield head.rpartition(";")[2], declarations


def _applies(condition: str) -> bool:
    if "not " in condition or (_OTHER_MEDIA.search(condition) and ", screen" not in condition):
        return False
    return all(
        (int(number) * (16 if em else 1) <= _SCREEN_PIXELS) == (bound == "min")
        for bound, number, em in _WIDTH_LIMIT.findall(condition)
    )
