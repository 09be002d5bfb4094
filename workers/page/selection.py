"""Chooses the blocks that are a page's main content.

The model counts words, as its benchmarks do. The rules here add what a count cannot see: a
heading, a list item or a code sample is only a few words, but a reader needs it.
"""

import re

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborHTMLParser

from workers.page.blocks import Block, BlockTree, Kind
from workers.page.dom import About
from workers.page.layout import Floats, around, shifted, since
from workers.page.measures import Measures
from workers.page.model import Model
from workers.page.verdict import is_placeholder

Mask = NDArray[np.bool_]

_CAUTION, _ARTICLE_CAUTION = 1.1, 1.3  # over the cut-off that would maximise the expected F1
_SURE = 0.75  # enough to keep a block inside something named like a sidebar
_UNSURE = 0.8  # an expected F1 below which Readability improves on an article
_READABILITY_MAX_BOXES = 1_500  # it is slow, and more than linear
# The model has seen no page this long, and few with so little template.
_MODEL_MAX_BLOCKS, _PLAIN_PAGE_NAMES = 10_000, 30
_CHROME_NAMES = {"ads", "consent", "cookie", "footer", "menu", "nav", "navbar", "share", "sidebar"}
_FILE_NAME = re.compile(r"(?:\w+: )?[\w./-]+\.\w{1,10}")


def main_content(
    block_tree: BlockTree, about: About, tree: LexborHTMLParser, model: Model
) -> list[Block]:
    page = Measures(block_tree, about)
    if len(block_tree.blocks) > _MODEL_MAX_BLOCKS or len(set(page.names.terms)) < _PLAIN_PAGE_NAMES:
        kept = _all_but_chrome(page)
    else:
        chance = model.chance(page)
        expected = _expected_f1(page, chance)
        caution = _ARTICLE_CAUTION if about.is_article else _CAUTION
        kept = chance >= min(chance.max(), caution * expected / 2)
        if (
            about.is_article
            and expected < _UNSURE
            and len(block_tree.boxes) < _READABILITY_MAX_BOXES
        ):
            kept |= (chance > 0.1) & _readability_picks(tree, block_tree.blocks)
        kept &= (chance > _SURE) | ~_named_as_chrome(page)
        kept = _completed(block_tree, page, kept, about) & ~_echoes(page, kept)
    readable = [
        (block, keep)
        for block, keep in zip(block_tree.blocks, kept.tolist(), strict=True)
        if block.kind is not Kind.MENU
    ]
    chosen = [block for block, keep in readable if keep and not _is_stand_in(block, block_tree)]
    return chosen or [block for block, _ in readable]


def _expected_f1(page: Measures, chance: Floats) -> float:
    """The best F1 that any cut-off would reach, if the chances are right."""
    order = np.argsort(-chance)
    content = np.cumsum((chance * page.size)[order])
    return float(np.max(2 * content / (np.cumsum(page.size[order]) + content[-1])))


def _readability_picks(tree: LexborHTMLParser, blocks: list[Block]) -> Mask:
    from readability.readability import Document, Unparseable

    lean = tree.clone()
    lean.strip_tags(["head", "script", "style", "svg", "nav", "select"])
    try:
        article = LexborHTMLParser(Document(lean.html).summary()).text()
    except Unparseable:
        article = ""
    letters = "".join(article.split())
    return np.array([len(b.text) > 25 and "".join(b.text.split()) in letters for b in blocks])


def _named_as_chrome(page: Measures) -> Mask:
    layout = page.layout
    named = np.array([term in _CHROME_NAMES for term in page.names.terms])
    by_region = np.add.reduceat(page.names.summary(1.0 * named)[1], layout.outer_box)
    is_part = layout.totals(page.size) < 0.6 * page.size.sum()  # and not `body.has-sidebar`
    return layout.inherited(by_region * is_part) > 0


