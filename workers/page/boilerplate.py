"""Finds the blocks that the page's own markup shows to be boilerplate.

Only these may be removed from inside the content. A name is not enough, since a section may be
about cookies or menus: the element must have a widget's shape too. The model adds nothing to this
set. It can only clear an element that it takes for content.
"""

import re

import numpy as np

from workers.page.blocks import BlockKind, word_set
from workers.page.layout import Floats, Mask, running_sum, shifted
from workers.page.measures import Measures

# Words of a class, id or role. A tag is written as `<nav`.
_NAVIGATION = word_set(
    "<dialog <footer <nav breadcrumb breadcrumbs catlinks consent contentinfo cookie dropdown "
    "footer menu modal nav navbar navbox navfooter navheader navigation navpath pager pagination "
    "portlet printfooter share social toolbar"
)
_OVERLAYS = word_set(
    "<dialog breadcrumb breadcrumbs dialog dropdown filters modal nav pagination popover popup "
    "reactions toolbar tooltip"
)
_WIDGETS = word_set(
    "<aside <form actions banner compare cookies cta filter likes newsletter promo recirc "
    "recommendations recommended related sharing sidebar signup similar subscribe swatch swatches "
    "tags trending upsell vote voting widget wishlist"
).union(_NAVIGATION, _OVERLAYS)
_ADVERTS = word_set("ad ads adsbygoogle advert advertisement sponsored")
_MEMBER_CARDS = word_set("flair postprofile userinfo usertitle")
_FACTS = word_set("author availability badge date price sold state status stock time user username")
NOTES = word_set("endnote endnotes footnote footnotes")
FACT_BOXES = word_set("factbox infobox ingredients specifications")

_POINTER = re.compile(r"(?:related|read (?:more|also|next)|also read|more|watch)[\w ]{0,12}:", re.I)
_COMMAND = re.compile(
    r"(?:add to|buy|choose|clear|click|compare|copy|learn more|like|quick|quote|rate|read more"
    r"|reply|report|save|see|select|share|shop|show|view)\b",
    re.I,
)
_INVITATION = re.compile(
    r"(?:back to|book|contact|explore|follow|get|load more|log ?in|request|sign|start|try)\b", re.I
)
_MEMBER_STATISTIC = re.compile(
    r"[\d,.]+k? (?:posts?|messages|helpful votes?)\b"
    r"|(?:join date|joined|likes received|member since|messages|posts|reaction score)\b[ :]*"
    r"(?:$|\w{0,9} ?\d)",
    re.I,
)
_STATEMENT = re.compile(r"[?？؟/]|\d{3}")
_LINK_SHARE = 0.25  # of an element's text, above which it is made of links
_WORD_CHARS, _LABEL_CHARS, _ADVERT_CHARS = 12, 40, 300
_MAX_SHARE = 0.3  # of the content; an element with more is a wrapper, such as `div.has-sidebar`
_CLEARED = 0.3  # the mean chance at which the model clears an element


def reference_boilerplate(page: Measures) -> Mask:
    """The boilerplate of a manual or a plain page, where the model is not asked."""
    layout = page.layout
    text = page.size * (1 - page.linked)
    is_term = layout.blocks_in(page.regions_named({"<dt", "<dd"})) & (page.linked < 0.9)
    is_links = page.link_share > 2 * _LINK_SHARE
    is_widget = page.regions_named(_NAVIGATION) & (is_links | _has_controls(page))
    is_widget |= page.regions_named({"<aside", "sidebar"}) & (page.link_share > 0.8)
    is_last = running_sum(page.prose)[layout.starts] > 0.9 * page.prose.sum()
    is_panel = (page.regions_named({"sidebar"}) & is_last) | page.regions_named(_MEMBER_CARDS)
    is_widget |= is_panel & (layout.totals(page.prose) == 0)
    is_widget &= layout.totals(page.is_code | (page.level == 1) | is_term) == 0
    is_widget &= layout.totals(text) < 0.6 * text.sum()
    has_sentence = layout.totals(page.inside("p") & page.ends_sentence & (page.linked < 0.9)) > 0
    is_topic = (page.level[layout.starts] > 0) & has_sentence & ~_has_controls(page)
    is_topic &= page.inside("main", "article")[layout.starts]
    is_widget &= ~_sections(page, is_widget) & ~is_topic
    is_header_link = page.inside("header") & page.inside("li") & (page.linked > 0.8)
    is_outer = page.inside("footer") | is_header_link
    is_outer &= ~page.inside("main", "article", "blockquote", "figure")
    found: Mask = (layout.blocks_in(is_widget) | is_outer) & ~_is_protected(page)
    return _controls(page) | found


