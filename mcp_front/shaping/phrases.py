"""Finds the text that a question puts in double quotes."""

import re
from itertools import islice

_QUOTED = re.compile(r'["“„]([^"“”„]*[^\s"“”„][^"“”„]*)["”“]')
_TOKEN = re.compile(r"[^\W_]+|\s+|.")
_MOST_PHRASES = 8
_MOST_MATCHES = 2000


def quoted_in(question: str) -> list[str]:
    return [phrase.strip() for phrase in _QUOTED.findall(question)[:_MOST_PHRASES]]


def unquoted(question: str) -> str:
    return _QUOTED.sub(" ", question)


def find_phrase(text: str, phrase: str) -> list[tuple[int, int]]:
    """Where the phrase stands in its own letter case, or failing that in any.

    Line breaks and Markdown's marks do not count, since the reader of a page does not see them.
    """
    tokens = _TOKEN.findall(phrase)
    pattern = re.escape(tokens[0])
    if _is_latin(phrase[0]):  # Looking behind from the word's end keeps the search quick.
        pattern += rf"(?<![A-Za-z0-9].{{{len(tokens[0])}}})"
    for token in tokens[1:]:
        marks = re.escape("*_`[\\".replace(token, ""))
        pattern += rf"(?:[{marks}]|\]\([^()\s]{{0,999}}+\)){{0,8}}+"
        pattern += r"\s++(?:>\s++)*" if token.isspace() else _literal(token)
    if _is_latin(phrase[-1]):
        pattern += "(?![A-Za-z0-9])"
    for flags in (re.NOFLAG, re.IGNORECASE):
        if matches := list(islice(re.finditer(pattern, text, flags), _MOST_MATCHES)):
            return [match.span() for match in matches]
    return []


def _literal(token: str) -> str:
    return "['’]" if token in "'’" else re.escape(token)


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalnum()
