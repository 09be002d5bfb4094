"""Reads an HTML page: parse, judge, choose the main content, write it."""

from collections.abc import Collection

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from protocol.errors import Failure
from protocol.results import Page
from workers.page import dom
from workers.page.blocks import Block, BlockTree, Kind
from workers.page.formats import to_html, to_text
from workers.page.frames import frame_warnings
from workers.page.limits import unreadable
from workers.page.links import Links
from workers.page.markdown import to_markdown
from workers.page.model import Model, shipped
from workers.page.selection import Selection, main_content
from workers.page.verdict import SHORT_PAGE, WALL_MARKUP, Sight, is_placeholder, judge, judge_status
from workers.page.walk import read_blocks

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view]"


def read_html(
    html: str,
    url: str,
    formats: Collection[str],
    status: int,
    rendered: bool,
    model: Model | None = None,
    *,
    scope: str = "main",
) -> Page:
    """`model` stands in for the shipped one, so that a benchmark can cross-validate."""
    try:
        tree = dom.parse(html, rendered=rendered)
        whole = blocks_of(tree, rendered=rendered)
    except Failure:
        judge_status(status)
        raise
    about = dom.about(tree)
    judge(_sight(tree, whole, about.title), status, can_render=not rendered)
    if tree.body and whole.blocks and all(block.kind is Kind.MENU for block in whole.blocks):
        whole = read_blocks(tree.body, reveal=True)  # A site map has nothing else.
    if not whole.blocks:
        raise unreadable("the page has no text")
    if scope == "page":
        chosen = Selection(blocks_of(tree, rendered=rendered, whole_page=True).blocks, [])
    else:
        chosen = main_content(whole, about, model or shipped())
    links = Links(url, about.base)
    page = written(chosen.blocks, tree, links, formats)
    warnings = chosen.warnings + frame_warnings(chosen.blocks, links)
    return replace(page, url=url, title=about.title, byline=about.byline, warnings=warnings)


def written(
    blocks: list[Block], tree: LexborHTMLParser, links: Links, formats: Collection[str]
) -> Page:
    """The blocks in each format asked for. `links` are the whole page's, menus included."""
    hrefs = (a.attrs.get("href") or "" for a in (tree.tags("a") if "links" in formats else ()))
    return Page(
        url="",
        markdown=to_markdown(blocks, links) if "markdown" in formats else None,
        text=to_text(blocks) if "text" in formats else None,
        html=to_html(blocks, links) if "html" in formats else None,
        links=links.listed(hrefs) if "links" in formats else None,
    )


def blocks_of(tree: LexborHTMLParser, *, rendered: bool, whole_page: bool = False) -> BlockTree:
    if tree.body is None:
        return BlockTree()
    shown = read_blocks(tree.body, whole_page=whole_page, rendered=rendered)
    if not rendered and (size := _size(shown.blocks)) < SHORT_PAGE and not _has_headline(shown):
        # Some pages hide all their content until a script has run.
        revealed = read_blocks(tree.body, whole_page=whole_page, reveal=True)
        if _size(revealed.blocks) > SHORT_PAGE + 4 * size and (not size or _has_headline(revealed)):
            return revealed
    return shown


def _has_headline(page: BlockTree) -> bool:
    return any(block.level == 1 for block in page.blocks)


def _size(blocks: list[Block]) -> int:
    return sum([len(block.text) - block.link_chars for block in blocks])


def _sight(tree: LexborHTMLParser, whole: BlockTree, title: str) -> Sight:
    blocks = whole.blocks
    if _size(blocks) < 3 * SHORT_PAGE:
        menus = [box for box in whole.boxes if box.tag in ("nav", "footer")]
        in_menu = {index for box in menus for index in range(box.start, box.end)}
        blocks = [block for index, block in enumerate(blocks) if index not in in_menu]
    if (size := _size(blocks)) >= SHORT_PAGE:
        return Sight(title, [], size)
    prose = [b for b in blocks if b.kind in (Kind.PARAGRAPH, Kind.HEADING) and not b.link_chars]
    machinery = tree.css('script:not([type*="json"]), iframe, #px-captcha, #anubis_challenge')
    return Sight(
        title,
        [block.text for block in prose],
        size,
        sum(block.link_chars for block in blocks),
        has_challenge=any(WALL_MARKUP.search(node.html or "") for node in machinery),
        has_scripts=any(node.tag == "script" for node in machinery),
        has_empty_app=any(
            not (text := node.text().strip()) or is_placeholder(text)
            for node in tree.css(_MOUNT_POINTS)[:3]
        ),
    )
