"""Finds where the content starts and ends, from the model's chance for each block."""

import re

import numpy as np

from workers.page.blocks import BlockKind, word_set
from workers.page.boilerplate import FACT_BOXES, NOTES
from workers.page.layout import Floats, Mask, running_sum
from workers.page.measures import Measures
from workers.page.second_opinion import readability_blocks

_CUT_OFF, _ARTICLE_CUT_OFF = 1.0, 1.3  # times the cut-off that would maximise the expected F1
_NOISE_COST = 0.5  # a word of boilerplate kept, against a word of content lost
_DISPUTED_PROSE = 0.4  # left out, as a share of that kept, at which Readability is asked
_SOME_CHANCE = 0.15  # the least that the model must give to what only Readability found
_READABILITY_MAX_PARAGRAPHS = 500  # its time is more than linear
_LEADS = word_set(
    "deck dek excerpt intro lead lede standfirst subhead subheadline subtitle summary"
)
_NOTE_MARK = re.compile(r"\[?(?:\d{1,3}|[a-z*†‡])\]?")
_NOTE_TAGS = word_set("aside footer li p")
_ATTACHMENT_CHARS, _ATTACHMENT_SHARE = 1_500, 0.5  # notes or facts may reach the greater of these
_LISTING_ITEMS, _LISTING_CHANCE, _LISTING_SHARE = 8, 0.15, 0.3  # the least of each
_INDEX_LINK_SHARE = 0.5  # of its blocks, at least
_INDEX_PROSE = 600  # characters, at most
_TITLE_REACH = 50  # blocks between a title and the text that it heads


def content_region(page: Measures, chance: Floats, boilerplate: Mask) -> Mask:
    """One unbroken run of blocks, with its title, lead line and notes where these stand apart."""
    start, end = _best_run(page, chance, boilerplate)
    start, end = _with_second_opinion(page, chance, boilerplate, start, end)
    start, end = _with_listings(page, chance, boilerplate, start, end)
    start, end = _whole_structures(page, start, end)
    start, end = _with_neighbours(page, boilerplate, start, end)
    end = _with_announced_list(page, end)
    region = (page.place >= start) & (page.place < end)
    region |= _opening(page, start) | _attachments(page, start, end)
    return region | _index(page, boilerplate)


def _best_run(page: Measures, chance: Floats, boilerplate: Mask) -> tuple[int, int]:
    """The run whose blocks are worth most together: the maximum subarray."""
    factor = _ARTICLE_CUT_OFF if page.about.is_article else _CUT_OFF
    worth = page.size * (chance - factor * _expected_f1(page, chance) / 2) * ~boilerplate
    if worth.max() <= 0:
        return 0, len(worth)
    running = running_sum(np.where(worth < 0, _NOISE_COST * worth, worth))
    end = int(np.argmax(running - np.minimum.accumulate(running)))
    return end - 1 - int(np.argmin(running[:end][::-1])), end


def _expected_f1(page: Measures, chance: Floats) -> float:
    """The best F1 that any cut-off would reach, if the chances are right."""
    order = np.argsort(-chance)
    content = np.cumsum((chance * page.size)[order])
    return float(np.max(2 * content / (np.cumsum(page.size[order]) + content[-1])))


def _with_second_opinion(
    page: Measures, chance: Floats, boilerplate: Mask, start: int, end: int
) -> tuple[int, int]:
    """Where much prose is left out, widen the run to the article that Readability finds."""
    prose = page.prose * ~boilerplate * page.inside("p")
    kept = prose[start:end].sum()
    is_outside = (page.place < start) | (page.place >= end)
    likely = prose * chance * is_outside
    if (
        prose.sum() - kept <= _DISPUTED_PROSE * kept
        or (not page.about.is_article and likely.sum() < _SOME_CHANCE * _DISPUTED_PROSE * kept)
        or np.count_nonzero(prose) > _READABILITY_MAX_PARAGRAPHS
    ):
        return start, end
    article = prose * readability_blocks(page, prose > 0)
    inside = article[start:end].sum()
    missed = article.sum() - inside
    if missed <= _DISPUTED_PROSE * kept:
        return start, end
    # Unless it goes on from an article, this may be comments or small print: the model has a say.
    goes_on = page.about.is_article and inside >= 0.5 * kept
    if not goes_on and likely[article > 0].sum() < _SOME_CHANCE * missed:
        return start, end
    first, last = np.flatnonzero(article)[[0, -1]].tolist()
    return min(start, first), max(end, last + 1)


