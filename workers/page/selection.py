"""Chooses the blocks that are a page's main content."""

from workers.page.blocks import Block, Outline
from workers.page.dom import About


def main_content(outline: Outline, about: About) -> list[Block]:
    blocks = outline.blocks
    kept = [True] * len(blocks)
    for box in outline.boxes:
        if box.tag in ("nav", "footer", "aside", "button"):
            kept[box.start : box.end] = [False] * (box.end - box.start)
    return [block for block, keep in zip(blocks, kept, strict=True) if keep] or blocks
