"""Writes out what layout alone shows: gaps between labels, and raised or lowered text."""

import re
import unicodedata

from selectolax.lexbor import LexborNode

from workers.page.blocks import Span
from workers.page.dom import Attributes

_SIMPLE_SCRIPT = re.compile(r"[-−+]?\d+(?:\.\d+)?|[^\W\d_]")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ère|e|ème|eme|de|o|a|os|as|º|ª")
_ABBREVIATION = re.compile(r"TM|SM|MD|MC|me|lle|gr")


def needs_gap(last: str, node: LexborNode, *, is_link: bool) -> bool:
    """Whether an element and the like one before it are two labels, rather than one word."""
    before = node.prev
    if not before or before.tag != node.tag or not last[-1:].isalnum():
        return False
    text = node.text()
    first = text[:1]
    if is_link:
        return first.isalnum()
    if first.isdecimal():  # Animated text has an element for each character.
        return len(last) > 1 or len(text) > 1
    return first.isupper() and not last[-1].isupper()


def needs_gap_in_row(last: str, node: LexborNode) -> bool:
    """The same for a child of a flex or grid container. A price is often set in parts."""
    if not last or last[-1].isspace() or last[-1] in "([":
        return False
    text = node.text()
    if text[:1] in ".,:;%)]" or (len(last) == 1 and len(text) == 1 and text.isalpha()):
        return False
    return unicodedata.category(last[-1]) != "Sc"


def is_bare_note_mark(link: LexborNode, attributes: Attributes) -> bool:
    """Whether only a style sheet sets a footnote's number apart from the numbers in its line."""
    classes = attributes.get("class") or ""
    if "footnote-reference" not in classes and attributes.get("role") != "doc-noteref":
        return False
    is_raised = (link.parent and link.parent.tag == "sup") or link.css_first("sup")
    return not is_raised and link.text().isdecimal()


def mark_script(spans: list[Span], start: int, sign: str, following: str) -> None:
    """Mark `spans[start:]` with `^` or `_`, so that 10<sup>3</sup> does not read as 103.

    `following` is the character after it, if any.
    """
    text = "".join([span[0] for span in spans[start:]]).strip()
    base, marks, target = spans[start - 1]
    if not text or text[0] == "[" or (text[0] == "(" and spans[-1][2]):
        return  # A footnote's mark in brackets is clear as it is.
    if not any(map(str.isalnum, text)) and text not in ("+", "-", "−"):
        return
    if sign == "^":
        if text[0] in ".," and text[1:].isdecimal():  # a price's cents
            return
        if following in ("/", "⁄") and text.isdecimal():
            spans.insert(start, (" " if base[-1:].isdecimal() else "", 0, ""))  # a fraction
            return
        if _ABBREVIATION.fullmatch(text) or _is_ordinal(base, text):
            return
    elif base[-1:] in ("/", "⁄") or _is_chemical(base, text, following):
        return
    if base[-1:].isspace() and (spans[-1][2] or sign == "_" or not following.isalpha()):
        return
    spans[start] = (spans[start][0].lstrip(), *spans[start][1:])
    if (_SIMPLE_SCRIPT.fullmatch(text) and not following.isalnum()) or spans[-1][2] != target:
        spans.insert(start, (sign, marks & spans[start][1], target))
    else:
        spans.insert(start, (f"{sign}(", marks & spans[start][1], target))
        spans.append((")", marks & spans[-1][1], target))


def _is_ordinal(base: str, text: str) -> bool:
    """2<sup>nd</sup> is an ordinal, but 2<sup>a</sup> may be a power."""
    return base[-1:].isdecimal() and text not in ("a", "e") and bool(_ORDINAL.fullmatch(text))


def _is_chemical(base: str, text: str, following: str) -> bool:
    """H2O is clear as it is, and is what people search for."""
    is_element = base[-1:].isupper() or base[-2:].istitle() or base[-1:] == ")"
    return is_element and text.isdecimal() and not following.isdecimal()
