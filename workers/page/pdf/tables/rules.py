"""The level and upright lines that a page draws, as strokes or thin filled boxes, and its plots."""

from ctypes import c_float, c_int
from itertools import islice, pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from workers.page.pdf.calls import untyped
from workers.page.pdf.objects import Drawn, bounds_of, drawn_objects, matrix_of
from workers.page.pdf.words import Rect, upright

SNAP = 3  # Points within which two rules are one, or touch. Also the thickest rule.
_MAX_PATHS = 10_000  # A page with more is a drawing.
_MAX_POINTS = 2_000  # So is a path with more.
_MAX_DEPTH = 8
_LEAST_PLOT = 40  # Points each way. A smaller drawing may be an icon or a sparkline in a cell.
_LEAST_SLANTS = 4  # A cell may be crossed out, or split by a diagonal.

_count_segments = untyped(raw.FPDFPath_CountSegments)

Point = tuple[float, float]


class Rule(NamedTuple):
    at: float
    start: float
    end: float

    def reaches(self, place: float) -> bool:
        return self.start - SNAP <= place <= self.end + SNAP


def read_paths(page: pdfium.PdfPage) -> list[Drawn]:
    paths = drawn_objects(page, raw.FPDF_PAGEOBJ_PATH, max_depth=_MAX_DEPTH)
    return list(islice(paths, _MAX_PATHS))


def read_rules(paths: list[Drawn], turn: int) -> tuple[list[Rule], list[Rule]]:
    """Those across and those down, in the same space as placed words."""
    across, down = [], []
    for path, matrix in paths:
        for box in _boxes(path, matrix):
            left, bottom, right, top = upright(box, turn)
            if top - bottom <= SNAP < right - left:
                across.append(Rule(-(top + bottom) / 2, left, right))
            elif right - left <= SNAP < top - bottom:
                down.append(Rule((left + right) / 2, -top, -bottom))
    return _joined(across), _joined(down)


def read_plots(paths: list[Drawn]) -> list[Rect]:
    """The box of each large line that is drawn with many slanting strokes, in the page's space."""
    plots = []
    for path, outer in paths:
        if (count := _count_segments(path)) <= _LEAST_SLANTS:
            continue
        left, bottom, right, top = bounds = bounds_of(path, outer)
        if min(right - left, top - bottom) < _LEAST_PLOT or not _is_stroked(path):
            continue
        figures = _figures(path, min(count, _MAX_POINTS), matrix_of(path, outer))
        strokes = (ends for figure in figures for ends in pairwise(figure))
        slants = sum(min(abs(x - x0), abs(y - y0)) > 0.1 for (x0, y0), (x, y) in strokes)
        # A frame with cut corners has four slants too, and as many level and upright strokes.
        if slants >= max(_LEAST_SLANTS, 0.6 * count):
            plots.append(bounds)
    return plots


def _is_stroked(path: Any) -> bool:
    raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked := c_int())
    return bool(is_stroked.value)


def _boxes(path: Any, outer: pdfium.PdfMatrix) -> list[Rect]:
    """Around each stroke, and each fill. A fill's edges are no rules: Word shades line by line."""
    left, bottom, right, top = bounds = bounds_of(path, outer)
    if right - left <= SNAP or top - bottom <= SNAP:
        return [bounds]
    is_stroked, count = _is_stroked(path), _count_segments(path)
    if count > _MAX_POINTS or (count <= 5 and not is_stroked):
        return []
    figures = _figures(path, count, matrix_of(path, outer))
    if is_stroked:
        figures = [list(ends) for figure in figures for ends in pairwise(figure)]
    return [
        (min(xs), min(ys), max(xs), max(ys))
        for xs, ys in (zip(*figure, strict=True) for figure in figures)
    ]


def _figures(path: Any, count: int, matrix: pdfium.PdfMatrix) -> list[list[Point]]:
    """The runs of points that straight lines join."""
    figures: list[list[Point]] = []
    x, y = c_float(), c_float()
    for number in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, number)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not figures or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            figures.append([])
        figures[-1].append(matrix.on_point(x.value, y.value))
    return figures


def _joined(rules: list[Rule]) -> list[Rule]:
    """Most programs draw a rule in pieces, one for each cell."""
    snapped, at = [], float("-inf")
    for rule in sorted(rules):
        if rule.at - at > SNAP:
            at = rule.at
        snapped.append(Rule(at, rule.start, rule.end))
    joined: list[Rule] = []
    for rule in sorted(snapped):
        if joined and joined[-1].at == rule.at and joined[-1].reaches(rule.start):
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, rule.end))
        else:
            joined.append(rule)
    return joined
