"""Drops running headers, footers and page numbers.

A line counts as one if it stands apart at the head or foot of several pages, with the same text or
with the page's number. Its first copy stays, unless the pages around it say the same.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from workers.page.pdf.lines import Line

_MARGIN = 0.14  # of the page's height
_MOST_ROWS = 3
_NUMBER = r"(\d{1,5}|[ivx]{1,7})"
_PAGE_NUMBER = re.compile(
    rf"\b(?:page|seite|página|pagina|p\.) ?{_NUMBER}(?: ?(?:of|/|von|de|sur|di) ?\d+)?\b"
    rf"|(?:^\W*|(?<!\S)){_NUMBER}(?: ?(?:of|/) ?\d+)?\W*$|^{_NUMBER}(?!\S)",
    re.I,
)
_ROMAN = {"i": 1, "v": 5, "x": 10}
_SEPARATED = re.compile(r"^[-|·•–—]|[-|·•–—]$")
_VALUE = re.compile(r": |\b\d+\W*$")
_TOKEN = re.compile(r"\w+")


class _Reading(NamedTuple):
    """One way to read a line. Lines with the same `pattern` are copies of each other."""

    pattern: tuple[object, ...]
    rest: str  # what it says besides the page's number
    is_value: bool = False  # like "Total: 40", which some pages may share by chance


def drop_running_lines(pages: dict[int, list[Line]], body_size: float, title: str) -> None:
    readings = {
        number: {line: list(_readings(line, number)) for line in _in_margins(lines, body_size)}
        for number, lines in pages.items()
    }
    counts = Counter(
        pattern
        for page in readings.values()
        for pattern in {reading.pattern for each in page.values() for reading in each}
    )
    enough = 2 if len(pages) <= 4 else 3

    def recurs(reading: _Reading) -> bool:
        count = counts[reading.pattern]
        least_share = 0 if not reading.is_value else 0.4 if len(pages) >= 10 else 0.7
        return count >= enough and count > least_share * len(pages)

    seen: set[str] = set()
    for number, page in readings.items():
        running = {
            line: rests[0]
            for line, each in page.items()
            if (rests := [reading.rest for reading in each if recurs(reading)])
        }
        body = [line for line in pages[number] if line not in running]
        if not body:
            continue
        dropped = set()
        for line, rest in running.items():
            if rest in seen or _is_said(rest, title, [*pages.get(number - 1, ()), *body]):
                dropped.add(line)
            seen.add(rest)
        pages[number] = [line for line in pages[number] if line not in dropped]


def _is_said(text: str, title: str, lines: list[Line]) -> bool:
    if not (tokens := set(_TOKEN.findall(text)) - {"chapter", "section", "appendix"}):
        return True
    said = " ".join([title, *[line.text for line in lines]]).casefold()
    return tokens <= set(_TOKEN.findall(said))


def _in_margins(lines: list[Line], body_size: float) -> Iterator[Line]:
    for is_head in (True, False):
        ordered = sorted(lines, key=lambda line: line.height_on_page, reverse=is_head)
        rows = [list(row) for _, row in groupby(ordered, lambda line: round(line.baseline))]
        outer: list[Line] = []
        for row, inner in zip(rows[:_MOST_ROWS], [*rows[1:], None], strict=False):
            line = row[0]
            from_edge = 1 - line.height_on_page if is_head else line.height_on_page
            # A page number alone may stand far from the edge, as LaTeX sets it.
            reach = 1.5 * _MARGIN if line.text.isdecimal() else _MARGIN
            if from_edge > reach or line.rows or line.size > 1.25 * body_size or len(row) > 5:
                break
            outer += row
            if not inner or abs(inner[0].baseline - line.baseline) > 1.7 * line.size:
                yield from outer
                outer = []


def _readings(line: Line, page: int) -> Iterator[_Reading]:
    text, place = line.text.casefold()[:300], round(line.height_on_page * 50)
    for match in _PAGE_NUMBER.finditer(text):
        offset = _value(match[1] or match[2] or match[3]) - page
        rest = f"{text[: match.start()]} {text[match.end() :]}".strip()
        # "Invoice 7" counts along with the pages too, but has its number right beside it.
        is_counted = "/" in match[0] or "of" in match[0]  # "16 / 89"
        is_apart = match[1] or is_counted or not rest or line.is_spread or _SEPARATED.search(rest)
        if is_apart:
            yield _Reading((place, offset), rest)
    yield _Reading((place, text), text, is_value=bool(_VALUE.search(text)))


def _value(numeral: str) -> int:
    if numeral.isdecimal():
        return int(numeral)
    digits = [_ROMAN.get(letter, 1) for letter in numeral]
    return sum(-a if a < b else a for a, b in zip(digits, [*digits[1:], 0], strict=True))
