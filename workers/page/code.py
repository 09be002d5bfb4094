"""Reads a code block out of a highlighter's markup: its exact text and its language."""

import re

from selectolax.lexbor import LexborNode

from workers.page.blocks import visible, word_set

GUTTERS = word_set(
    "linenos lineno linenodiv lnt ln gutter rouge-gutter line-number line-numbers-rows "
    "linenumber react-syntax-highlighter-line-number hljs-ln-numbers blob-num"
)
_CLUTTER = ",".join(["button", "style", "script", "svg", *(f".{name}" for name in sorted(GUTTERS))])
_MAY_HOLD_CLUTTER = re.compile(r"<(?:button|style|script|svg)|line-?n|gutter|\bln\b|lnt|blob-num")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-text-|highlight-|mw-highlight-lang-"
    r"|brush:\s*|sourceCode\s+|hljs\s+(?!lang))([\w+#.]+(?:-[\w+#.]+)*)"
)
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = word_set("none default auto text plain plaintext txt undefined nohighlight")
_WRAPPERS_TO_ASK = 6  # Pygments with line numbers: div.language-x > table > tbody > tr > td > div


def is_unwrapped_block(code: LexborNode) -> bool:
    """Whether a `<code>` outside any `<pre>` stands alone and holds lines, so is styled as one."""
    after = code.next
    if after and (after.next or not after.is_empty_text_node):
        return False
    return "\n" in code.text().strip() or code.css_first("br, div") is not None


def code_text(pre: LexborNode) -> str:
    markup = pre.inner_html or ""
    if "<" in markup:
        if _MAY_HOLD_CLUTTER.search(markup):
            for clutter in pre.css(_CLUTTER):
                if clutter.mem_id != pre.mem_id:
                    clutter.decompose(recursive=False)
        _end_lines(pre, markup)
    text = visible(pre.text()).replace("\xa0", " ").replace("\r", "").rstrip()
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]


def code_language(pre: LexborNode) -> str:
    holders = [*[code for code in pre.iter() if code.tag == "code"][:1], pre]
    while len(holders) < _WRAPPERS_TO_ASK + 2 and (parent := holders[-1].parent):
        if parent.tag not in ("div", "figure", "td", "tr", "tbody", "table"):
            break
        holders.append(parent)
    for node in holders:
        attributes = node.attributes
        match = _LANGUAGE.search(attributes.get("class") or "")
        name = (
            attributes.get("data-language")
            or attributes.get("data-lang")
            or (match and match[1])
            or (node.tag == "pre" and attributes.get("lang"))
        )
        if name and _LANGUAGE_NAME.fullmatch(name):
            return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return ""


def _end_lines(pre: LexborNode, markup: str) -> None:
    """Write out the line ends that some highlighters leave to `<br>` or to an element per line."""
    if "<br" in markup:
        for line_break in pre.css("br"):
            line_break.insert_after("\n")
    if (
        "<div" not in markup
        and "<li" not in markup
        and "<tr" not in markup
        and "line" not in markup
    ):
        return
    for line in reversed(pre.css("div, li, tr, span.line, span.code-line, span.token-line")):
        following = line.next
        ends_itself = line.text().endswith("\n")
        if not ends_itself and not (following and (following.text_content or "").startswith("\n")):
            line.insert_after("\n")