def boilerplate(page: Measures, chance: Floats) -> Mask:
    layout = page.layout
    content, held = layout.totals(page.size * chance), layout.totals(page.size)
    is_widget = _widgets(page)
    is_widget &= (content < _CLEARED * held) & (content < _MAX_SHARE * content[0])
    is_widget &= layout.totals(page.is_code | (page.level == 1)) == 0
    is_widget &= ~_sections(page, is_widget)
    found = layout.blocks_in(is_widget) | (_action_labels(page) & ~_is_cleared(page, chance))
    found |= _stock_lines(page, chance)
    if page.about.is_article:
        found |= _teasers(page, chance) | _photo_credits(page)
    return _controls(page) | _blog_comments(page) | (found & ~_is_protected(page))


def copied_passages(page: Measures, chance: Floats, kept: Mask) -> Mask:
    """Later copies of a kept passage, as carousels, phone layouts and signatures leave."""
    first, parent = page.first_copy, page.layout.levels[0]
    is_copy = (first < page.place) & kept[first] & (parent != parent[first])
    is_copy &= (page.size > _LABEL_CHARS) & ~page.is_code & ~page.inside("blockquote", "dl")
    # A label set twice in a row, once for each size of screen. Like cells of a row are set alike.
    is_twin = (page.place - first < 4) & (page.style != page.style[first]) & ~page.has_digits
    is_twin &= (first < page.place) & kept[first] & (page.size > _WORD_CHARS) & ~page.is_code
    copies: Mask = (is_copy & ~_is_cleared(page, chance)) | (is_twin & (chance < 0.5))
    return copies


def _is_cleared(page: Measures, chance: Floats) -> Mask:
    """Whether the model takes a block, or those that are set like it, for content."""
    by_style = np.bincount(page.style, page.size * chance) / np.bincount(page.style, page.size)
    cleared: Mask = (chance >= _CLEARED) | (by_style[page.style] > 0.5)
    return cleared


def _widgets(page: Measures) -> Mask:
    """For each region, whether both its name and its shape are a widget's."""
    layout = page.layout
    count = layout.ends - layout.starts
    has_prose = layout.totals(page.prose) > 0
    is_interactive = _has_controls(page) | (page.link_share > _LINK_SHARE)
    jumps = layout.totals(page.opens_with_jump & (page.linked > 0.9) & (page.level == 0))
    widgets: Mask = (
        (page.regions_named(_WIDGETS) & is_interactive)
        | (page.regions_named(_OVERLAYS | _MEMBER_CARDS | {"extras", "reputation"}) & ~has_prose)
        | (page.regions_named(_ADVERTS) & (layout.totals(page.size) < _ADVERT_CHARS))
        | (page.regions_named({"signature"}) & (not page.is_code.any()))
        | ((_control_counts(page) >= 0.5 * count) & (count > 1) & ~has_prose)
        | ((jumps == count) & (count > 2))  # a table of contents
    )
    return widgets


def _controls(page: Measures) -> Mask:
    """Menus, and buttons that name an action.

    A button is content if it holds a heading, a question, a figure, a path or several parts.
    """
    layout = page.layout
    is_brief = (layout.ends - layout.starts == 1) & (layout.totals(page.size) < _LABEL_CHARS)
    is_action = layout.blocks_in(page.regions_named({"<button"}) & is_brief) & (page.level == 0)
    for index in np.flatnonzero(is_action).tolist():
        is_action[index] = not _STATEMENT.search(page.tree.blocks[index].text)
    controls: Mask = is_action | page.of_kind(BlockKind.MENU)
    return controls


def _is_protected(page: Measures) -> Mask:
    """Notes and facts, which are often set in an `aside` or a `footer` and full of links."""
    layout = page.layout
    is_part = layout.totals(page.size) < 0.5 * page.size.sum()
    is_data = page.of_kind(BlockKind.TABLE) & (page.linked < 0.5)
    is_data &= ~layout.blocks_in(page.regions_named(_NAVIGATION) & is_part)
    protected: Mask = is_data | layout.blocks_in(page.regions_named(NOTES | FACT_BOXES) & is_part)
    return protected


