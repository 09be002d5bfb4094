"""The paths or images that a page draws, with those inside its forms."""

from collections.abc import Iterable, Iterator
from ctypes import byref, c_float
from itertools import repeat
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from workers.page.pdf.calls import untyped
from workers.page.pdf.words import Rect

_IDENTITY = pdfium.PdfMatrix()

_in_page = untyped(raw.FPDFPage_GetObject, raw.FPDF_PAGEOBJECT)
_in_form = untyped(raw.FPDFFormObj_GetObject, raw.FPDF_PAGEOBJECT)
_type_of = untyped(raw.FPDFPageObj_GetType)
_bounds_of = untyped(raw.FPDFPageObj_GetBounds)

Drawn = tuple[Any, pdfium.PdfMatrix]  # an object, and the matrix of the forms that hold it


def drawn_objects(page: pdfium.PdfPage, kind: int, *, max_depth: int) -> Iterator[Drawn]:
    """`kind` is one of PDFium's `FPDF_PAGEOBJ_` constants."""

    def walk(objects: Iterable[Any], outer: pdfium.PdfMatrix, depth: int) -> Iterator[Drawn]:
        for each in objects:
            if (found := _type_of(each)) == kind:
                yield each, outer
            elif found == raw.FPDF_PAGEOBJ_FORM and depth < max_depth:
                inside = map(_in_form, repeat(each), range(raw.FPDFFormObj_CountObjects(each)))
                yield from walk(inside, matrix_of(each, outer), depth + 1)

    objects = map(_in_page, repeat(page.raw), range(raw.FPDFPage_CountObjects(page)))
    return walk(objects, _IDENTITY, 0)


def matrix_of(drawn: Any, outer: pdfium.PdfMatrix) -> pdfium.PdfMatrix:
    """From the object's own space to the page's."""
    raw.FPDFPageObj_GetMatrix(drawn, matrix := raw.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix).multiply(outer)


def bounds_of(drawn: Any, outer: pdfium.PdfMatrix) -> Rect:
    """In the page's space."""
    left, bottom, right, top = c_float(), c_float(), c_float(), c_float()
    _bounds_of(drawn, byref(left), byref(bottom), byref(right), byref(top))
    bounds = left.value, bottom.value, right.value, top.value
    return bounds if outer is _IDENTITY else outer.on_rect(*bounds)
