"""The labelled pages, and which of each page's blocks its labelled text covers.

WCXB: (c) 2026 Murrough Foley, CC BY 4.0,
github.com/Murrough-Foley/web-content-extraction-benchmark.
AEB: (c) 2020 Scrapinghub, MIT, github.com/scrapinghub/article-extraction-benchmark.
"""

import gzip
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from workers.page import dom
from workers.page.measures import Measures
from workers.page.webpage import blocks_of

FILES = ("aeb-dev", "wcxb-dev", "wcxb-train")
_WORD = re.compile(r"\w+")
_RUN = 3  # words in a row that count as a match


@dataclass
class Example:
    site: str
    measures: Measures
    labels: np.ndarray  # for each block, the share of it that is main content
    weights: np.ndarray  # and how much getting it wrong would cost the page's F1


def pages(folder: Path, name: str) -> list[dict]:
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) | {"corpus": name} for line in lines]


def site_of(url: str) -> str:
    """`shop.example.co.uk` and `www.example.com` are both `example`."""
    labels = (urlsplit(url).hostname or "").split(".")[:-1]
    if len(labels) > 1 and labels[-1] in ("co", "com", "org", "gov", "ac", "net", "edu"):
        labels.pop()
    return labels[-1] if labels else ""


def example(page: dict) -> Example | None:
    """None if the page's HTML lacks most of its labelled text, so that it has nothing to teach."""
    tree = dom.parse(page["html"], rendered=False)
    block_tree = blocks_of(tree, rendered=False)
    blocks = [_WORD.findall(block.text.lower()) for block in block_tree.blocks]
    truth = _WORD.findall(page["truth"].lower())
    if not blocks or not truth:
        return None
    sizes, matched = np.array([len(words) for words in blocks]), _matched_words(blocks, truth)
    if matched.sum() < 0.5 * len(truth):
        return None
    weights = np.minimum((sizes + 1) / max(0.85 * len(truth) + 0.1 * sizes.sum(), 150), 0.1)
    if page["corpus"] == "aeb-dev":
        weights *= 2  # Few pages, but the most exact labels.
    labels = matched / np.maximum(sizes, 1)
    return Example(site_of(page["url"]), Measures(block_tree, dom.about(tree)), labels, weights)


def _matched_words(blocks: list[list[str]], truth: list[str]) -> np.ndarray:
    """Give each labelled word to one block: longest first, then the one in the best company."""
    places = defaultdict(list)
    for size in range(1, _RUN + 1):
        for at in range(len(truth) - size + 1):
            places[tuple(truth[at : at + size])].append(at)
    hints = [min(len(words), 20) * (tuple(words[:_RUN]) in places) for words in blocks]
    company = np.convolve(hints, np.bartlett(15))[7:]
    free: list[str | None] = list(truth)
    matched = np.zeros(len(blocks))
    for index in sorted(range(len(blocks)), key=lambda i: (-len(blocks[i]), -company[i])):
        words, at, claims = blocks[index], 0, []
        run = min(_RUN, len(words))
        while run and at + run <= len(words):
            starts = places.get(tuple(words[at : at + run]), ())
            size, start = max(((_common(words, at, free, s), -s) for s in starts), default=(0, 0))
            if size >= run:
                claims.append((-start, words[at : at + size]))
                free[-start : size - start] = [None] * size
            at += size if size >= run else 1
        matched[index] = sum(len(claimed) for _, claimed in claims)
        if matched[index] < 0.4 * len(words):  # A chance phrase; leave it for its real block.
            matched[index] = 0
            for start, claimed in claims:
                free[start : start + len(claimed)] = claimed
    return matched


def _common(words: list[str], at: int, free: list[str | None], start: int) -> int:
    most = min(len(words) - at, len(free) - start)
    return next((n for n in range(most) if words[at + n] != free[start + n]), most)
