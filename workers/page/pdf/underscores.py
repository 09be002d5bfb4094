"""Restores the underscores that LaTeX draws as short rules, so `tm_week` is not "tm week"."""

from bisect import bisect_left, bisect_right
from itertools import groupby
from operator import attrgetter

from workers.page.pdf.objects import Drawn, bounds_of
from workers.page.pdf.words import Word

_THICKEST, _LONGEST = 2, 20  # points
# The rest are in ems.
_LEAST_WIDTH, _MOST_WIDTH = 0.25, 0.7
_BELOW, _ABOVE = 0.2, 0.06  # the baseline
_TOUCH = 0.16
_OVERLAP = 0.12

Stroke = tuple[float, float, float]  # its height on the page, left and right


def with_underscores(words: list[Word], paths: list[Drawn]) -> list[Word]:
    strokes = sorted(
        ((bottom + top) / 2, left, right)
        for left, bottom, right, top in (bounds_of(*path) for path in paths)
        if top - bottom < _THICKEST < right - left < _LONGEST
    )
    if not strokes:
        return words
    lines = (list(line) for _, line in groupby(words, attrgetter("line")))
    return [word for line in lines for word in _restored(line, strokes)]


def _restored(line: list[Word], strokes: list[Stroke]) -> list[Word]:
    style = max(line, key=lambda word: len(word.text)).style
    size = style.size
    low = bisect_left(strokes, (style.baseline - _BELOW * size,))
    high = bisect_right(strokes, (style.baseline + _ABOVE * size,))
    if style.turn or low == high:
        return line
    runs: list[Word] = []
    for left, right in sorted(stroke[1:] for stroke in strokes[low:high]):
        if _LEAST_WIDTH * size < right - left < _MOST_WIDTH * size:
            mark = Word("_", left, line[0].bottom, right, line[0].top, size, False, 0)
            if runs and left - runs[-1].right < _TOUCH * size:
                runs[-1].absorb("_", mark)
            else:
                runs.append(mark)
    for run in runs:
        _attach(run, line)
    return line


def _attach(run: Word, line: list[Word]) -> None:
    """Join the run to the words that it touches. Under a word, it is an underline."""
    overlap, touch = _OVERLAP * run.size, _TOUCH * run.size
    at = next((i for i, word in enumerate(line) if word.right > run.left + overlap), len(line))
    if at < len(line) and line[at].left < run.right - overlap:
        return
    if at and line[at - 1].text.endswith("√"):  # Its bar starts at its own baseline.
        return
    leads = at < len(line) and line[at].left - run.right < touch
    if at and run.left - line[at - 1].right < touch:
        line[at - 1].absorb(run.text, run)
        if leads:
            following = line.pop(at)
            line[at - 1].absorb(following.text, following)
    elif leads:
        line[at].text, line[at].left = run.text + line[at].text, run.left
