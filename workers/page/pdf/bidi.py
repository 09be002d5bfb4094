"""Puts a line with Arabic or Hebrew in reading order, from where its characters are drawn.

PDFium's order for such a line depends on how the file was made, so it is not used.
"""

import re
import unicodedata
from bisect import bisect_right
from itertools import groupby

from workers.page.pdf.text_layer import RIGHT_TO_LEFT, Piece, TextLayer
from workers.page.pdf.words import Word

_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
# Over one letter for each glyph: R and L for the two directions, N for a digit, % for a unit.
_LEFT_TO_RIGHT_RUN = re.compile(r"L(?:[^R]*[LN])?%?|%?N(?:[.%]?N)*%?")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")


def in_reading_order(layer: TextLayer, line: list[Piece]) -> list[Word]:
    glyphs = _glyphs(layer, line)
    kinds = "".join(map(_kind, glyphs))
    if kinds.count("R") * 2 >= kinds.count("L"):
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
            words.append(word)
    return words


def _reversed(glyphs: list[Word], kinds: str) -> list[Word]:
    """Numbers and Latin words keep their own direction."""
    ordered, kinds = glyphs[::-1], kinds
    for run in _LEFT_TO_RIGHT_RUN.finditer(kinds):
        ordered[len(kinds) - run.end() : len(kinds) - run.start()] = glyphs[run.start() : run.end()]
    return ordered


def _glyphs(layer: TextLayer, line: list[Piece]) -> list[Word]:
    """From left to right, with a space for each gap. A vowel mark goes with its letter."""
    letters: list[Word] = []
    marks: list[Word] = []
    for piece in line:
        ends = range(piece.start + 1, piece.start + len(piece.word.text) + 1)
        chars = [layer.word(end - 1, end, piece.source) for end in ends]
        for _, ligature in groupby(chars, lambda char: char.box):
            glyph, *rest = ligature
            glyph.text += "".join([char.text for char in rest])
            (marks if all(map(unicodedata.combining, glyph.text)) else letters).append(glyph)
    if not letters:
        return marks
    letters.sort(key=lambda glyph: sum(glyph.extent))
    starts = [glyph.extent[0] for glyph in letters]
    for mark in marks:
        letters[max(bisect_right(starts, sum(mark.extent) / 2) - 1, 0)].text += mark.text
    glyphs, reach = [], starts[0]
    for glyph in letters:
        if glyph.extent[0] - reach > 0.12 * glyph.size:
            glyphs.append(Word(" ", *glyph.box, glyph.size, glyph.bold, 0))
        glyphs.append(glyph)
        reach = max(reach, glyph.extent[1])
    return glyphs


def _kind(glyph: Word) -> str:
    char = glyph.text[0]
    if char.isdecimal():
        return "N"
    if char in ".,:/-\u066b\u066c":
        return "."
    if RIGHT_TO_LEFT.match(char):
        return "R"
    return "L" if char.isalpha() else "%" if char in "%$€£" else " "
