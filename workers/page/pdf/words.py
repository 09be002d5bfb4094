"""A page's visible words, in PDFium's order."""

from dataclasses import dataclass

Rect = tuple[float, float, float, float]  # left, bottom, right, top


@dataclass(slots=True)
class Word:
    """Its box is in the page's own space: points, with y upward, before any `/Rotate`."""

    text: str
    left: float
    bottom: float
    right: float
    top: float
    size: float
    bold: bool
    line: int  # the same for all the words of a line
