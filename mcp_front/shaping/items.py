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
_LONGEST_ITEM = 8000
_SHORTEST_TEXT = 20  # An item with less only mentions the name.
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
        others = [fold(word).strip() for word in words if word != name]
        matches = []
        for item, is_code in islice(_items(markdown, name), _MOST_ITEMS):
            parents = tuple(sections_around(sections, item.start))
            around = fold(" ".join(parent.title for parent in parents))
            held = around + fold(markdown[item.start : item.end])
            # An everyday word in bold may open any item, so it needs its owner's name too.
            is_meant = is_code or name not in plain or (others and others[0] in around)
            if is_meant and all(word in held for word in others):
                matches.append(Match(item, parents, is_item=True))
        if matches:
            return matches
    return []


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
                if end and found.end() + _SHORTEST_TEXT <= end.start() and end.end() < limit:
                    yield Section(name, 1, found.start(), end.end(), True), "`" in found[2]
