"""Reads PDFium's characters as pieces: words, or the parts of a word that are drawn apart."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from ctypes import byref
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from msgspec import Struct
from pypdfium2 import raw

from workers.page.pdf import bitmap_fonts
from workers.page.pdf.calls import untyped
from workers.page.pdf.tex_fonts import symbols_of
from workers.page.pdf.words import PLAIN, Style, Word, upright

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
TINY_POINTS = 2

# PDFium writes U+FFFE or U+0002, and no line break, for a hyphen at the end of a line.
_HYPHENS = "\ufffe\x02"
_WORD = re.compile(rf"(\s*+)([^\s{_HYPHENS}]++[{_HYPHENS}]?|[{_HYPHENS}])")
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi$|(?:cm|sf)(?:ss)?bx|cmb\d", re.I)
_MONOSPACE = re.compile(
    rb"mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|(?:cm|sf)(?:sl|i)?tt|sourcecode",
    re.I,
)
_WHITE = 245
_OUTLINED = (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_FILL_STROKE)

_object_at = untyped(raw.FPDFText_GetTextObject, ctypes.c_void_p)
_box_at = untyped(raw.FPDFText_GetLooseCharBox)
_matrix_at = untyped(raw.FPDFText_GetMatrix)
_origin_at = untyped(raw.FPDFText_GetCharOrigin)
_font_size_at = untyped(raw.FPDFText_GetFontSize, ctypes.c_double)
_is_unmapped_at = untyped(raw.FPDFText_HasUnicodeMapError)
_font_of = untyped(raw.FPDFTextObj_GetFont, ctypes.c_void_p)
_render_mode_of = untyped(raw.FPDFTextObj_GetTextRenderMode)
_fill_of = untyped(raw.FPDFPageObj_GetFillColor)
_stroke_of = untyped(raw.FPDFPageObj_GetStrokeColor)


class Piece(Struct, eq=False, gc=False):
    word: Word
    gap: str  # the white space before it
    start: int  # among the page's characters
    source: int  # the address of the object that draws it


class _Font(NamedTuple):
    is_bold: bool
    is_monospace: bool
    symbols: dict[str, str] | None


class TextLayer:
    def __init__(self, layer: pdfium.PdfTextPage) -> None:
        self._layer = byref(layer.raw.contents)
        self.text: str = layer.get_text_range()
        if len(self.text) != (count := layer.count_chars()):  # Offsets must count characters.
            codes = (raw.FPDFText_GetUnicode(layer.raw, index) for index in range(count))
            self.text = "".join([chr(code) if code < 0x110000 else "\0" for code in codes])
        self.text = bitmap_fonts.restored(layer, self.text)
        self._text_page = layer
        self.styles: dict[int, Style] = {}  # by source
        self._fonts: dict[int | None, _Font] = {}  # by address
        self._symbols: dict[int, dict[str, str]] = {}  # by source, if its font is one of TeX's
        # PDFium's answers are written into these. Making them anew costs more than the calls.
        self._box, self._matrix = (ctypes.c_float * 4)(), (ctypes.c_float * 6)()
        self._origin, self._colour = (ctypes.c_double * 2)(), (ctypes.c_uint * 4)()
        self._to_origin, self._to_colour = _references(self._origin), _references(self._colour)

    def pieces(self) -> Iterator[Piece]:
        layer = self._layer
        for match in _WORD.finditer(self.text.rstrip()):
            gap, (start, end) = match[1], match.span(2)
            source = _object_at(layer, start)
            if end - start == 1 or source == _object_at(layer, end - 1):
                if source:
                    yield Piece(self.word(start, end, source), gap, start, source)
                continue
            for source, run in groupby([_object_at(layer, index) for index in range(start, end)]):
                end = start + len(list(run))
                if source:
                    yield Piece(self.word(start, end, source), gap, start, source)
                gap, start = "", end

    def word(self, start: int, end: int, source: int) -> Word:
        if (style := self.styles.get(source)) is None:
            style = self.styles[source] = self._style(start, source)
        box, text = self._box, self.text[start:end]
        if source in self._symbols:
            text = self._with_symbols(text, start, self._symbols[source])
        _box_at(self._layer, start, box)
        left, top, right, bottom = box[:]
        if end - start > 1:
            _box_at(self._layer, end - 1, box)
            x0, y1, x1, y0 = box[:]
            if style.turn or x0 < left or y0 < bottom - style.size:
                left, bottom, top = min(left, x0), min(bottom, y0), max(top, y1)
            if x1 > right:
                right = x1
        word = Word(text, left, bottom, right, top, style.size, style.bold, 0, style)
        if text[-1] in _HYPHENS:
            word.text, word.is_broken = text[:-1] + "-", True
        return word

    def _with_symbols(self, text: str, start: int, symbols: dict[str, str]) -> str:
        return "".join(
            symbols.get(sign, sign) if _is_unmapped_at(self._layer, at) else sign
            for at, sign in enumerate(text, start)
        )

    def _style(self, index: int, source: int) -> Style:
        layer, drawn = self._layer, ctypes.c_void_p(source)
        _matrix_at(layer, index, self._matrix)
        _origin_at(layer, index, *self._to_origin)
        (a, b, c, d), (x, y) = self._matrix[:4], self._origin[:]
        font_size = _font_size_at(layer, index)
        size = abs(font_size * (a * d - b * c)) / (math.hypot(a, b) or 1)
        if font_size < 0:
            a, b = -a, -b
        turn = (0 if a >= 0 else 2) if abs(a) >= abs(b) else (1 if b > 0 else 3)
        if not size >= TINY_POINTS:  # A Type 3 font has a scale of its own.
            _box_at(layer, index, self._box)
            left, top, right, bottom = self._box[:]
            size = PLAIN.size if max(top - bottom, right - left) > 1.5 * TINY_POINTS else 0
        baseline = upright((x, y, x, y), turn)[1] if turn else y
        font = self._font(drawn)
        if font.symbols:
            self._symbols[source] = font.symbols
        return Style(size, baseline, turn, font.is_bold, font.is_monospace, self._is_inkless(drawn))

    def _font(self, drawn: Any) -> _Font:
        """A font's name says more than its flags."""
        if (known := self._fonts.get(address := _font_of(drawn))) is None:
            name = ctypes.create_string_buffer(256)
            raw.FPDFFont_GetBaseFontName(ctypes.cast(address, raw.FPDF_FONT), name, len(name))
            is_bold, is_monospace = _BOLD.search(name.value), _MONOSPACE.search(name.value)
            is_typed = is_monospace or (not name.value and address in self._monospace_fonts)
            known = _Font(bool(is_bold), bool(is_typed), symbols_of(name.value))
            self._fonts[address] = known
        return known

    @cached_property
    def _monospace_fonts(self) -> set[int | None]:
        return bitmap_fonts.monospace_fonts(self._text_page, self.text)

    def _is_inkless(self, drawn: Any) -> bool:
        mode = _render_mode_of(drawn)
        if mode in (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP):
            return True
        if mode in _OUTLINED and not self._is_blank(_stroke_of, drawn):
            return False
        return mode == raw.FPDF_TEXTRENDERMODE_STROKE or self._is_blank(_fill_of, drawn)

    def _is_blank(self, get_colour: Callable[..., int], drawn: Any) -> bool:
        if not get_colour(drawn, *self._to_colour):
            return False
        red, green, blue, alpha = self._colour[:]
        return bool((255 - min(red, green, blue)) * alpha <= (255 - _WHITE) * 255)


def _references(array: "ctypes.Array[Any]") -> list[Any]:
    """A pointer to each item."""
    return [byref(array, at) for at in range(0, ctypes.sizeof(array), ctypes.sizeof(array._type_))]
