"""Collects from an HTML page what `verdict` needs to judge it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from workers.page.blocks import Block, BlockKind, BlockTree
from workers.page.verdict import BOT_CHECK_MARKUP, SHORT_PAGE, PageSignals, is_placeholder

_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #app-root, #react-root, "
    "#swagger-ui, app-root, redoc, rapi-doc, [ng-view], [ui-view], [data-reactroot]"
)
_NOTICE_NAME = re.compile(r"cookie|consent|gdpr|onetrust|didomi|\bcmp\b")
_NOTICE_LINE = re.compile(
    r"\b(?:we|site|website|partners)\b.{0,40}\b(?:uses?|stores?|sets?)\b.{0,40}\bcookies\b"
    r"|\b(?:verwende[nt]|nutz(?:en|t)|utilis\w+|utiliza\w*|usamos)\b.{0,20}\bcookies\b"
    r"|^(?:accept|reject|allow|decline|manage)(?: all)?(?: cookies)?$|^we value your privacy"
)
_LEAVES_PAGE = re.compile(r"\blocation(?:(?:\.href)?\s*=(?!=)|\.(?:replace|assign)\s*\()")
_DEFINES_FUNCTION = re.compile(r"\bfunction\b|=>")
_RUNS_UNPROMPTED = re.compile(r"setTimeout|onload|[\"'](?:load|DOMContentLoaded)[\"']|\)\s*\(\)")
_MAX_REDIRECT_SCRIPT = 1_000
_MAX_BOXES = 1_000  # A shell has few elements before its app.


def signals_of(tree: LexborHTMLParser, whole: BlockTree, title: str) -> PageSignals:
    if (size := prose_size(whole.blocks)) >= 3 * SHORT_PAGE:
        return PageSignals(title, [], size)
    menus = [box for box in whole.boxes if box.tag in ("nav", "footer")]
    in_menu = {index for box in menus for index in range(box.start, box.end)}
    has_empty_app = any(
        not (text := node.text().strip()) or is_placeholder(text)
        for node in tree.css(_MOUNT_POINTS)[:3]
    )
    has_empty_box = has_empty_app or any(map(_is_empty_box, tree.css("body *")[:_MAX_BOXES]))
    # Without a place for content to arrive in, text about cookies may be what the page is about.
    in_notice = _cookie_notice(whole) - in_menu if has_empty_box else set()
    left_out = in_menu | in_notice
    blocks = [block for index, block in enumerate(whole.blocks) if index not in left_out]
    if (size := prose_size(blocks)) >= SHORT_PAGE:
        return PageSignals(title, [], size)
    prose = [
        b for b in blocks if b.kind in (BlockKind.PARAGRAPH, BlockKind.HEADING) and not b.link_chars
    ]
    machinery = tree.css('script:not([type*="json"]), iframe, #px-captcha, #anubis_challenge')
    scripts = [node for node in machinery if node.tag == "script"]
    onload = (tree.body and tree.body.attrs.get("onload")) or ""
    has_only_headlines = all(block.kind in (BlockKind.HEADING, BlockKind.MENU) for block in blocks)
    return PageSignals(
        title,
        [block.text for block in prose],
        size,
        sum(block.link_chars for block in blocks),
        has_challenge=any(BOT_CHECK_MARKUP.search(_own_markup(node)) for node in machinery),
        has_scripts=bool(scripts),
        has_empty_app=has_empty_app or (has_empty_box and has_only_headlines),
        has_cookie_notice=bool(in_notice),
        has_script_redirect=any(
            map(_redirects, [onload, *(node.text(deep=False) for node in scripts)])
        ),
    )


def prose_size(blocks: list[Block]) -> int:
    return sum([len(block.text) - block.link_chars for block in blocks])


def _own_markup(node: LexborNode) -> str:
    """Without its children's: inside SVG and MathML, scripts and frames nest to any depth."""
    return " ".join([*filter(None, node.attributes.values()), node.text(deep=False)])


def _is_empty_box(node: LexborNode) -> bool:
    """Whether a script could find this element by its name, and fill it."""
    tag = node.tag or ""
    is_named = tag == "main" or "-" in tag or (tag in ("div", "section") and bool(node.id))
    return is_named and not node.text().strip() and not node.css_first("img, iframe")


def _cookie_notice(whole: BlockTree) -> set[int]:
    """The indexes of its blocks. What holds the page's headline is no notice."""
    blocks = whole.blocks
    found = {i for i, block in enumerate(blocks) if _NOTICE_LINE.search(block.text[:300].lower())}
    for box in whole.boxes[1:]:
        if _NOTICE_NAME.search(box.names.lower()) and all(
            b.level != 1 for b in blocks[box.start : box.end]
        ):
            found.update(range(box.start, box.end))
    for box in whole.boxes:
        if box.tag in ("main", "article"):
            found.difference_update(range(box.start, box.end))
    return found


def _redirects(script: str) -> bool:
    if len(script) > _MAX_REDIRECT_SCRIPT or not _LEAVES_PAGE.search(script):
        return False
    return not _DEFINES_FUNCTION.search(script) or bool(_RUNS_UNPROMPTED.search(script))
