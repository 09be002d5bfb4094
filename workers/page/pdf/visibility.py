"""Leaves out the text that a person looking at the page would not see."""

import ctypes
from contextlib import closing
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from workers.page.pdf.objects import bounds_of, drawn_objects
from workers.page.pdf.text_layer import Piece
from workers.page.pdf.words import Rect

_PIXELS = 600  # along the page's longer side
_PAPER = 240  # a grey at least this light counts as white


def visible_pieces(page: pdfium.PdfPage, pieces: list[Piece]) -> list[Piece]:
    left, bottom, right, top = page.get_bbox()
    shown = {
        piece
        for piece in pieces
        if (word := piece.word).size
        and word.right >= left
        and word.left <= right
        and word.top >= bottom
        and word.bottom <= top
    }
    if inkless := [p for p in pieces if p.word.style.is_inkless and p in shown]:
        ground = _Ground(page, {p.source for p in pieces if not p.word.style.is_inkless})
        shown -= {piece for piece in inkless if ground.is_white(piece.word.box)}
    if len(shown) == len(pieces):
        return pieces
    kept, gap = [], ""
    for piece in pieces:
        gap = "\n" if "\n" in gap else piece.gap or gap
        if piece in shown:
            piece.gap = gap
            kept.append(piece)
            gap = ""
    return kept


class _Ground:
    """A small picture of what lies under white or transparent text.

    It is rendered, since PDFium reports a gradient as white. Images are not decoded, but count as
    dark: text over one is a caption, or the OCR layer of a scan.
    """

    def __init__(self, page: pdfium.PdfPage, plain_text: set[int]) -> None:
        self._page = page
        width, height = page.get_size()
        scale = _PIXELS / max(width, height, 1)
        self._size = max(round(width * scale), 1), max(round(height * scale), 1)
        images = list(drawn_objects(page, raw.FPDF_PAGEOBJ_IMAGE, max_depth=64))
        left_out = [image for image, _ in images]
        left_out += [ctypes.cast(source, raw.FPDF_PAGEOBJECT) for source in plain_text]
        with closing(pdfium.PdfBitmap.new_native(*self._size, raw.FPDFBitmap_Gray)) as bitmap:
            raw.FPDFBitmap_FillRect(bitmap, 0, 0, *self._size, 0xFFFFFFFF)
            for drawn in left_out:
                raw.FPDFPageObj_SetIsActive(drawn, False)
            raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, *self._size, 0, 0)
            for drawn in left_out:
                raw.FPDFPageObj_SetIsActive(drawn, True)
            self._is_dark = bitmap.to_numpy() < _PAPER
        for image in images:
            self._under(bounds_of(*image))[:] = True

    def is_white(self, box: Rect) -> bool:
        pixels = self._under(box)
        return bool(np.count_nonzero(pixels) <= pixels.size // 8)

    def _under(self, box: Rect) -> Any:
        (x0, x1), (y0, y1) = map(sorted, zip(self._at(*box[:2]), self._at(*box[2:]), strict=True))
        return self._is_dark[y0 : y1 + 1, x0 : x1 + 1]

    def _at(self, x: float, y: float) -> tuple[int, int]:
        column, row = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(self._page, 0, 0, *self._size, 0, x, y, column, row)
        return max(column.value, 0), max(row.value, 0)
