"""Applies the simple rules of a page's own `<style>` elements: `.name`, `tag.name` and `#id`.

Linked style sheets are not fetched, so the best-known utility classes are built in.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from workers.page.dom import Attributes
from workers.page.effects import HIDING, WHITE, effects_of, without_comments

_SCREEN_PIXELS = 1280
_LAYOUT_CLASSES = {
    **dict.fromkeys((".flex", ".d-flex", ".inline-flex", ".grid", ".d-grid"), "display:flex"),
    **dict.fromkeys((".block", ".d-block"), "display:block"),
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
# Most rules set none of the properties that matter, and this test is cheaper than parsing them.
_MAY_MATTER = re.compile(
    r"display|visib|opacity|overflow|clip|transform|scale|white-space|vertical-align|font|color"
    r"|-\d\d|\d{4}",
    re.I,
)


class Stylesheet:
    """`rendered` says that a browser already removed what is hidden."""

    def __init__(self, tree: LexborHTMLParser, *, rendered: bool) -> None:
        self._rules = dict(_LAYOUT_CLASSES if rendered else _LAYOUT_CLASSES | _HIDING_CLASSES)
        self._css = "" if rendered else _own_css(tree)
        self._effects: dict[str, int] = {"": 0}
        self._by_class: dict[tuple[str, str], str] = {}
        found: dict[str, list[str]] = {}
        for selectors, declarations in _rules(self._css):
            for selector in selectors.split(","):
                found.setdefault(selector.strip(), []).append(declarations)
        # Rules are repeated for each element that they match, so their size is limited.
        self._rules.update({name: ";".join(parts)[-1_000:] for name, parts in found.items()})
        self.sets_backgrounds = "background" in self._css
        self.has_id_rules = any(name[:1] == "#" for name in found)

    def declarations(self, tag: str, attributes: Attributes) -> str:
        """All that apply to an element, weakest first."""
        text = ""
        if classes := attributes.get("class"):
            if (tag, classes) not in self._by_class:
                rules, names = self._rules, classes.split()[:30]
                keys = [f".{name}" for name in names] + [f"{tag}.{name}" for name in names]
                self._by_class[tag, classes] = ";".join([rules[k] for k in keys if k in rules])
            text = self._by_class[tag, classes]
        if self.has_id_rules and (by_id := self._rules.get(f"#{attributes.get('id')}")):
            text = f"{text};{by_id}"
        return f"{text};{inline}" if (inline := attributes.get("style")) else text

    def effects(self, tag: str, attributes: Attributes) -> int:
        effects = self.effects_of(self.declarations(tag, attributes))
        if effects & HIDING and self._may_be_shown(tag, attributes):
            return effects & ~HIDING | self.effects_of(attributes.get("style") or "")
        return effects

    def effects_of(self, declarations: str) -> int:
        if (effects := self._effects.get(declarations)) is None:
            effects = effects_of(declarations) if _MAY_MATTER.search(declarations) else 0
            self._effects[declarations] = effects
        return effects

    def _may_be_shown(self, tag: str, attributes: Attributes) -> bool:
        """Whether a rule too complex to apply, such as `.tab.open`, undoes the one that hides."""
        classes = attributes.get("class") or ""
        if _SHOWS_AGAIN.search(classes):
            return True
        return any(
            self.effects_of(self._rules.get(name) or self._rules.get(tag + name, ""))
            & (HIDING & ~WHITE)
            and name in self._shown_names
            for name in [f"#{attributes.get('id')}", *[f".{name}" for name in classes.split()[:30]]]
        )

    @cached_property
    def _shown_names(self) -> set[str]:
        names: set[str] = set()
        for selectors, declarations in _rules(self._css):
            if _SHOWS.search(declarations):
                for selector in selectors.split(","):
                    if selector.strip() and not _NAME.fullmatch(selector.strip()):
                        subject = selector.split()[-1]
                        if "::" not in subject and not self.effects_of(declarations) & HIDING:
                            names.update(_NAME.findall(subject))
        return names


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