def _with_listings(
    page: Measures, chance: Floats, boilerplate: Mask, start: int, end: int
) -> tuple[int, int]:
    """Take in a long listing whole. Its items say little each, so the model undervalues them."""
    if page.about.is_article:
        return start, end
    layout, family, size = page.layout, page.family, page.size * ~boilerplate
    held, content = (np.bincount(family, layout.totals(part)) for part in (size, size * chance))
    items = np.bincount(family, layout.ends - layout.starts > 1)
    is_listing = (items >= _LISTING_ITEMS) & (content > _LISTING_CHANCE * held)
    is_listing &= held > _LISTING_SHARE * size[start:end].sum()
    return _widened(page, is_listing[family], start, end)


def _index(page: Measures, boilerplate: Mask) -> Mask:
    """The links under a page's title, if it has little else. The model takes them for a menu."""
    layout, nothing = page.layout, np.zeros(page.layout.size, bool)
    titles = np.flatnonzero((page.level == 1) & (page.linked < 0.5) & ~boilerplate)
    if not titles.size or "product" in page.about.kinds.split():
        return nothing
    title = titles[np.argmax(page.inside("main")[titles])]
    is_below = (page.place >= title) & ~boilerplate & ~page.inside("footer", "nav", "aside")
    has_links = layout.totals((page.linked > 0.9) & is_below) >= _LISTING_ITEMS
    around = np.flatnonzero(has_links & (layout.starts <= title) & (layout.ends > title))
    if not around.size:
        return nothing
    index: Mask = is_below & (page.place < layout.ends[around[-1]])  # Regions come parents first.
    is_links = page.linked[index].mean() > _INDEX_LINK_SHARE
    # A short story may also have many links below it, to others.
    most_prose = _INDEX_PROSE / 2 if page.about.is_article else _INDEX_PROSE
    return index if is_links and page.prose[index].sum() < most_prose else nothing


def _widened(page: Measures, regions: Mask, start: int, end: int) -> tuple[int, int]:
    starts, ends = page.layout.starts[regions], page.layout.ends[regions]
    return int(starts.min(initial=start)), int(ends.max(initial=end))


def _whole_structures(page: Measures, start: int, end: int) -> tuple[int, int]:
    """Never cut a list, table, quotation or figure in two, unless it lays out the page."""
    layout = page.layout
    held = layout.totals(page.size)
    is_unit = page.regions_named(
        {"<ul", "<ol", "<dl", "<table", "<blockquote", "<figure", "<details"}
    )
    is_unit &= (layout.starts < end) & (layout.ends > start) & (held < page.size[start:end].sum())
    return _widened(page, is_unit, start, end)


def _with_neighbours(page: Measures, boilerplate: Mask, start: int, end: int) -> tuple[int, int]:
    """Take in what a count of words undervalues: headings, code, tables and short last lines."""
    size, place = page.size, page.place
    is_inside = (place >= start) & (place < end)
    in_style = np.bincount(page.style, size * is_inside) > 0.9 * np.bincount(page.style, size)
    is_data = page.of_kind(BlockKind.CODE, BlockKind.MATH, BlockKind.TABLE)
    is_text = (page.linked < 0.5) & ~boilerplate
    belongs = (is_data | (in_style[page.style] & (page.level == 0))) & is_text
    is_heading = (page.level > 1) & is_text & ~page.inside("figure")
    while start > 0 and (belongs[start - 1] or is_heading[start - 1]):
        start -= 1
    while end < len(size):
        if belongs[end]:
            end += 1
        elif end + 1 < len(size) and is_data[end + 1] and belongs[end + 1]:
            end += 2  # A heading or a sentence introduces it.
        else:
            break
    return start, end


