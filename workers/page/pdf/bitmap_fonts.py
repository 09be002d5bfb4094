"""Reads TeX's bitmap fonts, which have neither a name nor a map from their codes to Unicode.

PDFium gives the bare codes. For ligatures, dashes and quotation marks those are control
characters, so "effect" would read as "eect", and a range from 1 to 5 as "15".
"""

import ctypes
import re
from collections import defaultdict
from statistics import median

import pypdfium2 as pdfium
from pypdfium2 import raw

# TeX's two encodings for text. A font that has a ligature of the older one is in that one.
_OT1_LIGATURES = dict(zip("\x0b\x0c\r\x0e\x0f", "ﬀﬁﬂﬃﬄ", strict=True))
_OT1 = _OT1_LIGATURES | dict(zip('\x19\x1a\x1b\x1c{|\\"', "ßæœø–—“”", strict=True))
_T1 = dict(zip("\x10\x11\x15\x16\x1b\x1c\x1d\x1e\x1f", "“”–—ﬀﬁﬂﬃﬄ", strict=True))
_CONTROL = re.compile(r"[\x0b\x0c\x0e-\x1f]|\r(?!\n)")
_CODE = re.compile(rf'{_CONTROL.pattern}|[{{|\\"]')
_WORD = re.compile("[a-z]{4}")
_NARROW_OR_WIDE = re.compile("([il.,()])|[bdhmnopu]")


def restored(layer: pdfium.PdfTextPage, text: str) -> str:
    """The layer's text, with one character in place of each such code."""
    if not _CONTROL.search(text) or len(text) != layer.count_chars():
        return text
    codes = defaultdict(list)
    for code in _CODE.finditer(text):
        if raw.FPDFText_HasUnicodeMapError(layer, code.start()) == 1:
            codes[_font_at(layer, code.start())].append(code.start())
    characters = list(text)
    # A font for mathematics has other signs at the same codes, and spells no words.
    for font in codes.keys() & {_font_at(layer, word.start()) for word in _WORD.finditer(text)}:
        if font and raw.FPDFFont_GetBaseFontName(ctypes.cast(font, raw.FPDF_FONT), None, 0) <= 1:
            table = _OT1 if any(text[at] in _OT1_LIGATURES for at in codes[font]) else _T1
            for at in codes[font]:
                characters[at] = table.get(text[at], text[at])
    return "".join(characters)


def monospace_fonts(layer: pdfium.PdfTextPage, text: str) -> set[int | None]:
    """The addresses of those in which an `i` is as wide as an `n`."""
    widths: dict[int | None, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for sign in _NARROW_OR_WIDE.finditer(text):
        narrow, wide = widths[_font_at(layer, sign.start())]
        if len(sample := narrow if sign[1] else wide) < 9:
            left, _, right, _ = layer.get_charbox(sign.start(), loose=True)
            sample.append(right - left)
    return {
        font
        for font, (narrow, wide) in widths.items()
        if narrow and wide and 0.9 * median(wide) < median(narrow) < 1.1 * median(wide)
    }


def _font_at(layer: pdfium.PdfTextPage, index: int) -> int | None:
    font = raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(layer, index))
    return ctypes.cast(font, ctypes.c_void_p).value
