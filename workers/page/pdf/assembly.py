"""Joins a page's visible pieces into words and lines, and marks what is raised or lowered."""

from collections.abc import Iterator
from contextlib import closing
from statistics import mode

import pypdfium2 as pdfium

from workers.page.blocks import Span, visible
from workers.page.pdf.bidi import in_reading_order
from workers.page.pdf.tex_fonts import combined
from workers.page.pdf.text_layer import RIGHT_TO_LEFT, Piece, TextLayer
from workers.page.pdf.visibility import visible_pieces
from workers.page.pdf.words import PLAIN, Style, Word
from workers.page.spacing import mark_script

_MOST_SCRIPT_PIECES = 30
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def read_words(page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> list[Word]:
    """In PDFium's order, which is right only if the page is not turned away from its text."""
    words = _read_words(page, text_page)
    if words and (rotation := page.get_rotation()):
        needed = 90 * mode(word.style.turn for word in words)
        if needed != rotation:
            page.set_rotation(needed)
            with closing(page.get_textpage()) as upright:
                return _read_words(page, upright)
    return words


def _read_words(page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> list[Word]:
    layer = TextLayer(text_page)
    has_rtl = bool(RIGHT_TO_LEFT.search(layer.text))
    words = []
    for number, line in enumerate(_lines(visible_pieces(page, list(layer.pieces())), has_rtl)):
        is_rtl = has_rtl and any(RIGHT_TO_LEFT.search(piece.word.text) for piece in line)
        for word in in_reading_order(layer, line) if is_rtl else _words(line):
            word.line = number
            if not (word.text.isascii() and word.text.isprintable()):
                word.text = _cleaned(word.text)
            if word.text:
                words.append(word)
    return words


def _cleaned(text: str) -> str:
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return combined(visible(paired)).translate(_LIGATURES)


def _lines(pieces: list[Piece], has_rtl: bool) -> Iterator[list[Piece]]:
    line: list[Piece] = []
    base = PLAIN  # of the latest piece that is no superscript or subscript
    for piece in pieces:
        if line and _starts_line(line[-1], piece, base, has_rtl):
            yield line
            line = []
        if not line or piece.word.size > 0.85 * base.size:
            base = piece.word.style
        line.append(piece)
    if line:
        yield line


def _starts_line(before: Piece, piece: Piece, base: Style, has_rtl: bool) -> bool:
    """PDFium also breaks a line at a superscript, and wherever the drawing goes leftward."""
    last, word = before.word, piece.word
    if last.is_broken or last.style.turn != word.style.turn:
        return True
    if last.style is word.style or not piece.gap:
        return "\n" in piece.gap
    size = max(base.size, word.size)
    if abs(base.baseline - word.style.baseline) > 0.75 * size:
        return True
    if "\n" not in piece.gap or (has_rtl and RIGHT_TO_LEFT.search(last.text + word.text)):
        return False
    return not -size < word.extent[0] - last.extent[1] < size


def _words(line: list[Piece]) -> list[Word]:
    words, index = [line[0].word], 1
    while index < len(line):
        base, word, gap = words[-1], line[index].word, line[index].gap
        if word.style is base.style and gap:
            words.append(word)
        elif script := _script_at(line, index, base):
            index += len(script)
            is_followed = index < len(line) and _touch(script[-1].word, line[index].word)
            _add_script(base, script, line[index].word.text[0] if is_followed else "")
            if is_followed:
                line[index].gap = ""
            continue
        elif _is_apart(base, word, gap) or (len(words) == 1 and _is_footnote_mark(base, word)):
            words.append(word)
        else:
            if len(word.text) > len(base.text):
                base.style, base.size, base.bold = word.style, word.size, word.bold
            base.absorb(word.text, word)
        index += 1
    return words


def _is_apart(word: Word, following: Word, gap: str) -> bool:
    distance = (following.extent[0] - word.extent[1]) / following.size
    is_kerned = -0.5 < distance < -0.1 and word.style.baseline != following.style.baseline
    return not is_kerned if gap else distance > 0.5


def _is_footnote_mark(first: Word, following: Word) -> bool:
    return first.size < 0.95 * following.size and _script_sign(following, first) == "^"


def _script_at(line: list[Piece], start: int, base: Word) -> list[Piece]:
    """The pieces from `start` that are the superscript or subscript of `base`."""
    first = line[start].word
    if not _touch(base, first) or not (sign := _script_sign(base, first)):
        return []
    script = [line[start]]
    for piece in line[start + 1 : start + _MOST_SCRIPT_PIECES]:
        is_near = piece.word.extent[0] - script[-1].word.extent[1] < base.size / 2
        if not is_near or _script_sign(base, piece.word) != sign:
            break
        script.append(piece)
    # More than a few letters of full size are the line itself, after something that was lowered.
    most_chars = _MOST_SCRIPT_PIECES if first.size < 0.95 * base.size else 4
    is_short = sum(len(piece.word.text) for piece in script) < most_chars
    is_lowered_base = first.size >= 0.95 * base.size and base.text[-1].isupper()
    return script if is_short and not is_lowered_base else []


def _add_script(base: Word, script: list[Piece], following: str) -> None:
    sign, text = _script_sign(base, script[0].word), script[0].word.text
    for piece in script[1:]:
        is_spaced = piece.gap and text[-1].isalnum() and piece.word.text[0].isalnum()
        text += f" {piece.word.text}" if is_spaced else piece.word.text
    spans: list[Span] = [(base.text[-20:], 0, ""), (text, 0, "")]
    if sign and base.text[-1] + text + following != "LAT":  # the logo of LaTeX
        mark_script(spans, 1, sign, following)
    base.absorb("".join([span[0] for span in spans[1:]]), script[-1].word)


def _touch(word: Word, following: Word) -> bool:
    return following.extent[0] - word.extent[1] < 0.15 * max(word.size, following.size)


def _script_sign(base: Word, word: Word) -> str | None:
    if base.style.is_inkless and word.style.is_inkless and word.size > 0.85 * base.size:
        return None  # The baselines of an OCR layer waver.
    rise = (word.style.baseline - base.style.baseline) / base.size
    if 0.2 < rise < 0.75 and 0.4 * base.size < word.size < 1.01 * base.size:
        return "^"
    return "_" if -0.5 < rise < -0.08 and 0.45 * base.size < word.size < 0.9 * base.size else None
