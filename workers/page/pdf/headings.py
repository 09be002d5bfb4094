"""Finds headings: where the bookmarks point, or else by the size and weight of the type."""

import ctypes
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from workers.page.blocks import one_line
from workers.page.pdf.lines import Line, letters

_MOST_BOOKMARKS = 20_000
_MOST_LINES, _MOST_CHARS = 3, 200  # of a heading
_NUMBERING = re.compile(
    r"^(?:(?:chapter|appendix|part|section) \w+|[\dA-Z](?:\.?\d)*|[IVX]+(?=\.))[.:)]? ", re.I
)
_ONLY_A_NUMBER = re.compile(r"(?:page|slide)? ?\d*", re.I)
_CAPTION = re.compile(r"(?:table|fig(?:ure|\.)|chart|exhibit|source|note)s?\b ?[\dA-Z:]", re.I)


class Bookmark(NamedTuple):
    title: str
    level: int
    page: int  # from 1
    y: float | None


def read_string(get: Callable[..., str], *arguments: object) -> str:
    """A title or a label, on one line. Some writers cut one off in the middle of an emoji."""
    try:
        return one_line(get(*arguments))
    except UnicodeDecodeError as error:
        return one_line(error.object.decode(error.encoding, "ignore"))


def read_bookmarks(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for item in islice(document.get_toc(), _MOST_BOOKMARKS):
        title = read_string(item.get_title)[:_MOST_CHARS]
        target = item.get_dest()
        if (
            target
            and not _ONLY_A_NUMBER.fullmatch(title)
            and (at := target.get_index()) is not None
        ):
            has_y, unused, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float()
            raw.FPDFDest_GetLocationInPage(
                target, unused, has_y, unused, ctypes.c_float(), y, ctypes.c_float()
            )
            yield Bookmark(title, min(item.level + 1, 6), at + 1, y.value if has_y else None)


def with_bookmarks(lines: list[Line], bookmarks: list[Bookmark]) -> list[Line]:
    """The lines that spell a bookmark become its heading. Failing that, its title is put in."""
    runs: defaultdict[str, list[range]] = defaultdict(list)
    texts = [line.text for line in lines]
    spelled = [letters(text) for text in texts]
    for start in range(len(lines)):
        for end in range(start + 1, min(start + _MOST_LINES, len(lines)) + 1):
            if lines[end - 1].rows or len(text := " ".join(texts[start:end])) > _MOST_CHARS:
                break
            for key in _keys(text, "".join(spelled[start:end])):
                runs[key].append(range(start, end))
    downward = sorted((-line.baseline, index) for index, line in enumerate(lines))
    inserted: defaultdict[int, list[Line]] = defaultdict(list)
    taken: dict[int, range] = {}
    for bookmark in bookmarks:
        below = 0 if bookmark.y is None else bisect_right(downward, (-bookmark.y - 2, 0))
        keys = _keys(bookmark.title, letters(bookmark.title))
        found = [run for key in keys for run in runs.get(key, ())[:20]]
        if found := [run for run in found if not any(index in taken for index in run)]:
            run = min(found, key=lambda run: _misfit(lines, run, bookmark.y))
            heading = lines[run.start]
            for line in lines[run.start + 1 : run.stop]:
                heading.spans = [*heading.spans, (" ", 0, ""), *line.spans]
            heading.level = bookmark.level
            taken |= dict.fromkeys(run, run)
        else:
            place = len(lines) if below == len(lines) else downward[below][1] if below else 0
            inserted[place].append(Line([(bookmark.title, 0, "")], level=bookmark.level))
    merged: list[Line] = []
    for index, line in enumerate(lines):
        merged += inserted.get(index, ())
        if index not in taken or taken[index].start == index:
            merged.append(line)
    return merged + inserted[len(lines)]


def continued_headings(bookmarks: list[Bookmark], pages: Collection[int]) -> dict[int, list[Line]]:
    """For each page that follows an unread one: the headings from unread pages that it is under.

    Without them, its text would seem to belong to the last heading that was read.
    """
    ordered = sorted(bookmarks, key=lambda bookmark: bookmark.page) if len(bookmarks) > 1 else []
    unclosed: list[Bookmark] = []
    headings, index = {}, 0
    for number in sorted(pages):
        while index < len(ordered) and (bookmark := ordered[index]).page < number:
            unclosed = [each for each in unclosed if each.level < bookmark.level] + [bookmark]
            index += 1
        if number - 1 not in pages:
            headings[number] = [
                Line([(f"{each.title} (continued)", 0, "")], level=each.level)
                for each in unclosed
                if each.page not in pages
            ]
    return headings


def _keys(title: str, spelled: str) -> set[str]:
    """`spelled`, which is the title's `letters`, with and without the numbering."""
    numbering = _NUMBERING.match(title)
    return {spelled, spelled[len(letters(numbering[0])) :] if numbering else spelled} - {""}


def _misfit(lines: list[Line], run: range, y: float | None) -> tuple[float, ...]:
    first, last = lines[run.start], lines[run[-1]]
    distance = 0 if y is None else abs(first.baseline - y) // 60
    return distance, -min(first.size, last.size), not first.is_bold, -len(run)


def mark_by_type(paragraphs: list[list[Line]], body_size: float) -> None:
    """Larger type ranks higher, and bold type of the body's size lowest.

    A heading that comes after a bookmark's is one level below it.
    """
    bold_lines = sum(len(lines) for lines in paragraphs if lines[0].is_bold)
    is_bold_rare = bold_lines < 0.6 * sum(map(len, paragraphs))
    headings = [lines[0] for lines in paragraphs if _is_heading(lines, body_size, is_bold_rare)]
    sizes = sorted({round(line.size) for line in headings}, reverse=True)
    levels = {size: min(level, 6) for level, size in enumerate(sizes, 1)}
    chosen, bookmark_level = set(headings), 0
    for line, *_ in paragraphs:
        if line in chosen:
            line.level = min(bookmark_level + 1, 6) if bookmark_level else levels[round(line.size)]
        elif line.level:
            bookmark_level = line.level


def _is_heading(lines: list[Line], body_size: float, is_bold_rare: bool) -> bool:
    first = lines[0]
    if first.rows or first.level or len(lines) > _MOST_LINES or first.size < 0.85 * body_size:
        return False
    text = " ".join([line.text for line in lines])
    if len(text) > _MOST_CHARS or text[-1] in ",;" or " … " in text or _CAPTION.match(text):
        return False
    name = _NUMBERING.sub("", text)
    if sum(map(str.isalpha, name)) < max(2, len(name) / 2):
        return False
    if first.is_spread and not _NUMBERING.match(text):
        return False
    if first.size >= 1.15 * body_size:
        return text[-1] != "." or len(text) < 60
    if first.size < 0.95 * body_size and not (text.isupper() or name != text):
        return False
    is_title = len(text) < 100 and text[-1] not in ".:" and not text[0].islower()
    return first.is_bold and is_bold_rare and is_title