def _all_but_chrome(page: Measures) -> Mask:
    layout, size, parent = page.layout, page.size, page.layout.levels[0]
    is_marked = page.inside("main", "article")
    is_chrome = page.inside("nav", "footer", "button") | _named_as_chrome(page)
    is_chrome |= ~is_marked & (page.inside("aside") | (page.inside("header") & (page.level == 0)))
    if size[is_marked & ~is_chrome].sum() > page.prose[~is_marked & ~is_chrome].sum():
        return is_marked & ~is_chrome
    # A run of links is a menu, unless it goes on from text beside it or is all that there is.
    is_links = (layout.totals(size * page.linked) > 0.8 * layout.totals(size))[parent]
    is_text = ~is_chrome & ~(is_links & (page.linked > 0.5))
    latest = since(is_text)
    goes_on = (latest >= 0) & (layout.ends[parent[latest]] > page.place)
    wanted: Mask = ~is_chrome & (goes_on | ~is_text.any())
    return wanted


def _completed(block_tree: BlockTree, page: Measures, kept: Mask, about: About) -> Mask:
    layout, size = page.layout, page.size
    may_add = ~page.inside("nav", "aside", "footer", "button")
    is_text = may_add & (page.linked < 0.5)
    # A one-line reply is set like the long ones around it.
    in_style = np.bincount(page.style, size * kept) / np.bincount(page.style, size)
    kept = kept.copy()
    kept |= is_text & (in_style > 0.9)[page.style]
    share = (layout.totals(size * kept) / layout.totals(size))[layout.levels]
    kept |= may_add & page.inside("li", "dl", "blockquote") & (share[0] > 0.7)
    before, after = around(kept, 2)
    is_unnamed = np.array([not box.names for box in block_tree.boxes])[layout.box_of_block]
    is_gap = (before > 0) & (after > 0) & (share[:2].max(axis=0) > 0.8) & ~page.inside("figure")
    kept |= is_text & is_unnamed & is_gap & page.inside("p", "li", "dl", "blockquote", "table")
    is_sample = page.is_code | np.array([block.kind is Kind.MATH for block in block_tree.blocks])
    kept |= is_sample & ~page.inside("nav", "footer") & (share.max(axis=0) > 0.05)
    kept |= page.inside("figcaption") & (sum(around(kept & page.is_code, 1)) > 0)
    for index in np.flatnonzero(shifted(kept & page.is_code, 1)).tolist():
        kept[index] |= _FILE_NAME.fullmatch(block_tree.blocks[index].text) is not None
    # An article's headline is reported as its title, so the model may leave it out.
    is_heading = may_add & (page.level > (1 if about.is_article else 0))
    section = page.heading + 1
    opens_content = np.bincount(section, size * kept) > 0.5 * np.bincount(section, size)
    kept |= is_heading & opens_content[section] & (not about.is_article)
    if page.is_code[kept].any():  # In a manual, a heading may be a signature with no text below.
        is_amid = (np.cumsum(kept) > 0) & (np.cumsum(kept) < kept.sum())
        kept |= is_heading & is_amid & page.inside("main", "article")
    for _ in range(2):
        kept |= is_heading & (shifted(kept, 1) > 0)
    return kept


def _echoes(page: Measures, kept: Mask) -> Mask:
    """Copies of a passage, as carousels and phone layouts leave. Manuals repeat by design."""
    first, parent = page.first_copy, page.layout.levels[0]
    is_copy = kept[first] & (parent != parent[first]) & (np.bincount(first)[first] < 5)
    is_manual = page.is_code.any()
    echoes: Mask = is_copy & (page.size > 100) & ~page.inside("blockquote", "dl") & ~is_manual
    return echoes


def _is_stand_in(block: Block, block_tree: BlockTree) -> bool:
    if block.kind is not Kind.PARAGRAPH or block.nests:
        return False
    box = block_tree.boxes[block.box]
    is_fallback = box.tag == "noscript" or block_tree.boxes[box.parent].tag == "noscript"
    return (is_fallback or len(block.text) < 12) and is_placeholder(block.text)
