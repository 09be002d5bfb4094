"""Groups a page's lines into paragraphs, list items and code, and makes blocks of them."""

import re
from collections import Counter
from itertools import groupby, pairwise

from workers.page.blocks import BREAK, Block, BlockKind, Nest, Span
from workers.page.pdf.hyphens import Hyphens
from workers.page.pdf.lines import Line
from workers.page.pdf.text_layer import RIGHT_TO_LEFT

_ITEM = re.compile(r"[•◦▪■●○‣▶►▸➢\uf0b7\uf0a7] ?(?=\S)|[-–*] (?=\S)|([1-9]\d?)\. (?=\S)")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_ADDRESS_GOES_ON = re.compile(r"(?:https?:|www\.)\S*$")
_LEAST_COLUMN_EMS = 16


class Layout:
    def __init__(self, pages: list[list[Line]], hyphens: Hyphens) -> None:
        self._hyphens = hyphens
        lines = [line for page in pages for line in page]
        steps = Counter(
            round(step, 1)
            for above, line in pairwise(lines)
            if line.size and 0.9 < (step := (above.baseline - line.baseline) / line.size) < 2.5
            if line.text[:1].islower()
        )
        self._leading = max(steps, key=steps.__getitem__, default=1.25)
        # In a typewritten document, monospace type is not a sign of code.
        if sum(line.code is not None for line in lines) > 0.9 * len(lines):
            for line in lines:
                line.code = None

    def paragraphs(self, lines: list[Line]) -> list[list[Line]]:
        groups: list[list[Line]] = []
        for line in lines:
            if groups and self._continues(groups[-1], line):
                groups[-1].append(line)
            else:
                groups.append([line])
        return groups

    def blocks(self, paragraphs: list[list[Line]]) -> list[Block]:
        blocks = []
        items: list[tuple[float, Nest]] = []  # the open ones, with their indents
        for lines in paragraphs:
            block, first = self._block(lines), lines[0]
            item = block.kind is BlockKind.PARAGRAPH and _ITEM.match(block.spans[0][0])
            if item:
                tag, sibling = "ol" if item[1] else "ul", None
                while items and (items[-1][0] > first.start - first.size / 2 or len(items) > 5):
                    sibling = items.pop()[1]
                group = sibling.group if sibling and sibling.tag == tag else object()
                items.append((first.start, Nest(tag, group, int(item[1] or 0))))
                block.spans[0] = (block.spans[0][0][item.end() :], *block.spans[0][1:])
                block.nests = tuple(nest for _, nest in items)
            else:
                items = []
            blocks.append(block)
        return blocks

    def _continues(self, group: list[Line], line: Line) -> bool:
        above = group[-1]
        if above.level or line.level or above.rows or line.rows or above.turn != line.turn:
            return False
        if above.is_broken and group[0].code is None:
            return True
        step = (above.baseline - line.baseline) / line.size
        if group[0].code is not None:
            return line.code is not None and 0 < step < 3
        if abs(above.size - line.size) > 0.1 * line.size or step > max(1.2 * self._leading, 1.35):
            return False
        goes_on = above.text[-1] not in ".:!?" and line.text[0].islower()
        if line.code is not None:
            is_wrapped = above.end - above.start > _LEAST_COLUMN_EMS * line.size
            return is_wrapped and step > 0 and line.start <= above.start + 1
        if step < -0.5 or above.is_bold != line.is_bold:
            return goes_on
        if item := _ITEM.match(line.text):
            # A dash or a number may start a line by chance, in the middle of a sentence.
            may_be_prose = item[0][0] in "-–" or item[1] not in (None, "1")
            is_full = above.end - above.start > _LEAST_COLUMN_EMS * line.size
            is_open = is_full and above.text[-1].isalnum() and line.start <= above.start + 1
            return may_be_prose and is_open and len(group) > 1 and not _ITEM.match(group[0].text)
        is_indented = 0.8 < (line.start - above.start) / line.size < 4
        return not (is_indented and above.text[-1] in ".!?" and not _ITEM.match(above.text))

    def _block(self, lines: list[Line]) -> Block:
        first = lines[0]
        if first.rows:
            rows = [[self._joined(cell, reflow=True) for cell in row] for row in first.rows]
            return Block(BlockKind.TABLE, "", 0, (), [], rows=rows)
        if first.code is not None and not first.level:
            return Block(BlockKind.CODE, _code(lines), 0, (), [])
        spans = self._joined(lines, reflow=bool(first.level))
        kind = BlockKind.HEADING if first.level else BlockKind.PARAGRAPH
        return Block(kind, "".join([span[0] for span in spans]), 0, (), spans, level=first.level)

    def _joined(self, lines: list[Line], *, reflow: bool) -> list[Span]:
        """A line break stays only where the next word would have fitted."""
        if not lines:
            return []
        spans = list(lines[0].spans)
        left, right = min(line.start for line in lines), max(line.end for line in lines)
        for above, line in pairwise(lines):
            before, after, link = above.text, line.text, above.spans[-1][2]
            shared = link if link == line.spans[0][2] else ""
            if above.is_broken:
                if not self._hyphens.is_real(before, after):
                    spans[-1] = (spans[-1][0].removesuffix("-"), *spans[-1][1:])
            elif not reflow and not _wraps(above, line, left, right):
                spans.append(("\n", BREAK, ""))
            elif not _is_one_word(before, after, shared):
                spans.append((" ", 0, shared))
            spans += line.spans
        return _merged(spans)


def _wraps(above: Line, line: Line, left: float, right: float) -> bool:
    if line.is_spread or " … " in above.text:
        return False
    is_column = right - left > _LEAST_COLUMN_EMS * line.size
    room = above.start - left if RIGHT_TO_LEFT.match(above.text) else right - above.end
    if line.text[0].islower():
        return room < line.first_word_width + 5 * line.size or line.baseline > above.baseline
    return is_column and not above.is_spread and room < line.first_word_width + line.size


def _is_one_word(before: str, after: str, link: str) -> bool:
    last, first = before.rpartition(" ")[2], after.partition(" ")[0]
    if _UNSPACED.match(before[-1] + after[0]) or (len(last) > 1 and last[-1] in "-‐"):
        return True
    if not _ADDRESS_GOES_ON.search(last[:300]):
        return False
    if link:
        return (last + first).strip("()<>.,") in link
    return last[-1] in "/_=?&#" and bool(re.search(r"\w[/_=]|\w\.\w", first))


def _merged(spans: list[Span]) -> list[Span]:
    """One span for each run. An address that links to itself is written once."""
    merged = []
    for (marks, link), run in groupby(spans, lambda span: span[1:]):
        text = "".join([span[0] for span in run])
        merged.append((text, marks, "" if text.strip("<> /") == link.rstrip("/") else link))
    return merged


def _code(lines: list[Line]) -> str:
    left, written = min(line.start for line in lines), []
    for above, line in pairwise([lines[0], *lines]):
        if above.baseline - line.baseline > 1.9 * line.size:
            written.append("")
        indent = min(round((line.start - left) / line.char_width), 80)
        written.append(f"{' ' * indent}{line.code}")
    return "\n".join(written)
