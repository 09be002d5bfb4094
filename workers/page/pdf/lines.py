"""A page as lines. They are all that is kept of it while the other pages are read."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import attrgetter

from msgspec import Struct

from workers.page.blocks import Span
from workers.page.pdf.tables import Table
from workers.page.pdf.words import Rect, Word, upright

_LEADER = re.compile(r"(?: ?[.·]){5,} ?")  # the dots that lead to a page number
_DOTS = re.compile(r"[.·](?: ?[.·]){4}")  # It finds the same lines, several times faster.
_AROUND_LINK = re.compile(r"([(\[“]*+)(.*[^.,;:)\]”])?(.*)", re.S)
_NOT_LETTERS = re.compile(r"[\W_]+")


class Line(Struct, eq=False):
    """Measured with its text upright."""

    spans: list[Span]
    start: float = 0
    end: float = 0
    baseline: float = 0
    size: float = 0
    turn: int = 0
    height_on_page: float = 0.5  # from 0 at the foot to 1 at the head
    first_word_width: float = 0
    is_bold: bool = False
    is_spread: bool = False  # it has a wide gap, as a row or an entry in the contents has
    is_broken: bool = False  # its last word goes on in the next line
    code: str | None = None  # if it is all monospace: its text, with the spacing kept
    char_width: float = 0
    level: int = 0  # if it is a heading
    rows: "list[list[list[Line]]] | None" = None  # if it stands for a table

    @property
    def text(self) -> str:
        spans = self.spans
        return spans[0][0] if len(spans) == 1 else "".join([span[0] for span in spans])


def letters(text: str) -> str:
    """What two spellings of a title have in common."""
    return _NOT_LETTERS.sub("", text.casefold())


def lines_of(words: list[Word], page_box: Rect, tables: Sequence[Table] = ()) -> list[Line]:
    """A table stands where its first word did."""
    owners = {word: index for index, table in enumerate(tables) for word in table.words}
    unwritten = dict(enumerate(tables))
    lines = []
    for (owner, _), run in groupby(words, lambda word: (owners.get(word), word.line)):
        if owner is None:
            lines.append(_line(list(run), page_box))
        elif table := unwritten.pop(owner, None):
            line = _line(list(run), page_box)
            line.rows = [[lines_of(cell, page_box) for cell in row] for row in table.rows]
            line.code = None
            lines.append(line)
    return lines


def body_size(pages: list[list[Line]]) -> float:
    """The size in which most of the text is set."""
    sizes: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            sizes[line.size] += len(line.text) if line.code is None else 1
    return max(sizes, key=sizes.__getitem__, default=0) or 10


def _line(words: list[Word], page_box: Rect) -> Line:
    lengths = [len(word.text) for word in words]
    style = words[lengths.index(max(lengths))].style
    extents = [word.extent for word in words]
    gaps = [b[0] - a[1] for a, b in pairwise(extents)]
    _, foot, _, head = upright(page_box, style.turn)
    line = Line(
        _spans(words),
        start=min(extents)[0],
        end=max(extents)[1],
        baseline=style.baseline,
        size=round(style.size, 1),
        turn=style.turn,
        height_on_page=(style.baseline - foot) / (head - foot or 1),
        first_word_width=extents[0][1] - extents[0][0],
        is_bold=style.bold
        and all(w.bold or w.style.is_monospace or len(w.text) < 2 for w in words),
        is_spread=max(gaps, default=0) > 2 * style.size,
        is_broken=words[-1].is_broken,
    )
    if style.is_monospace and all(word.style.is_monospace and not word.link for word in words):
        typed = words[1:] or words  # The first may be a line number in another type.
        width = sum(w.extent[1] - w.extent[0] for w in typed) / sum(len(w.text) for w in typed)
        line.char_width = max(width, 1)
        spaces = [min(round(gap / line.char_width), 80) for gap in gaps]
        line.code = words[0].text + "".join(
            [" " * max(count, 1) + word.text for count, word in zip(spaces, words[1:], strict=True)]
        )
    elif _DOTS.search(line.text):
        line.spans = [(_LEADER.sub(" … ", text), marks, to) for text, marks, to in line.spans]
        line.is_spread = True
    return line


def _spans(words: list[Word]) -> list[Span]:
    spans: list[Span] = []
    for link, run in groupby(words, attrgetter("link")):
        text, space = " ".join([word.text for word in run]), " " if spans else ""
        parts = _AROUND_LINK.fullmatch(text) if link else None
        if link and parts and parts[2] and "(" not in parts[2] and "[" not in parts[2]:
            spans += [(space + parts[1], 0, ""), (parts[2], 0, link), (parts[3], 0, "")]
        else:
            spans.append((space + text, 0, link or ""))
    return [span for span in spans if span[0]]
