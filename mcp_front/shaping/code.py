"""Finds the definitions in source code by their first lines and their indentation.

That needs no parser and no knowledge of the language, and holds for any code laid out as usual.
"""

import re

from mcp_front.shaping.fences import Fence
from protocol.results import Section

_MOST_DEFINITIONS = 50_000
_MOST_DEPTH = 12
_SAMPLE_CHARS = 50_000
# Strings and comments, which may hold anything at any indentation.
_OPAQUE = re.compile(
    r'"{3}[\s\S]*?"{3}|(?<=[(=,\s])`[^`]*+`|"(?:[^"\\\n]|\\.){0,999}+"'
    r"|'{3}[\s\S]*?'{3}|'(?:[^'\\\n]|\\.){0,200}+'(?!\w)"
    r"|(?<!\S)(?:/\*(?:[^*/]++|\*(?!/)|(?<!\s)/|/(?!\*))*+\*/|(?://|#(?![\w\[])|-- )[^\n]*+)"
)
_LINE = re.compile(r"^([ \t]*+)(\S[^\n]*+)\n?", re.M)
_MODIFIERS = (
    r"(?:(?:abstract|async|case|const|data|declare|default|export|extern|final|inline|internal"
    r"|local|open|override|partial|private|protected|pub(?:\(\w+\))?|public|sealed|static|suspend"
    r'|typedef|unsafe|"[^"]*") )*'
)
_BY_KEYWORD = re.compile(
    rf"{_MODIFIERS}(?:(?:class|def|defp|defmodule|enum|extension|fn|fun|func|function\*?|impl"
    r"|interface|macro_rules!|mod|module|namespace|object|protocol|record|struct|sub|trait|type"
    r"|union)(?: +[\w$(<]|<)(?!.*\bin\b.*:$)|#\s*define\s"
    r"|(?:(?:const|let|var) )?[\w$.]+(?::[^=]+)? ?[=:] ?(?:async )?"
    r"(?:function\b|(?:\(.*\)(?::.+)?|\w+) => ?[{(]))"
)
_CONSTANT = re.compile(
    rf"{_MODIFIERS}(?:(?:let|var|val) )?(?:[\w<>\[\],*]+ \**){{0,2}}"
    r"[\w$.]+(?:\[\w*\])?(?:: [^=]+)? *=[^=]"
)
_NESTED = r"\((?:[^();]|\((?:[^();]|\([^();]{0,200}+\)){0,400}+\)){0,2000}+\)"
# A C, C++, Java, C#, JavaScript or shell function: a name, its parameters, and then a body.
_BY_SHAPE = re.compile(
    r"(?!(?:if|else|for|foreach|while|switch|catch|return|do|new|try|using|lock|match|when|go"
    r"|defer|await|throw|case|synchronized ?\()\b)"
    rf"[\w~<][\w \t:<>,*&\[\]?~$.]{{0,200}}+{_NESTED}"
    r"[^;{}=\n]{0,200}+(?:\s{1,80}+(?:throws\b|:)[^;{}]{0,400}+)?\s{0,80}+\{"
)
# A comment, a decorator, an attribute, or a return type on a line of its own.
_PREAMBLE = re.compile(r"[@/]|#?\[.*\]$|template ?<|(?!end$)[\w \t*&]+$")
_CLOSERS = re.compile(r"[)\]}{>]|(?:end|where)\b")
_ANY_INDENT = re.compile(r"#|/[/.]*$|\w+:$|(?:rescue|ensure)\b")  # directives, comments, labels


def find_definitions(text: str) -> list[Section]:
    """In order, parents first. Each includes the comments and decorators above it."""
    code = _OPAQUE.sub(_blank, text)
    found: list[Section] = []
    unclosed: list[tuple[int, Section]] = []  # with the indentation of each
    preamble: tuple[int, int] | None = None  # its start and indentation
    last_end = code_end = 0
    is_block_over = True
    for line in _LINE.finditer(code):
        indent, words = len(line[1]), line[2][:400].rstrip()
        if line.start() > last_end or (preamble and preamble[1] != indent):
            preamble = None
        last_end = line.end()
        is_definition = _is_definition(code, line, words)
        # A `#define` in a function's body does not end the function.
        if not _ANY_INDENT.match(words) or (is_definition and is_block_over):
            is_closer = bool(_CLOSERS.match(words))
            while unclosed and unclosed[-1][0] >= indent + is_closer:
                unclosed.pop()[1].end = code_end
            code_end = line.end()
            is_block_over = not indent and not words.endswith("{")
            if is_definition and len(unclosed) < _MOST_DEPTH and len(found) < _MOST_DEFINITIONS:
                start = preamble[0] if preamble else line.start()
                title = text[line.start(2) : line.start(2) + min(len(words), 200)]
                found.append(Section(title, len(unclosed) + 1, start, 0, is_entry=True))
                unclosed.append((indent, found[-1]))
        is_preamble = not is_definition and _PREAMBLE.match(words)
        preamble = (preamble or (line.start(), indent)) if is_preamble else None
    for _, section in unclosed:
        section.end = code_end
    return found


def fenced_definitions(text: str, fence: Fence) -> list[Section]:
    found = find_definitions(text[fence.body_start : fence.body_end])
    for section in found:
        section.start += fence.body_start
        section.end += fence.body_start
    return found


def reads_as_code(text: str) -> bool:
    """Whether it is mostly definitions, as when a hosted reader passes on a source file."""
    sample = text[:_SAMPLE_CHARS]
    if 4 * (sample.count("\n  ") + sample.count("\n\t")) < sample.count("\n") or "\n```" in sample:
        return False
    outermost = (each for each in find_definitions(sample) if each.level == 1)
    return 2 * sum(each.end - each.start for each in outermost) > len(sample)


def _is_definition(code: str, line: re.Match[str], words: str) -> bool:
    return bool(
        _BY_KEYWORD.match(words)
        or ("(" in words and _BY_SHAPE.match(code, line.start(2)))
        or ("=" in words and (not line[1] or " final " in words) and _CONSTANT.match(words))
    )


def _blank(opaque: re.Match[str]) -> str:
    """Make one line of the same length, with nothing in it but the mark of its kind."""
    length = len(opaque[0])
    return f'"{"." * (length - 2)}"' if opaque[0][0] in "\"'`" else "//".ljust(length, ".")[:length]
