"""Finds the code that is not all in monospace type, and marks its words as if it were.

That is the numbers beside a listing, and code that LaTeX's `listings` spaces out. It centres each
token in columns that are wider than its letters, so PDFium sees spaces between the tokens.
"""

import re
from collections.abc import Iterator
from itertools import chain, groupby, pairwise
from operator import attrgetter
from statistics import median

from msgspec.structs import replace

from workers.page.pdf.words import Word

_LETTER_GAP, _WORD_GAP = 0.2, 0.36  # ems: less than any space, and less than an empty column
_CODE = re.compile(r"[;{}=]|\w\(")
_LETTERS = re.compile("[A-Za-z]{2}")
_TYPED = str.maketrans("−∗ˆ˜”’", "-*^~\"'")

Lines = list[list[Word]]


def with_listings(words: list[Word]) -> list[Word]:
    lines = [list(line) for _, line in groupby(words, attrgetter("line"))]
    for run in chain(_spaced_runs(lines), _padded_runs(lines)):
        for line in run:
            line[:] = _closed_up(line)
            _mark(line)
        _fill_columns([word for line in run for word in line if not word.style.turn])
    for run in _numbered_runs(lines):
        code = [word for line in run for word in line[1:]]
        # Comments and keywords are often in another type.
        if sum(word.style.is_monospace for word in code) > len(code) / 2:
            for line in run:
                _mark(line)
    return [word for line in lines for word in line]


def _mark(line: list[Word]) -> None:
    for word in line:
        word.style = replace(word.style, is_monospace=True)


def _fill_columns(words: list[Word]) -> None:
    """Widen each word to the columns in which it is centred, so that gaps count spaces."""
    pitches = [(w.right - w.left) / (len(w.text) - 0.2) for w in words if len(w.text) > 4]
    if pitches:
        pitch = median(pitches)
        for word in words:
            centre, half = (word.left + word.right) / 2, pitch * len(word.text) / 2
            word.left, word.right = centre - half, centre + half


def _numbered_runs(lines: Lines) -> Iterator[Lines]:
    """Three lines or more that start with numbers which count up."""

    def first_number(item: tuple[int, list[Word]]) -> int | None:
        text = item[1][0].text
        return int(text) - item[0] if text.isdecimal() and len(text) < 6 else None

    for number, items in groupby(enumerate(lines), first_number):
        if number is not None and len(run := [line for _, line in items]) > 2:
            yield run


def _spaced_runs(lines: Lines) -> Iterator[Lines]:
    """A line such as `}` is too short to show its spacing, and goes by the lines around it."""
    spaced = {line[0] for line in lines if _is_spaced(line)}
    if not spaced:
        return

    def may_be_code(line: list[Word]) -> bool:
        gaps = [_gap(a, b) for a, b in _between_letters(line)]
        has_spaces = sum(1.1 * _LETTER_GAP < gap < _WORD_GAP for gap in gaps) > len(gaps) / 3
        return line[0] in spaced or not has_spaces

    for (_, is_code), group in groupby(lines, lambda ln: (round(ln[-1].size), may_be_code(ln))):
        run = list(group)
        text = "".join(word.text for line in run for word in line)
        if is_code and sum(line[0] in spaced for line in run) > len(run) / 4 and _CODE.search(text):
            yield run


def _padded_runs(lines: Lines) -> Iterator[Lines]:
    """Monospace lines with gaps that are too narrow for a space, which is as wide as a letter."""

    def is_typed(line: list[Word]) -> bool:
        return all(word.style.is_monospace and not word.link for word in line)

    for (_, typed), group in groupby(lines, lambda line: (round(line[-1].size), is_typed(line))):
        run = list(group)
        gaps = [_gap(a, b) for line in run for a, b in pairwise(line)] if typed else []
        if any(0 < gap < _LETTER_GAP for gap in gaps):
            yield run


def _is_spaced(line: list[Word]) -> bool:
    """Whether most gaps between letters are too narrow for spaces, and leave a letter alone."""
    if sum([len(word.text) == 1 for word in line]) < 3:
        return False
    pairs = _between_letters(line)
    narrow = sum(0 < _gap(a, b) < _LETTER_GAP and 1 in (len(a.text), len(b.text)) for a, b in pairs)
    return narrow >= max(3, 0.4 * len(pairs))


def _between_letters(line: list[Word]) -> list[tuple[Word, Word]]:
    return [(a, b) for a, b in pairwise(line) if _LETTERS.match(a.text[-1] + b.text[0])]


def _gap(word: Word, following: Word) -> float:
    return (following.extent[0] - word.extent[1]) / following.size


def _closed_up(line: list[Word]) -> list[Word]:
    words = line[:1]
    for word in line[1:]:
        if _gap(words[-1], word) < _WORD_GAP:
            words[-1].absorb(word.text, word)
        else:
            words.append(word)
    for word in words:
        word.text = word.text.translate(_TYPED)
    return words
