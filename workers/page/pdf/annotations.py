"""What lies over a page's text: links, the values of form fields, and typed-on text."""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from msgspec.structs import replace
from pypdfium2 import raw

from workers.page.blocks import one_line
from workers.page.pdf.text_layer import TINY_POINTS
from workers.page.pdf.words import PLAIN, Rect, Style, Word

_MOST_ANNOTATIONS = 2_000  # on one page
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKED, _UNTICKED = "☒", "☐"


def attach_links(page: pdfium.PdfPage, words: list[Word]) -> list[tuple[str, str]]:
    """Give the words their links. Return each link's target and text."""
    if not (links := list(_links(page))):
        return []
    left, bottom, right, top = _edges(words)
    x, y = (left + right) / 2, (bottom + top) / 2
    listed = []
    for target, boxes in links:
        inside = np.zeros(len(words), bool)
        for x0, y0, x1, y1 in boxes:
            holds_link = (left <= (x0 + x1) / 2) & ((x0 + x1) / 2 <= right)
            inside |= (y0 <= y) & (y <= y1) & (((x0 <= x) & (x <= x1)) | holds_link)
        linked = [words[index] for index in np.flatnonzero(inside)[:200]]
        for word in linked:
            word.link = target
        listed.append((target, " ".join([word.text for word in linked])[:200]))
    return listed


def with_values(page: pdfium.PdfPage, words: list[Word]) -> list[Word]:
    """Each value goes beside the nearest word on its line, or else after the line above it."""
    values = sorted(_values(page), key=lambda value: (-round(value[1][3] / 4), value[1][0]))
    if not values:
        return words
    left, bottom, right, top = _edges(words)
    line_ends = {word.line: index for index, word in enumerate(words)}
    added: defaultdict[int, list[Word]] = defaultdict(list)  # by the word that they come before
    for number, (text, (x0, y0, x1, y1)) in enumerate(values, 1):
        place, line = len(words), -number
        style = Style(baseline=y1 - PLAIN.size)
        across = np.maximum(np.maximum(left - x1, x0 - right), 0)
        is_level = (np.minimum(top, y1) - np.maximum(bottom, y0)) > 0.4 * (top - bottom)
        is_before = left < x0
        # A box to tick mostly has its label after it, and a field to fill in before it.
        is_usual = is_before != (text in (_TICKED, _UNTICKED))
        above = np.where(bottom >= y1 - 4, 3 * abs(bottom - y1) + across + 40, np.inf)
        distance = np.where(is_level, np.where(is_usual, across / 4, 2 * across + 60), above)
        if words and np.isfinite(distance[near := int(distance.argmin())]):
            if is_level[near]:
                place, line = near + int(is_before[near]), words[near].line
                style = replace(words[near].style, bold=False, is_monospace=False)
            else:
                place = _end_of_label(words, near, line_ends[words[near].line]) + 1
                line, style = words[near].line, replace(words[near].style, bold=False)
        added[place].append(Word(text, x0, y0, x1, y1, style.size, False, line, style))
    merged = []
    for index, word in enumerate(words):
        merged += [*added.get(index, ()), word]
    return merged + added[len(words)]


def _end_of_label(words: list[Word], index: int, line_end: int) -> int:
    while index < line_end and words[index + 1].left - words[index].right < words[index].size:
        index += 1
    return index


def _edges(words: list[Word]) -> Any:
    return np.array([edge for word in words for edge in word.box]).reshape(-1, 4).T


def _links(page: pdfium.PdfPage) -> Iterator[tuple[str, list[Rect]]]:
    position, link, document = ctypes.c_int(), raw.FPDF_LINK(), page.pdf.raw
    for _ in range(_MOST_ANNOTATIONS):
        if not raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
            return
        action = raw.FPDFLink_GetAction(link)
        if not action or raw.FPDFAction_GetType(action) != raw.PDFACTION_URI:
            continue
        target = ctypes.create_string_buffer(4096)  # A longer one leaves it empty.
        raw.FPDFAction_GetURIPath(document, action, target, len(target))
        rect, quad, boxes = raw.FS_RECTF(), raw.FS_QUADPOINTSF(), []
        for index in range(min(raw.FPDFLink_CountQuadPoints(link), 20)):
            raw.FPDFLink_GetQuadPoints(link, index, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            boxes.append((min(xs), min(ys), max(xs), max(ys)))
        if target.value and raw.FPDFLink_GetAnnotRect(link, rect):
            yield target.value.decode(errors="replace"), boxes or [_box(rect)]


def _values(page: pdfium.PdfPage) -> Iterator[tuple[str, Rect]]:
    for index in range(min(raw.FPDFPage_GetAnnotCount(page), _MOST_ANNOTATIONS)):
        annotation, rect = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        text = one_line(_value(page.formenv, annotation))
        is_shown = not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN
        raw.FPDFAnnot_GetRect(annotation, rect)
        raw.FPDFPage_CloseAnnot(annotation)
        if text and is_shown:
            (x0, y0, x1, y1), (left, bottom, right, top) = _box(rect), page.get_bbox()
            if min(min(x1, right) - max(x0, left), min(y1, top) - max(y0, bottom)) >= TINY_POINTS:
                yield text, (x0, y0, x1, y1)


def _value(form: Any, annotation: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return _TICKED if raw.FPDFAnnot_IsChecked(form, annotation) else _UNTICKED
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        chosen = [
            _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)
            for option in range(min(raw.FPDFAnnot_GetOptionCount(form, annotation), 1000))
            if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
        ]
        if chosen:
            return ", ".join(chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "ignore")


def _box(rect: Any) -> Rect:
    (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
    return left, bottom, right, top
