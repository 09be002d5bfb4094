"""Asks readability-lxml which blocks are the article."""

import re
from html import escape

import numpy as np

from workers.page.blocks import Block, BlockTree, Kind, word_set
from workers.page.layout import Mask

_MARKER = re.compile(r"\ue000(\d+)\ue001")  # private-use characters around a block's index
_TEXT_READ = 400  # characters of a block; Readability's score for length stops at 300
_TAGS_READ = word_set(
    "article aside blockquote div footer form h1 h2 h3 h4 h5 h6 header li ol p pre td ul"
)


def readability_blocks(tree: BlockTree) -> Mask:
    from readability.readability import Document, Unparseable

    chosen = np.zeros(len(tree.blocks), bool)
    try:
        article = Document(_skeleton(tree)).summary(html_partial=True)
    except Unparseable:
        return chosen
    indexes = [int(index) for index in _MARKER.findall(article)]
    chosen[[index for index in indexes if index < len(chosen)]] = True
    return chosen


def _skeleton(tree: BlockTree) -> str:
    """The page's boxes, names and text. Readability reads this far faster than the page itself."""
    parts, next_box = ["<html><body>"], 1
    open_boxes: list[tuple[int, str]] = []  # where each ends, and its tag
    for index, block in enumerate(tree.blocks):
        while open_boxes and open_boxes[-1][0] <= index:
            parts.append(f"</{open_boxes.pop()[1]}>")
        while next_box < len(tree.boxes) and (box := tree.boxes[next_box]).start <= index:
            tag = box.tag if box.tag in _TAGS_READ else "div"
            parts.append(f'<{tag} class="{escape(box.names[:100])}">')
            open_boxes.append((box.end, tag))
            next_box += 1
        if block.kind is not Kind.MENU:
            parts.append(f"\ue000{index}\ue001{_text(block)} ")
    return "".join(parts)


def _text(block: Block) -> str:
    text = block.text[:_TEXT_READ]
    linked = len(text) * block.link_chars // len(block.text)
    return f"<a>{escape(text[:linked])}</a>{escape(text[linked:])}" if linked else escape(text)
