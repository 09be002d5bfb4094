"""Finds the list item that describes a parameter or an option: `- **timeout** – how long…`."""

import re
from collections.abc import Iterator
from itertools import islice

from mcp_front.shaping.fences import outside_fences, strides
from mcp_front.shaping.names import KINDS, Match, name_parts, names_in
from mcp_front.shaping.sections import LIST_MARK, sections_around
from protocol.results import Section
from protocol.words import fold

_MOST_WORDS = 3
_MOST_ITEMS = 200
_MOST_FOR_A_WORD = 3
_MOST_MENTIONS = 15
_LONGEST_ITEM = 8000
_SHORTEST_TEXT = 20  # An item with less only mentions the name.
_TYPES = re.compile(r"\[\\<[^\n]{0,80}?>\]|\{[^{}\n]{0,200}\}|\(https?://[^\s)]{0,500}+\)| \| ")
# After the name: the rest of its bold type, or of its code and then a sign that its text begins.
_AFTER_NAME = r"(?:[=:( ][^*`\n]{0,80})?(?:`?\*\*|`(?= ?(?:[:–—(]|- |\[?\\?<)))"


def find_items(markdown: str, question: str, sections: list[Section]) -> list[Match]:
    """Those that open with a word of the question, and hold the others or stand under them."""
    names, rest = names_in(question)
    plain = [word for word in re.findall(r"\w[\w-]*", rest) if word.lower() not in KINDS]
    # A word that is written as code is more likely the name, and so is a later one.
    words = [*plain, *(part for name in names for part in name_parts(name))][::-1]
    if len(words) > _MOST_WORDS:
        return []
    for name in words:
        others = [fold(word) for word in words if word != name]
        matches = []
        for item, is_code in islice(_items(markdown, name), _MOST_ITEMS):
            parents = tuple(sections_around(sections, item.start))
            if name in plain:  # An everyday word needs its owner's name beside it.
                owner = fold(parents[-1].title if parents else "")
                is_meant = all(word in owner for word in others) if others else is_code
            else:
                held = fold(
                    " ".join([*(p.title for p in parents), markdown[item.start : item.end]])
                )
                is_meant = all(word.rstrip() in held for word in others)
            if is_meant:
                matches.append(Match(item, parents, is_item=True))
        # A word alone that is used all over the page is asked as a topic.
        is_topic = len(matches) > _MOST_FOR_A_WORD or markdown.count(name) > _MOST_MENTIONS
        if matches and (others or names or not is_topic):
            return matches
    return []


def is_named_elsewhere(markdown: str, items: list[Match]) -> bool:
    """An item may be one line of a changelog, whose other lines say more about the name."""
    name = items[0].section.title
    inside = sum(markdown.count(name, item.section.start, item.section.end) for item in items)
    return markdown.count(name) > inside


def _items(text: str, name: str) -> Iterator[tuple[Section, bool]]:
    """Each with whether its name is set as code."""
    written = re.escape(name).replace("_", r"\\?_")
    opening = re.compile(rf"^( {{0,40}}+){LIST_MARK}(\*\*`?|`){written}{_AFTER_NAME}", re.M)
    for prose in outside_fences(text):
        for start, stop in strides(text, *prose):
            for found in opening.finditer(text, start, stop):
                outdented = re.compile(rf"\n(?= {{0,{len(found[1])}}}\S)|\n*+\Z")
                limit = found.end() + _LONGEST_ITEM
                end = outdented.search(text, found.end(), limit)
                if not end or end.end() >= limit:
                    continue
                # With only a type beside the name, what it means is said elsewhere.
                if len(_TYPES.sub("", text[found.end() : end.start()])) >= _SHORTEST_TEXT:
                    yield Section(name, 1, found.start(), end.end(), True), "`" in found[2]
