"""Chooses a page's main content: one region, kept whole except for its boilerplate."""

from dataclasses import dataclass

import numpy as np

from workers.page.blocks import Block, BlockKind, BlockTree
from workers.page.boilerplate import boilerplate, copied_passages, reference_boilerplate
from workers.page.dom import About
from workers.page.layout import Mask
from workers.page.measures import Measures
from workers.page.model import Model
from workers.page.reference import is_reference, reference_content
from workers.page.region import content_region
from workers.page.verdict import SHORT_PAGE, is_placeholder

# Prose left out is worth a warning from this many characters, or from the lower figure if it is
# also this share of what was kept.
_MUCH_PROSE, _SOME_PROSE, _SOME_SHARE = 2_000, 300, 0.25


@dataclass(frozen=True, slots=True)
class Selection:
    blocks: list[Block]
    warnings: list[str]


def main_content(tree: BlockTree, about: About, model: Model) -> Selection:
    page = Measures(tree, about)
    if tree.content_box is not None:
        box = tree.boxes[tree.content_box]
        kept = (page.place >= box.start) & (page.place < box.end) & ~reference_boilerplate(page)
    elif is_reference(page):
        kept = reference_content(page, reference_boilerplate(page))
    else:
        chance = model.chance(page)
        removed = boilerplate(page, chance)
        kept = content_region(page, chance, removed) & ~removed
        kept &= ~copied_passages(page, chance, kept)
    if page.size[kept].sum() < SHORT_PAGE:  # The content may be in a frame.
        kept |= page.of_kind(BlockKind.FRAME)
    has_prose = bool(page.prose[kept].any())
    chosen = [
        block
        for block, keep in zip(tree.blocks, kept.tolist(), strict=True)
        if keep and not _is_placeholder(block, tree, has_prose=has_prose)
    ]
    if not chosen:
        return Selection([block for block in tree.blocks if block.kind is not BlockKind.MENU], [])
    return Selection(chosen, _omission_warnings(page, kept))


def _omission_warnings(page: Measures, kept: Mask) -> list[str]:
    # Inside `main`, short lines count too: they may be a listing or a table of prices.
    text = page.size * (1 - page.linked) * ~page.inside("button", "form", "aside")
    text = np.maximum(page.prose, text * page.inside("main"))
    omitted = int(text[~kept & (page.first_copy == page.place)].sum())
    if omitted < min(_MUCH_PROSE, max(_SOME_PROSE, _SOME_SHARE * page.size[kept].sum())):
        return []
    return [
        f"about {round(omitted, -2):,} characters of text outside the main content were left "
        "out; scope=page returns all the page's text"
    ]


def _is_placeholder(block: Block, tree: BlockTree, *, has_prose: bool) -> bool:
    """On a page with no prose, "Loading…" is kept: it says that the content is missing."""
    if block.kind is not BlockKind.PARAGRAPH or block.nests:
        return False
    box = tree.boxes[block.box]
    is_fallback = box.tag == "noscript" or tree.boxes[box.parent].tag == "noscript"
    return (is_fallback or (has_prose and len(block.text) < 12)) and is_placeholder(block.text)
