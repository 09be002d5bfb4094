"""A page's headings and API entries: those that its worker gave, or else those in its Markdown."""

import html
import re
from collections.abc import Iterator

from msgspec.structs import replace

from mcp_front.shaping.code import find_definitions, reads_as_code
from mcp_front.shaping.fences import STRIDE, find, outside_fences, strides
from protocol.results import Page, Section

LONGEST_LINE = 2000
PERMALINK_MARKS = "#¶§🔗\u200b "
LIST_MARK = r"(?:[-*+]|\d{1,9}[.)]) "

_VERBATIM_KINDS = ("text", "code", "json", "csv")  # in which a `#` line is no heading
_LONGEST_TITLE = 200
_MAX_SECTIONS = 50_000
_ENTRY_LEVEL = 7

# A `#` heading, the line under an underlined one, or the permalink that ends a signature.
_MARK = re.compile(
    r"^ {0,3}(?:(?P<hashes>#{1,6})[ \t]|(?P<rule>={3,400}+|-{3,400}+)[ \t\r]{0,9}$)|\[¶\]\(", re.M
)
_SUBHEADING = re.compile(r"\n\n#{2,4} [^\n]{1,200}+(?=\n\n)")
_FRONT_MATTER = re.compile(r"---\r?\n.{0,5000}?\n---\r?\n", re.S)
_NO_PARAGRAPH = re.compile(rf"\s*+(?:$|[>|#<]|{LIST_MARK}|```|~~~|[-=]{{3}})| {{4}}")
_TARGET = r"\((?:[^()]|\([^()]*+\))*+\)"
_MARKUP = re.compile(
    r"(?P<ticks>`++)(?P<code>.+?)(?P=ticks)|\\(?P<escaped>[^\w\s]|_)"
    rf"|\[[{PERMALINK_MARKS}]*+\]{_TARGET}|!?\[(?P<label>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]{_TARGET}"
    r"|</?(?:a|span|code|em|strong|b|i|img|small|su[bp])\b[^<>]*+>|\{:? ?#[^{}]*+\}|\s#++\s*+$"
    r"|(?<!\w)(?P<mark>\*{1,3}+|_{1,3}+)(?P<stressed>[^\s*][^*]{0,200}?)(?P=mark)(?!\w)"
)


def main_text(page: Page) -> str:
    """The text in which sections and anchors are counted. Offsets begin with it."""
    return page.markdown if page.markdown is not None else page.text or ""


def is_markdown(page: Page) -> bool:
    """Whether the page's `markdown` is that, and not a file passed on as it is."""
    return page.markdown is not None and page.kind not in _VERBATIM_KINDS


def with_kind(page: Page) -> Page:
    """A hosted reader passes on a source file as if it were Markdown."""
    is_code = page.kind in ("markdown", None) and reads_as_code(main_text(page))
    return replace(page, kind="code") if is_code else page


def sections_of(page: Page) -> list[Section]:
    """In page order, parents first, each inside its parent and inside the text."""
    text = main_text(page)
    if page.kind == "code" and not page.sections:
        return find_definitions(text)
    if page.sections is not None:
        return _nested(page.sections[:_MAX_SECTIONS], len(text))
    # Markdown is often served as plain text, as `llms-full.txt` is.
    is_headed = page.kind == "text" and len(_SUBHEADING.findall(text, 0, STRIDE)) > 1
    return _markdown_sections(text) if is_markdown(page) or is_headed else []


def sections_around(sections: list[Section], offset: int) -> list[Section]:
    """Those that hold the offset, outermost first."""
    return [section for section in sections if section.start <= offset < section.end]


def _nested(given: list[Section], length: int) -> list[Section]:
    """Any worker may have sent them, so their offsets are not taken on trust."""
    sections: list[Section] = []
    ends = [length]
    for section in sorted(given, key=lambda each: each.start):
        if section.start >= min(section.end, length):
            continue
        while ends[-1] <= section.start:
            ends.pop()
        title = " ".join(section.title[:_LONGEST_TITLE].split())
        if section.end > ends[-1] or title != section.title:
            section = replace(section, title=title, end=min(section.end, ends[-1]))
        sections.append(section)
        ends.append(section.end)
    return sections


def _markdown_sections(text: str) -> list[Section]:
    sections: list[Section] = []
    unclosed: list[Section] = []
    for start, level, line in _title_lines(text):
        if sections and start <= sections[-1].start:
            continue
        if not (title := " ".join(plain_line(line).split())[:_LONGEST_TITLE]):
            continue
        is_entry = level == _ENTRY_LEVEL
        while unclosed and (unclosed[-1].level >= level or unclosed[-1].is_entry):
            unclosed.pop().end = start
        if is_entry:
            level = unclosed[-1].level + 1 if unclosed else 1
        sections.append(Section(title, level, start, len(text), is_entry))
        unclosed.append(sections[-1])
        if len(sections) == _MAX_SECTIONS:
            break
    return sections


def _title_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, level and Markdown of each."""
    body_start = front.end() if (front := _FRONT_MATTER.match(text)) else 0
    for prose_start, prose_end in outside_fences(text):
        for start, stop in strides(text, max(prose_start, body_start), prose_end):
            for mark in _MARK.finditer(text, start, stop):
                if mark["hashes"]:
                    end = find(text, "\n", mark.end(), min(mark.end() + LONGEST_LINE, len(text)))
                    yield mark.start(), len(mark["hashes"]), text[mark.end() : end]
                    continue
                end = max(mark.start() - 1, 0) if mark["rule"] else mark.start()
                above = text.rfind("\n", max(end - LONGEST_LINE, 0), end) + 1
                if end - above > LONGEST_LINE or above < prose_start:
                    continue
                if not mark["rule"]:
                    if not text.startswith(("===", "---"), find(text, "\n", end, stop) + 1):
                        yield above, _ENTRY_LEVEL, text[above:end]
                elif not _NO_PARAGRAPH.match(text, above, end):
                    yield above, 1 if mark["rule"][0] == "=" else 2, text[above:end]


def plain_line(markdown: str) -> str:
    def words(markup: re.Match[str]) -> str:
        return (
            markup["code"]
            or markup["escaped"]
            or plain_line(markup["label"] or markup["stressed"] or "")
        )

    return html.unescape(_MARKUP.sub(words, markdown)) if markdown else ""