def _with_announced_list(page: Measures, end: int) -> int:
    """A last sentence that ends in a colon needs the list after it, even one of links."""
    if not (page.prose[end - 1] and page.tree.blocks[end - 1].text.endswith(":")):
        return end
    is_next = page.regions_named({"<ul", "<ol"}) & (page.layout.starts == end)
    return int(page.layout.ends[is_next].max(initial=end))


def _opening(page: Measures, start: int) -> Mask:
    """What stands between the title and the text.

    An article's headline is reported as its title, so only its lead line is wanted. Elsewhere
    this is where a price, or an issue's state, author and date are given.
    """
    place = page.place
    titles = np.flatnonzero((page.level == 1) & (place <= start) & (place >= start - _TITLE_REACH))
    if not titles.size:
        return np.zeros(len(place), bool)
    between: Mask = (place >= titles[-1]) & (place < start)
    if not page.about.is_article or "qapage" in page.about.kinds:
        return between
    layout, title = page.layout, titles[-1]
    is_named = layout.blocks_in(page.regions_named(_LEADS) & (layout.starts > title))
    is_next = (
        (place == title + 1) & (page.prose > 0) & (page.layout.levels[0] == layout.levels[0][title])
    )
    is_lead = ((is_named & (page.size > 30)) | is_next) & ~page.inside("figure")
    is_lead &= np.cumsum(is_lead & between) == 1
    lead: Mask = between & is_lead & (page.level != 1) & (page.linked < 0.5)
    return lead


def _attachments(page: Measures, start: int, end: int) -> Mask:
    """Footnotes, tables and boxes of facts that stand beside the text, unless they outweigh it."""
    layout, place = page.layout, page.place
    inner = np.flatnonzero((layout.starts <= start) & (layout.ends >= end))[-1]
    outer = layout.parent[inner]
    is_near = (layout.starts >= layout.starts[outer]) & (layout.ends <= layout.ends[outer])
    is_apart = (layout.ends <= start) | (layout.starts >= end)
    is_beside = (place >= layout.starts[inner]) & (place < layout.ends[inner])
    facts = layout.blocks_in(page.regions_named(FACT_BOXES) & is_near & is_apart)
    facts |= page.of_kind(BlockKind.TABLE) & (page.linked < 0.5) & is_beside
    is_notes = page.regions_named(NOTES) | _cited_regions(page, start, end)
    notes = layout.blocks_in(is_notes & (layout.ends > end) & (layout.starts > start))
    is_outside = (place < start) | (place >= end)
    limit = max(_ATTACHMENT_CHARS, _ATTACHMENT_SHARE * page.size[start:end].sum())
    attached = np.zeros(len(place), bool)
    for blocks in (facts, notes):
        if page.size[blocks & is_outside].sum() <= limit:
            attached |= blocks
    return attached


def _cited_regions(page: Measures, start: int, end: int) -> Mask:
    """For each region, whether the text links to it by a mark such as [1] or *."""
    cited = {
        target[1:]
        for block in page.tree.blocks[start:end]
        if 0 < block.link_chars < len(block.text)
        for text, _, target in block.spans
        if target.startswith("#") and _NOTE_MARK.fullmatch(text)
    }
    is_cited = np.zeros(len(page.layout.starts), bool)
    for index, box in enumerate(page.tree.boxes if cited else ()):
        if box.tag in _NOTE_TAGS and not cited.isdisjoint(box.names.split()):
            is_cited[page.layout.region_of_box[index]] = True
    return is_cited
