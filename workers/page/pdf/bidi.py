"""Puts a line with Arabic or Hebrew in reading order, from where its characters are drawn.

PDFium's order for such a line depends on how the file was made, so it is not used.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise

from workers.page.pdf.text_layer import RIGHT_TO_LEFT, Piece, TextLayer
from workers.page.pdf.words import Word

_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_MIRRORED = str.maketrans("()[]", ")(][")
_FACING_AWAY = re.compile(r"^[)\]](?=\w)|(?<=\S)[(\[](?=\W*$)")
# Over one letter for each glyph: R and L for the two directions, and N for a digit.
_LEFT_TO_RIGHT_RUN = re.compile(r"L(?:[^R]*[LN])?%?|\$?N(?:\.?N)*[%$]?")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")


def in_reading_order(layer: TextLayer, line: list[Piece]) -> list[Word]:
    glyphs = _glyphs(layer, line)
    kinds = "".join(map(_kind, glyphs))
    if _is_right_to_left(kinds):
        glyphs = _reversed(glyphs, kinds)
    else:
        for run in _RIGHT_TO_LEFT_RUN.finditer(kinds):
            glyphs[run.start() : run.end()] = _reversed(glyphs[run.start() : run.end()], run[0])
    words = []
    for is_space, letters in groupby(glyphs, lambda glyph: glyph.text == " "):
        if not is_space:
            word, *rest = letters
            for glyph in rest:
                word.absorb(glyph.text, glyph)
            word.text = _SHAPED.sub(lambda m: unicodedata.normalize("NFKC", m[0]), word.text)
            word.text = _FACING_AWAY.sub(lambda m: m[0].translate(_MIRRORED), word.text)
            words.append(word)
    return words


def _reversed(glyphs: list[Word], kinds: str) -> list[Word]:
    """Numbers and Latin words keep their own direction."""
    ordered = glyphs[::-1]
    for run in _LEFT_TO_RIGHT_RUN.finditer(kinds):
        ordered[len(kinds) - run.end() : len(kinds) - run.start()] = glyphs[run.start() : run.end()]
    return ordered


def _glyphs(layer: TextLayer, line: list[Piece]) -> list[Word]:
    """From left to right, with a space for each gap. A vowel mark goes with its letter."""
    letters: list[Word] = []
    marks: list[Word] = []
    token = 0
    for piece in line:
        token += bool(piece.gap)
        for glyph in _clusters(layer, piece):
            glyph.line = token
            (marks if all(map(unicodedata.combining, glyph.text)) else letters).append(glyph)
    if not letters:
        return marks
    letters.sort(key=lambda glyph: sum(glyph.extent))
    starts = [glyph.extent[0] for glyph in letters]
    for mark in marks:
        letters[max(bisect_right(starts, sum(mark.extent) / 2) - 1, 0)].text += mark.text
    glyphs = letters[:1]
    for before, glyph in pairwise(letters):
        # PDFium's own spaces are only a hint: it also puts them inside words.
        least_gap = 0.25 if before.line == glyph.line else 0.17
        if glyph.extent[0] - before.extent[1] > least_gap * glyph.size:
            glyphs.append(Word(" ", *glyph.box, glyph.size, glyph.bold, 0))
        glyphs.append(glyph)
    return glyphs


def _clusters(layer: TextLayer, piece: Piece) -> Iterator[Word]:
    text = piece.word.text
    chars = [
        layer.word(at, at + 1, piece.source) for at in range(piece.start, piece.start + len(text))
    ]
    if sum(not unicodedata.combining(char) for char in text) == 1:
        glyph, *marks = sorted(chars, key=lambda char: unicodedata.combining(char.text))
        for mark in marks:
            glyph.absorb(mark.text, mark)
        yield glyph
        return
    for _, ligature in groupby(chars, lambda char: char.box):
        glyph, *rest = ligature
        glyph.text += "".join([char.text for char in rest])
        if RIGHT_TO_LEFT.match(glyph.text):  # PDFium reverses the letters of one glyph, too.
            glyph.text = glyph.text[::-1]
        yield glyph


def _is_right_to_left(kinds: str) -> bool:
    strong = re.sub("[^LR]", "", kinds)
    right, left = strong.count("R"), strong.count("L")
    if strong[:1] == strong[-1:]:
        return strong[:1] == "R" or right > 2 * left
    return 2 * right >= left


def _kind(glyph: Word) -> str:
    char = glyph.text[0]
    if char.isdecimal():
        return "N"
    if char in ".,:/-\u066b\u066c":
        return "."
    if RIGHT_TO_LEFT.match(char):
        return "R"
    return "L" if char.isalpha() else "$" if char in "$€£₪" else "%" if char == "%" else " "
