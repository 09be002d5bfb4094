"""Finds the pages of a PDF that best match some words. Plain text is far quicker than layout."""

import heapq
import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

from protocol.words import fold, runs_of, telling_runs
from workers.page.pdf.headings import Bookmark

BEST_PAGES = 12
_MOST_TERMS = 64
_SATURATION = 1.2  # BM25's k1
_STEM = 5


def searchable(text: str) -> bytes:
    """PDFium writes U+FFFE or U+0002 where a hyphen splits a word."""
    return b" %b " % b" ".join(fold(text.replace("\ufffe", "").replace("\x02", "")).split())


def best_pages(query: str, texts: Mapping[int, bytes], bookmarks: list[Bookmark]) -> list[int]:
    """Best first, by BM25. `texts` are `searchable`. A match in a bookmark counts as much again."""
    titles = [(each.page, searchable(each.title)) for each in bookmarks]
    scores: dict[int, float] = {}
    for term in list(dict.fromkeys(_terms(query)))[:_MOST_TERMS]:
        needle = term.encode(errors="replace")
        counts = {page: count for page, text in texts.items() if (count := text.count(needle))}
        titled = {page for page, title in titles if needle in title}
        holders = titled.union(counts)
        rarity = math.log(1 + (len(texts) + 1) / (len(holders) + 0.5))
        for page in holders:
            count = counts.get(page, 0)
            weight = count / (count + _SATURATION) + (page in titled)
            scores[page] = scores.get(page, 0) + rarity * weight
    return heapq.nlargest(BEST_PAGES, sorted(scores), key=scores.__getitem__)


def _terms(query: str) -> Iterator[str]:
    """Each word whole and by its start, then each pair, which favours the query's own phrases."""
    runs = runs_of(query)
    for unspaced, word in telling_runs(query) or runs:
        if unspaced:
            yield from [a + b for a, b in pairwise(unspaced)] or [unspaced]
        else:
            yield f" {word} "
            if len(word) >= _STEM:
                yield f" {word[: max(_STEM - 1, len(word) - 3)]}"
    yield from (f" {a} {b} " for (_, a), (_, b) in pairwise(runs) if a and b)
