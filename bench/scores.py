"""How well extracted text and tables agree with a dataset's labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, product
from statistics import fmean, harmonic_mean
from typing import NamedTuple
from xml.etree import ElementTree

Labelled = Iterable[tuple[str, str]]  # for each page, its labelled text and the text extracted


def wcxb_f1(pages: Labelled) -> float:
    """The mean of the pages' F1, over words in lower case."""
    counts = ([Counter(re.findall(r"\w+", text.lower())) for text in page] for page in pages)
    return fmean(
        2 * (wanted & got).total() / size if (size := wanted.total() + got.total()) else 1
        for wanted, got in counts
    )


def aeb_f1(pages: Labelled) -> float:
    """Over runs of four words. An empty text has no precision, and an empty label no recall."""

    def runs(text: str) -> Counter:
        words = tuple(re.findall(r"\w+", text))
        return Counter(words[at : at + 4] for at in range(max(len(words) - 3, bool(words))))

    counts = [(runs(wanted), runs(got)) for wanted, got in pages]
    precision = fmean((wanted & got).total() / got.total() for wanted, got in counts if got)
    recall = fmean((wanted & got).total() / wanted.total() for wanted, got in counts if wanted)
    return harmonic_mean([precision, recall])


class _Cell(NamedTuple):
    rows: range
    columns: range
    text: str


def table_f1(labels: list[bytes], markdowns: list[str]) -> float:
    """Over pairs of neighbouring cells. A label is an ICDAR 2013 `-str.xml` file.

    This follows the competition's idea, but is not its scorer.
    """
    precisions, recalls = [], []
    for label, markdown in zip(labels, markdowns, strict=True):
        wanted, got = (
            Counter(pair for table in tables for pair in _neighbours(table))
            for tables in (_labelled_tables(label), _markdown_tables(markdown))
        )
        right = (wanted & got).total()
        precisions.append(right / got.total() if got else 0)
        recalls.append(right / wanted.total())
    return harmonic_mean([fmean(precisions), fmean(recalls)])


def _labelled_tables(label: bytes) -> Iterator[list[_Cell]]:
    def extent(cell: ElementTree.Element, axis: str) -> range:
        first = cell.attrib[f"start-{axis}"]
        return range(int(first), int(cell.get(f"end-{axis}", first)) + 1)

    for region in ElementTree.fromstring(label).iter("region"):
        yield [
            _Cell(extent(cell, "row"), extent(cell, "col"), _letters(cell.findtext("content", "")))
            for cell in region.iter("cell")
        ]


def _markdown_tables(markdown: str) -> Iterator[list[_Cell]]:
    lines = (line.strip() for line in markdown.split("\n"))
    for is_table, rows in groupby(lines, lambda line: line.startswith("|")):
        if is_table:
            yield [
                _Cell(range(y, y + 1), range(x, x + 1), _letters(text))
                for y, row in enumerate(rows)
                for x, text in enumerate(re.split(r"(?<!\\)\|", row))
            ]


def _neighbours(table: list[_Cell]) -> list[tuple[str, str, str]]:
    """Each cell with the next one across and the next one down. Empty cells are passed over."""
    grid = {at: cell for cell in table if cell.text for at in product(cell.rows, cell.columns)}
    lines = defaultdict(list)
    for row, column in sorted(grid):
        lines["across", row].append(grid[row, column])
        lines["down", column].append(grid[row, column])
    pairs = {(way, *pair) for (way, _), cells in lines.items() for pair in pairwise(cells)}
    return [(way, first.text, second.text) for way, first, second in pairs if first != second]


def _letters(text: str) -> str:
    without_tags = re.sub(r"</?\w+/?>", "", text)
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", without_tags).lower()))
