"""Asks readability-lxml which blocks are the article."""

import re
from html import escape

import numpy as np

from workers.page.blocks import Block, word_set
from workers.page.layout import Mask
from workers.page.measures import Measures

_MARKER = re.compile(r"\ue000(\d+)\ue001")  # private-use characters around a block's index
_TEXT_READ = 400  # characters of a block; Readability's score for length stops at 300
_MAX_FILLER = 5_000
_TAGS_READ = word_set("article aside blockquote div footer form header li ol ul")


def readability_blocks(page: Measures, candidates: Mask) -> Mask:
    """Which of the candidate paragraphs are in the article."""
    from readability.readability import Document, Unparseable

    chosen = np.zeros(len(candidates), bool)
    try:
        article = Document(_skeleton(page, candidates), retry_length=0).summary(html_partial=True)
    except Unparseable:
        return chosen
    indexes = [int(index) for index in _MARKER.findall(article)]
    chosen[[index for index in indexes if index < len(chosen)]] = True
    return chosen


def _skeleton(page: Measures, candidates: Mask) -> str:
    """The candidates, in their boxes. Readability reads this far faster than the page itself.

    The link text between them is replaced by filler, so that each box keeps its link density.
    """
    layout, tree = page.layout, page.tree
    regions = np.flatnonzero(layout.totals(candidates) > 0)[1:]
    links = layout.totals(page.size * page.linked * ~candidates)
    own_links = links - np.bincount(layout.parent[regions], links[regions], len(links))
    parts = ["<html><body>"]
    open_tags: list[tuple[int, str]] = []  # where each ends, and its name
    for region in regions.tolist():
        box = tree.boxes[layout.outer_box[region]]
        while open_tags and open_tags[-1][0] <= box.start:
            parts.append(f"</{open_tags.pop()[1]}>")
        if box.end - box.start == 1:
            parts.append(f"<p>\ue000{box.start}\ue001{_text(tree.blocks[box.start])}</p>")
            continue
        tag = box.tag if box.tag in _TAGS_READ else "div"
        filler = "x" * min(int(own_links[region]), _MAX_FILLER)
        parts.append(f'<{tag} class="{escape(box.names[:100])}">')
        parts.append(f"<a>{filler}</a>" if filler else "")
        open_tags.append((box.end, tag))
    return "".join(parts)


def _text(block: Block) -> str:
    text = block.text[:_TEXT_READ]
    linked = len(text) * block.link_chars // len(block.text)
    return f"<a>{escape(text[:linked])}</a>{escape(text[linked:])}" if linked else escape(text)
