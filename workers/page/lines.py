"""Joins source code and diffs that have an element for each line, as cgit and gitweb write them.

Only a linked style sheet says that they are code. As paragraphs they would lose their indentation.
"""

import re
from collections.abc import Iterator
from html import escape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from workers.page.code import line_text

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@")
_LINK_TO_LINE_ONE = re.compile(r"#(?:[Llnt]|line-?)1[\"']")
_MAX_WRAPPERS = 3  # between a line's element and the text or link that opens it


def join_lines(tree: LexborHTMLParser, html: str) -> None:
    """Put each such run of lines in a `<pre>`. Few pages have any, so `html` is searched first."""
    if tree.body and "@@ " in html:
        texts = tree.body.traverse(include_text=True)
        for text in [node for node in texts if (node.text_content or "").startswith("@@ ")]:
            _join_diff(_line_around(text))
    if _LINK_TO_LINE_ONE.search(html):
        for link in tree.css('a[href*="#"][href$="1"]'):
            if link.text().strip() == "1":
                _join_numbered(_line_around(link))


def _join_diff(first: LexborNode | None) -> None:
    lines: list[LexborNode] = []
    for line, text in _lines_from(first):
        if not (_HUNK.match(text) or (lines and text[:1] in " +-\\")):
            break
        lines.append(line)
    if len(lines) > 1:
        _replace(lines, [escape(line_text(line)) for line in lines], "diff")


def _join_numbered(first: LexborNode | None) -> None:
    links: list[tuple[LexborNode, LexborNode]] = []
    indents = set()
    for number, (line, text) in enumerate(_lines_from(first), 1):
        link = line.css_first("a")
        if not link or link.text().strip() != str(number) or not text.startswith(link.text()):
            break
        links.append((line, link))
        if code := text.removeprefix(link.text()).expandtabs().rstrip():
            indents.add(len(code) - len(code.lstrip()))
    # Footnotes are numbered too, but are all indented alike.
    if not indents or max(indents) - min(indents) < 2:
        return
    markup = []
    for line, link in links:
        link.decompose(recursive=False)
        code = line_text(line).removeprefix(" " if min(indents) else "")
        markup.append(f'<a id="{escape(link.id or line.id or "")}"></a>{escape(code)}')
    _replace([line for line, _ in links], markup)


def _line_around(node: LexborNode) -> LexborNode | None:
    """The `<div>` or `<p>` that this node opens."""
    for _ in range(_MAX_WRAPPERS):
        if node.prev or not (parent := node.parent):
            return None
        if parent.tag in ("div", "p"):
            return parent
        node = parent
    return None


def _lines_from(line: LexborNode | None) -> Iterator[tuple[LexborNode, str]]:
    """It and its next siblings, each with its text, for as long as each is one visible line."""
    tag = line and line.tag
    while line and (line.tag == tag or line.is_empty_text_node):
        if line.tag == tag:
            is_hidden = "hidden" in line.attrs or "none" in (line.attrs.get("style") or "")
            text = line.text().replace("\xa0", " ")
            if is_hidden or "\n" in text.rstrip() or len(line.css("div, p, pre, br")) > 1:
                return
            yield line, text
        line = line.next


def _replace(lines: list[LexborNode], markup: list[str], language: str = "") -> None:
    # Nodes are only detached, never freed: the caller still holds some of them.
    for node in (*lines[0].iter(include_text=True), *lines[1:]):
        node.decompose(recursive=False)
    code = "\n".join(markup)
    lines[0].inner_html = f'<pre data-lang="{language}">{code}</pre>'
