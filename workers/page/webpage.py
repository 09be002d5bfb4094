"""Reads an HTML page: parse, judge, choose the main content, write it."""

from collections.abc import Collection

from selectolax.lexbor import LexborHTMLParser

from protocol.results import Page
from workers.page import dom
from workers.page.blocks import Block, Kind, Outline
from workers.page.formats import to_html, to_text
from workers.page.limits import unreadable
from workers.page.links import Links
from workers.page.markdown import to_markdown
from workers.page.outline import outline
from workers.page.selection import main_content
from workers.page.verdict import SHORT_PAGE, WALL_MARKUP, Sight, is_placeholder, judge

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view]"


def read_html(html: str, url: str, formats: Collection[str], status: int, rendered: bool) -> Page:
    tree = dom.parse(html, rendered=rendered)
    about = dom.about(tree)
    whole = outline_of(tree, rendered=rendered)
    judge(_sight(tree, whole.blocks, about.title), status, can_render=not rendered)
    if not whole.blocks:
        raise unreadable("the page has no text")
    blocks = [block for block in main_content(whole, about) if not _is_notice(block)]
    links = Links(url, about.base)
    hrefs = (anchor.attrs.get("href") or "" for anchor in tree.tags("a"))
    return Page(
        url=url,
        title=about.title,
        byline=about.byline,
        markdown=to_markdown(blocks, links) if "markdown" in formats else None,
        text=to_text(blocks) if "text" in formats else None,
        html=to_html(blocks, links) if "html" in formats else None,
        links=links.listed(hrefs) if "links" in formats else None,
    )


def outline_of(tree: LexborHTMLParser, *, rendered: bool) -> Outline:
    return outline(tree.body) if tree.body else Outline()


def _is_notice(block: Block) -> bool:
    return False


def _size(blocks: list[Block]) -> int:
    return sum([len(block.text) - block.link_chars for block in blocks])


def _sight(tree: LexborHTMLParser, blocks: list[Block], title: str) -> Sight:
    if (size := _size(blocks)) >= SHORT_PAGE:
        return Sight(title, [], size)
    prose = [b for b in blocks if b.kind in (Kind.PARAGRAPH, Kind.HEADING) and not b.link_chars]
    machinery = tree.css('script:not([type*="json"]), iframe, #px-captcha, #anubis_challenge')
    return Sight(
        title,
        [block.text for block in prose],
        size,
        has_challenge=any(WALL_MARKUP.search(node.html or "") for node in machinery),
        has_scripts=any(node.tag == "script" for node in machinery),
        has_empty_app=any(
            not (text := node.text().strip()) or is_placeholder(text)
            for node in tree.css(_MOUNT_POINTS)[:3]
        ),
    )
