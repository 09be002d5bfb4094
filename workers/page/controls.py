"""The words that a form's controls show."""

import re

from selectolax.lexbor import LexborNode

from workers.page.dom import Attributes

_MAX_OPTIONS = 50
_STORAGE_NAME = re.compile(r"hid(?:e|den)|template|tmpl", re.I)  # where a script keeps its markup


def control_text(node: LexborNode, tag: str, attributes: Attributes) -> str | None:
    if tag == "select":
        options = node.css("option")
        listed = " / ".join([option.text().strip() for option in options[:_MAX_OPTIONS]])
        more = len(options) - _MAX_OPTIONS
        return f"{listed} (and {more:,} more)" if more > 0 else listed
    if tag == "textarea":
        return node.text().strip() or attributes.get("placeholder")
    kind = (attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return "[x]" if "checked" in attributes else "[ ]"
    value = None if kind == "password" else attributes.get("value")
    return value or attributes.get("placeholder")


def shows_code(textarea: LexborNode, attributes: Attributes) -> bool:
    """Whether it holds something to copy or try out, and is no field for the reader's own words."""
    # An editor lays such a box over the code that it shows, to catch the keys.
    if attributes.get("inputmode") == "none" or attributes.get("aria-hidden") == "true":
        return False
    if _STORAGE_NAME.search(f"{attributes.get('id')} {attributes.get('class')}"):
        return False
    is_field = "name" in attributes or "placeholder" in attributes
    text = textarea.text().strip()
    return bool(text) if "readonly" in attributes else not is_field and "\n" in text
