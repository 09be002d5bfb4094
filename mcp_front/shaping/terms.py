"""Finds entries that nothing marks: signatures and options that stand on a line of their own.

This is how a manual looks in a hosted reader's Markdown, in a text file and in a PDF.
"""

import re
from collections.abc import Iterator

from mcp_front.shaping.fences import outside_fences, strides
from mcp_front.shaping.gaps import Source
from mcp_front.shaping.sections import plain_line
from protocol.results import Section

_MOST_TERMS = 50_000
# A line that does not end as a sentence does.
_LINE = re.compile(r"^([ \t]{0,40}+)([^\s#|>:][^\n]{0,2000}+)(?<![^.]\.)(?<![:,;])$", re.M)
_INDENT = re.compile(r"\s*?^([ \t:]*+)\S", re.M)
_MEMBER = re.compile(r"(?!class |exception )[\w ]++(?!\.)")
_KEYWORDS = (
    r"(?:(?:abstract|async|class|classmethod|const|coroutine|def|enum|exception|final|fn|func"
    r"|function|interface|new|property|protected|pub|public|static|staticmethod|struct|trait|type"
    r"|unsafe) )"
)
_NAME = r"[@$]?[^\W\d][\w$]*+(?:(?:\.|::|->|#)[\w$]++)*+"
_TERM = re.compile(
    r"--?[\w\[][\w\[\]-]*+(?:[=\[,]\S*+| (?:[-<\[(|\"]\S*+|\S*[>\]]|[A-Z_.]++,?|\w++(?:,|$)))*+"
    rf"|{_KEYWORDS}*+(?:[\w\[\]<>,.*&]++ \**){{0,2}}{_NAME}(?:<.*>)?\(.*\)"
    r"(?: ?(?:->|→|:|const|throws|where|noexcept).*)?"
    rf"|(?=\S*[_.]|[a-z]|\w+[a-z][A-Z]|[A-Z][A-Z]+[a-z]){_NAME}"
    r"(?: ?\(.*\)(?: →.*)?| = .{1,80}|: \S{1,60})?"
    rf"|{_KEYWORDS}++{_NAME}"
)


def find_terms(source: Source, headings: list[Section]) -> list[Section]:
    """Each ends at a heading, or at the next term that is indented no further."""
    text = source.text
    stops = iter(heading.start for heading in headings)
    stop = -1
    terms: list[Section] = []
    unclosed: list[Section] = []
    for start, indent, title in _term_lines(source):
        while stop < start:
            stop = next(stops, len(text))
        if stop == start:
            continue
        # Sphinx qualifies the name of a class, and not those of its members.
        level = 2 * indent + (2 if _MEMBER.match(title) and _is_in_class(unclosed) else 1)
        while unclosed and (unclosed[-1].level >= level or unclosed[-1].end <= start):
            closed = unclosed.pop()
            closed.end = min(closed.end, start)
        terms.append(Section(title, level, start, stop, is_entry=True))
        unclosed.append(terms[-1])
        if len(terms) == _MOST_TERMS:
            break
    return terms


def _is_in_class(unclosed: list[Section]) -> bool:
    return any(term.title.startswith(("class ", "exception ")) for term in unclosed)


def end_of_body(text: str, term: Section) -> int:
    """Where the text under a term is indented, it ends with the indentation."""
    line_end = text.find("\n", term.start, term.end)
    first = _INDENT.match(text, line_end + 1, term.end) if line_end >= 0 else None
    indent = (term.level - 1) // 2
    if not first or len(first[1]) <= indent:
        return term.end
    outdented = re.compile(rf"^ {{0,{indent}}}[^\s:]", re.M)
    after = outdented.search(text, first.end(), term.end)
    return after.start() if after else term.end


def _term_lines(source: Source) -> Iterator[tuple[int, int, str]]:
    text, last_end = source.text, -1
    for prose in outside_fences(text) if source.is_markdown else [(0, len(text))]:
        for start, stop in strides(text, *prose):
            for line in _LINE.finditer(text, start, stop):
                above = text[max(line.start() - 80, 0) : line.start()].removesuffix("\n")
                above = above.rpartition("\n")[2]
                # Not the middle of a paragraph, though a title in capitals may stand right above.
                if above.strip() and not above.isupper() and line.start() != last_end + 1:
                    continue
                title = plain_line(line[2]) if source.is_markdown else line[2]
                if len(title) < 1000 and _TERM.fullmatch(title := title.strip(" ¶\r")):
                    last_end = line.end()
                    yield line.start(), len(line[1]), title
