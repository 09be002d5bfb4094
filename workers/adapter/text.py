"""Titles and snippets as plain text.

Providers mix highlighting with text that only looks like markup (`vector<int>`, "the <span>
element"). So a tag goes only if HTML has it, and it is closed, has attributes or is a break.
"""

import html
import re
from html.entities import html5

_INLINE = "a|abbr|b|cite|code|em|font|i|mark|s|small|span|strong|sub|sup|time|u|wbr"
_BLOCK = "blockquote|br|div|h[1-6]|li|ol|p|pre|ul"
_TAG = re.compile(
    rf"<(?P<end>/)?(?P<name>{_INLINE}|(?P<block>{_BLOCK}))"
    r"""(?P<attributes>(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'))+)?\s*/?>""",
    re.IGNORECASE,
)
_BREAKS = ("br", "wbr")
# Only whole names with their semicolon: `?a=1&copy=2` is not a copyright sign.
_ENTITY = re.compile(r"&(?:#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|(?P<name>\w{2,32};))")


def without_markup(text: str) -> str:
    if "<" in text:
        closed = {tag["name"].lower() for tag in _TAG.finditer(text) if tag["end"]}
        text = _TAG.sub(lambda tag: _replacement(tag, closed), text)
    return _ENTITY.sub(_character, text) if "&" in text else text


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    words = text[:limit].rpartition(" ")[0]
    return (words if len(words) > limit * 0.8 else text[: limit - 1]) + "…"


def without_key(text: str, key: str, after: str = "") -> str:
    """Hides `key` wherever it follows `after`, however much of it is escaped."""
    if not key:
        return text
    return re.sub(re.escape(after) + "".join(map(_spellings, key)), f"{after}[key]", text)


def _spellings(char: str) -> str:
    """A pattern for the character in a URL, in HTML, and in JSON that other JSON may quote."""
    code = ord(char)
    in_url = f"(?i:%{code:02x})"
    if char.isalnum():
        return f"(?:{in_url}|{char})"
    in_html = rf"&#0*{code};|(?i:&#x0*{code:x};)|{re.escape(html.escape(char))}"
    return rf"(?:{in_url}|{in_html}|\\{{0,7}}(?:(?i:\\u{code:04x})|{re.escape(char)}))"


def _replacement(tag: re.Match[str], closed: set[str]) -> str:
    name = tag["name"].lower()
    if name in closed or name in _BREAKS or tag["attributes"]:
        return " " if tag["block"] else ""
    return tag[0]


def _character(entity: re.Match[str]) -> str:
    return html5.get(entity["name"], entity[0]) if entity["name"] else html.unescape(entity[0])
