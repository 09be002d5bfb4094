"""Recognises manuals and plain pages, and finds their content from the markup alone.

The model learnt from articles and shops, where short lines and lists of links are seldom content.
In a manual they are signatures and indexes, so the whole content element is kept.
"""

import numpy as np

from workers.page.blocks import CODE, word_set
from workers.page.boilerplate import NOTES
from workers.page.layout import Mask
from workers.page.measures import Measures

# Name words that only a documentation generator, an API viewer or a wiki engine writes.
_GENERATORS = word_set(
    "catlinks docblock documentwrapper docusaurus memitem opblock redoc refentry rustdoc swagger"
)
_FORGES = word_set("issuable octicon repository")  # GitHub, GitLab and Gitea, all `og:object`
_FORUMS = word_set("forum posts reply thread")
_MODEL_MAX_BLOCKS = 10_000  # the model has seen no page this long
_BARE_NAMES, _PLAIN_NAMES, _TEMPLATE_NAMES = 15, 30, 80  # distinct name words on a page
_TITLE_REACH = 12  # blocks
_CODE_BLOCKS = 3  # that are code or have some in them


def is_reference(page: Measures) -> bool:
    names, about = set(page.names.terms), page.about
    if len(page.size) > _MODEL_MAX_BLOCKS or len(names) < _BARE_NAMES or names & _GENERATORS:
        return True
    if about.is_article or "product" in about.kinds.split():
        return False
    is_forum = "post" in names and not names.isdisjoint(_FORUMS)
    if (is_forum or "cart" in names) and not page.is_code.any():
        return False
    if about.kinds.startswith("og:object") and names & _FORGES:
        return True
    if about.kinds == "og:none" and len(names) < _TEMPLATE_NAMES and not about.description:
        return True
    in_code = {id(block) for block in page.tree.blocks for span in block.spans if span[1] & CODE}
    return len(names) < _PLAIN_NAMES or len(in_code) >= _CODE_BLOCKS


def reference_content(page: Measures, boilerplate: Mask) -> Mask:
    if (marked := _marked_content(page, boilerplate)) is not None:
        content: Mask = (marked | _title_above(page, marked) | _notes(page)) & ~boilerplate
        return content
    layout, size, parent = page.layout, page.size, page.layout.levels[0]
    is_candidate: Mask = ~boilerplate & ~(
        page.inside("header") & (page.level == 0) & ~page.inside("article")
    )
    # A run of links is a menu, unless it goes on from text beside it or is all that there is.
    is_links = (layout.totals(size * page.linked) > 0.8 * layout.totals(size))[parent]
    is_text = is_candidate & ~(is_links & (page.linked > 0.5) & (page.level == 0))
    if not is_text.any():
        return is_candidate
    first, last = np.flatnonzero(is_text)[[0, -1]]
    wanted: Mask = ~boilerplate & (page.place >= first) & (page.place < layout.ends[parent[last]])
    return wanted


def _marked_content(page: Measures, boilerplate: Mask) -> Mask | None:
    """The blocks of the innermost element that is marked as the content and bears that out."""
    layout = page.layout
    text = layout.totals(page.size * (1 - page.linked) * ~boilerplate)
    held, prose = layout.totals(page.size * ~boilerplate), layout.totals(page.prose * ~boilerplate)
    is_marked = page.regions_named({"<main", "<article"}) | _has_main_role(page)
    # One of several like articles, such as posts or API entries, is only part of the content.
    is_marked &= np.bincount(page.family, is_marked & (prose > 0))[page.family] < 2
    is_marked &= (held > prose[0] - prose) & (prose >= 0.5 * prose[0])
    if not is_marked.any():
        return None
    # Regions come parents first. An inner one must hold all the text of the outer, title included.
    regions = np.flatnonzero(is_marked)
    outer = regions[np.argmax(held[regions])]
    headings = layout.totals((page.level == 1) | page.is_code)
    is_marked &= (text >= 0.95 * text[outer]) & (headings == headings[outer])
    is_marked &= (layout.starts >= layout.starts[outer]) & (layout.ends <= layout.ends[outer])
    inner = np.flatnonzero(is_marked)[-1]
    blocks: Mask = (page.place >= layout.starts[inner]) & (page.place < layout.ends[inner])
    return blocks


def _title_above(page: Measures, marked: Mask) -> Mask:
    """The title and its introduction, where the content element starts below them."""
    start = np.argmax(marked)
    is_near = (page.place < start) & (page.place >= start - _TITLE_REACH)
    is_title = is_near & (page.level == 1) & (page.linked < 0.5)
    if (page.level[marked] == 1).any():
        is_title[:] = False
    above: Mask = is_near & (np.cumsum(is_title) > 0)
    return above


def _notes(page: Measures) -> Mask:
    return page.layout.blocks_in(page.regions_named(NOTES) & (page.layout.starts > 0))


def _has_main_role(page: Measures) -> Mask:
    has_role = np.array(
        ["main" in box.names and "main" in box.names.split() for box in page.tree.boxes]
    )
    return np.logical_or.reduceat(has_role, page.layout.outer_box)