def _control_counts(page: Measures) -> Floats:
    """For each region, how many things it has to press or fill in."""
    counts: Floats = page.fields + page.layout.totals(page.inside("button"))
    return counts


def _has_controls(page: Measures) -> Mask:
    return _control_counts(page) > 0


def _sections(page: Measures, regions: Mask) -> Mask:
    """Those of the regions that are named after their heading, as generators name sections."""
    layout = page.layout
    is_section: Mask = regions & (page.level[layout.starts] > 0)
    for region in np.flatnonzero(is_section).tolist():
        slug = _letters(page.tree.blocks[layout.starts[region]].text)
        box = page.tree.boxes[layout.outer_box[region]]
        is_named = bool(slug) and slug in map(_letters, box.names.split())
        is_section[region] = is_named and box.tag in ("section", "div")
    return is_section


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text[:100])).lower()


def _action_labels(page: Measures) -> Mask:
    """Links drawn as buttons, and those on every post or card, such as "Reply" and "Compare"."""
    own = page.layout.own
    is_repeated = np.bincount(page.first_copy)[page.first_copy] > 2
    is_pressed = page.linked > 0.5
    for index in np.flatnonzero(is_repeated & ~is_pressed).tolist():
        is_pressed[index] = _COMMAND.match(page.tree.blocks[index].text) is not None
    is_label = (is_repeated & is_pressed) | page.regions_named({"btn", "button", "cta"})[own]
    is_label &= (page.size < _LABEL_CHARS) & (page.level == 0) & ~page.has_digits & ~page.is_code
    labels: Mask = is_label & ~page.regions_named(_FACTS)[own] & ~page.inside("table")
    return labels


def _stock_lines(page: Measures, chance: Floats) -> Mask:
    """Calls to action such as "Book a demo", forum members' counts, and an avatar's initials."""
    is_short = (chance < _CLEARED) & (page.size < _LABEL_CHARS) & (page.level == 0) & ~page.is_code
    is_stock: Mask = is_short & page.regions_named({"avatar"})[page.layout.own] & (page.size < 3)
    is_repeated = np.bincount(page.style)[page.style] > 2
    is_call = (page.linked > 0.9) & ~page.inside("li")
    for pattern, lines in ((_INVITATION, is_call), (_MEMBER_STATISTIC, is_repeated)):
        for index in np.flatnonzero(is_short & lines).tolist():
            is_stock[index] |= pattern.match(page.tree.blocks[index].text) is not None
    return is_stock


def _teasers(page: Measures, chance: Floats) -> Mask:
    """Links to other stories, set into an article as headlines or after "Read more:"."""
    heads_nothing = (page.level > 1) & (page.size > _LABEL_CHARS) & (shifted(page.prose, 1) == 0)
    is_teaser: Mask = heads_nothing & (page.linked > 0.95) & (chance < 2 * _CLEARED)
    for index in np.flatnonzero(page.linked > 0.6).tolist():
        block = page.tree.blocks[index]
        is_shouted = block.text.isupper() and block.text.count(" ") > 4 and not block.level
        if is_teaser[index] or is_shouted or _POINTER.match(block.text):
            is_teaser[index] = not any(target.startswith("#") for _, _, target in block.spans)
    return is_teaser


def _photo_credits(page: Measures) -> Mask:
    is_named = page.regions_named({"credit", "credits"})[page.layout.own]
    credits: Mask = is_named & page.inside("figure") & (page.size < 2 * _LABEL_CHARS)
    return credits


def _blog_comments(page: Measures) -> Mask:
    """Readers' comments under a blog post. In a forum, the comments are the content."""
    layout = page.layout
    posts = np.flatnonzero(page.regions_named({"hentry"}))
    if not page.about.is_article or not posts.size:
        return np.zeros(layout.size, bool)
    prose = running_sum(page.prose)
    follows_text = prose[layout.starts] > prose[layout.starts[posts[0]]]
    is_list = page.regions_named({"commentlist", "comments"}) & follows_text
    is_list &= layout.totals(layout.blocks_in(page.regions_named({"comment"}))) > 3
    return layout.blocks_in(is_list)
