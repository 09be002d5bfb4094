"""Reads a code block out of a highlighter's markup: its exact text and its language."""

import re
from itertools import pairwise

from selectolax.lexbor import LexborNode

from workers.page.blocks import visible, word_set

GUTTERS = word_set(
    "linenos lineno linenodiv lnt ln gutter rouge-gutter line-number line-numbers-rows "
    "linenumber react-syntax-highlighter-line-number hljs-ln-numbers blob-num"
)
_CONTROLS = ("button", "style", "script", "svg")
_UNSEEN = '.dropdown-menu, span:is([hidden], [style*="display:none"], [style*="display: none"])'
_CLUTTER = ",".join([*_CONTROLS, _UNSEEN, *(f".{name}" for name in sorted(GUTTERS))])
_LINE_NUMBER = re.compile(r"\s*(\d{1,7})[.:|]?[^\S\n]*(?:[|│][^\S\n]*)?")
_NUMBER_LITERAL = re.compile(r"\b(?:m|mi|mf|dv|hljs-number|token number|constant|pl-c1)\b")
_STARTS_WITH_NUMBER = re.compile(r"\s*\d")
_MAY_HOLD_CLUTTER = re.compile(
    r"<(?:button|style|script|svg)|line-?n|gutter|\bln\b|lnt|blob-num|dropdown|hidden|display"
)
_PROSE_TAGS = "p, h1, h2, h3, h4, ul, table, pre"
_INDENTED_CODE = re.compile(r"[:{(\[>;] *\n(?:  |\t)")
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


def is_styled_block(node: LexborNode, is_monospace: bool) -> bool:
    """Whether an element that keeps its line breaks holds code, rather than a message or poem."""
    if node.tag != "div" and node.tag != "p" and not is_unwrapped_block(node):
        return False
    if any(child.mem_id != node.mem_id for child in node.css(_PROSE_TAGS)):
        return False
    if is_monospace or node.tag == "code" or "code" in (node.attrs.get("class") or ""):
        return True
    text = node.text()
    return not text[:1].isspace() and _INDENTED_CODE.search(text) is not None


def code_text(pre: LexborNode) -> str:
    markup = pre.inner_html or ""
    if "<" in markup:
        if _MAY_HOLD_CLUTTER.search(markup):
            _remove_clutter(pre)
        _end_lines(pre, markup)
    text = pre.text()
    if "<" in markup and _STARTS_WITH_NUMBER.match(text):
        _remove_line_numbers(pre, text)
        text = pre.text()
    return trimmed(_plain(text))


def line_text(cell: LexborNode) -> str:
    """One line of a listing, without the white space that only indents the markup around it."""
    _remove_clutter(cell)
    children = [child for child in cell.iter(include_text=True) if not child.is_empty_text_node]
    first = cell.first_child
    is_indented = first is not None and "\n" in (first.text_content or "")
    holder = children[0] if len(children) == 1 and is_indented else cell
    return _plain(holder.text()).rstrip().lstrip("\n")


def trimmed(code: str) -> str:
    """Without blank lines at either end. The first line keeps its indentation."""
    code = code.rstrip()
    return code[code.rfind("\n", 0, len(code) - len(code.lstrip())) + 1 :]


def is_gutter(pre: LexborNode, text: str) -> bool:
    """Whether a block is only the line numbers of the code in the next cell or column."""
    numbers = text.split("\n") if text[-1].isdecimal() else []
    if not numbers or not count_up(numbers):
        return False
    if pre.attrs.get("class") == "lines" and pre.parent and pre.parent.tag == "td":
        return True  # YARD's, which leave the code's opening comment unnumbered
    if len(numbers) < 2:
        return False
    holder: LexborNode | None = pre
    for _ in range(3):
        if holder is None:
            break
        after = holder.next
        if after and not after.is_element_node:
            after = after.next
        if after:
            code = after.css_first("pre") if after.is_element_node else None
            return code is not None and code.text().strip("\n").count("\n") + 1 == len(numbers)
        holder = holder.parent
    return False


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


def _plain(text: str) -> str:
    return visible(text).replace("\xa0", " ").replace("\r", "")


def count_up(numbers: list[str]) -> bool:
    return all(number.strip().isdecimal() and len(number) < 12 for number in numbers) and all(
        int(after) == int(before) + 1 for before, after in pairwise(numbers)
    )


def _remove_clutter(holder: LexborNode) -> None:
    for node in holder.css(_CLUTTER):
        # Some highlighters give a gutter's class to the whole line.
        is_line = node.tag not in _CONTROLS and any(map(str.isalpha, node.text()))
        is_clutter = not is_line or GUTTERS.isdisjoint((node.attrs.get("class") or "").split())
        if is_clutter and node.mem_id != holder.mem_id:
            node.decompose(recursive=False)


def _remove_line_numbers(pre: LexborNode, text: str) -> None:
    """Remove numbers that have an element of their own, start every line and count up."""
    texts = [node for node in pre.traverse(include_text=True) if node.text_content]
    lines = text.strip().count("\n") + 1
    first = next(node for node in texts if not node.is_empty_text_node)
    column = (first.text_content or "").split()
    if len(column) > 1 and 2 * len(column) - lines in (0, 1) and count_up(column):
        first.decompose(recursive=False)  # All the numbers come first, and then all the code.
        return
    numbers: list[tuple[LexborNode, str]] = []
    starts_line, is_unselectable, touches_code = True, False, False
    for index, node in enumerate(texts):
        content = node.text_content or ""
        number = starts_line and not (node.prev or node.next) and _LINE_NUMBER.fullmatch(content)
        if number and node.parent:
            names = f"{node.parent.attrs.get('class')} {node.parent.attrs.get('style')}"
            if _NUMBER_LITERAL.search(names):
                return
            numbers.append((node, number[1]))
            is_unselectable |= "select" in names and "none" in names
            # In highlighted data, a space or a comma comes after the number.
            after = "".join([following.text() for following in texts[index + 1 : index + 2]])[:1]
            touches_code |= after.isalpha() or after in ("<", "#", "/", "{", "$")
        starts_line = content.rstrip(" \t").endswith("\n") or (starts_line and content.isspace())
    is_margin = is_unselectable or (touches_code and len(numbers) == lines > 1)
    if is_margin and count_up([number for _, number in numbers]):
        for node, _ in numbers:
            node.decompose(recursive=False)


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


def anchor_lines(pre: LexborNode) -> list[tuple[str, int]]:
    """Each anchor inside, with its line counted from 0. An RFC is all one such element."""
    if not pre.css_first("pre [id], a[name]"):
        return []
    found, line, has_begun = [], 0, False
    for node in pre.traverse(include_text=True):
        if node.is_text_node:
            text = node.text_content or ""
            line += (text if has_begun else text.lstrip()).count("\n")
            has_begun = has_begun or bool(text.strip())
        elif name := node.is_element_node and (node.id or node.attrs.get("name")):
            found.append((name, line))
    return found
