"""Reads an HTML page: parse, judge, choose the main content, write it."""

from collections.abc import Collection

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from protocol.errors import Failure
from protocol.results import Page
from workers.page import dom
from workers.page.blocks import Block, BlockKind, BlockTree
from workers.page.formats import to_html, to_text
from workers.page.frames import frame_warnings
from workers.page.limits import unreadable
from workers.page.links import Links, link_text
from workers.page.markdown import to_markdown
from workers.page.model import Model, shipped
from workers.page.sections import nest_headings
from workers.page.selection import Selection, main_content
from workers.page.signals import prose_size, signals_of
from workers.page.structure import add_structure
from workers.page.verdict import SHORT_PAGE, judge, judge_status
from workers.page.walk import read_blocks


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
    """`model` replaces the built-in one, so that a benchmark can cross-validate."""
    try:
        tree = dom.parse(html, rendered=rendered)
        whole = blocks_of(tree, rendered=rendered)
    except Failure:
        judge_status(status)
        raise
    about = dom.about(tree)
    judge(signals_of(tree, whole, about.title), status, can_render=not rendered)
    if tree.body and whole.blocks and all(block.kind is BlockKind.MENU for block in whole.blocks):
        whole = read_blocks(tree.body, reveal=True)  # A site map has nothing else.
    if not whole.blocks:
        raise unreadable("the page has no text")
    if scope == "page":
        whole = blocks_of(tree, rendered=rendered, whole_page=True)
        chosen = Selection(whole.blocks, [])
    else:
        chosen = main_content(whole, about, model or shipped())
    nest_headings(whole)
    links = Links(url, about.base)
    page = written(whole, chosen.blocks, tree, links, formats)
    warnings = chosen.warnings + frame_warnings(chosen.blocks, links)
    if not rendered and _has_unfilled_table(chosen.blocks) and tree.css_first("script"):
        warnings.append("a table has a header but no rows; if a script fills it, browse reads it")
    page.title, page.byline, page.published_at = about.title, about.byline, about.published_at
    return replace(page, url=url, warnings=warnings)


def written(
    whole: BlockTree,
    blocks: list[Block],
    tree: LexborHTMLParser,
    links: Links,
    formats: Collection[str],
) -> Page:
    """Some `blocks` of the `whole`, in each format asked for. `links` are all, menus included."""
    page = Page(url="", html=to_html(blocks, links) if "html" in formats else None, kind="html")
    parts = None
    if "text" in formats:
        page.text = "".join(parts := to_text(blocks))
    if "markdown" in formats:
        page.markdown = "".join(parts := to_markdown(blocks, links))
    if parts:
        add_structure(page, whole, blocks, parts)
    if "links" in formats:
        texts = links.listed((a.attrs.get("href") or "", link_text(a)) for a in tree.tags("a"))
        page.links, page.link_texts = list(texts), list(texts.values())
    return page


def blocks_of(tree: LexborHTMLParser, *, rendered: bool, whole_page: bool = False) -> BlockTree:
    if tree.body is None:
        return BlockTree()
    shown = read_blocks(tree.body, whole_page=whole_page, rendered=rendered)
    if (
        not rendered
        and (size := prose_size(shown.blocks)) < SHORT_PAGE
        and not _has_headline(shown)
    ):
        # Some pages hide all their content until a script has run.
        revealed = read_blocks(tree.body, whole_page=whole_page, reveal=True)
        if prose_size(revealed.blocks) > SHORT_PAGE + 4 * size and (
            not size or _has_headline(revealed)
        ):
            return revealed
    return shown


def _has_unfilled_table(blocks: list[Block]) -> bool:
    """A header that stays in view is a table of its own, with the rows in the next."""
    heights = [len(block.rows) for block in blocks if block.rows]
    return bool(heights) and heights[-1] == 1


def _has_headline(page: BlockTree) -> bool:
    return any(block.level == 1 for block in page.blocks)
