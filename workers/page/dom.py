"""Parses HTML into the tree that a reader would see, and reads what the page says of itself."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from html import escape, unescape
from itertools import accumulate

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from workers.page.blocks import one_line
from workers.page.limits import MAX_TAGS, too_deep, unreadable
from workers.page.lines import join_lines
from workers.page.shadow import expose_shadow_roots, fill_slots
from workers.page.sites import adjust_known_site

Attributes = dict[str, str | None]

# Old pages open these by the hundred and never close them.
FORMATTING_TAGS = ("font", "b", "i", "u", "em", "strong", "small", "big", "span", "center")

# HTML5 tree building is quadratic in depth. Up to the first number of tags that costs little.
# Up to the second, only a page that leaves many open is worth the check, which is a second parse.
_FEW_TAGS, _MANY_TAGS = 4_000, 20_000
_STRETCH_CHARS = 8_000
_UNCLOSED_FALLBACK = re.compile(r"(<iframe\s[^<>]*>)(?=\s*</noscript>)", re.I)
_FORMATTING_TAG = re.compile(rf"</?(?:{'|'.join(FORMATTING_TAGS)})(?:\s[^<>]*)?>", re.I)
_XHTML = re.compile(r"<\?xml|xmlns=.http://www.w3.org/1999/xhtml|DTD XHTML")
_SELF_CLOSED = re.compile(
    r"<(script|style|title|textarea|iframe|a|b|i|em|strong|span|div|pre|code|select|object|video)"
    r"(\s[^<>]*[\"'\s]|\s?)/>(?!\s*</\1>)"
)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
# An HTML parser ends the doctype at its first `>`, and takes the rest for the body.
_OWN_ENTITIES = re.compile(r"\[(?:\s*+<!ENTITY[^<>]*+>){1,50}+\s*+\]>")
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)')
_SCHEMA_AUTHOR = re.compile(r'"author"\s*:[\s\[]*\{[^{}]{0,500}?"name"\s*:\s*("[^"]{1,200}")')
_SCHEMA_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{1,40})')
_SCHEMA_REPLY = re.compile(r'"(?:Review|Comment)"|Answer"\s*:[^}]{0,2000}+\Z')
_REPLY = re.compile(r"(?:comment|answer|review)\b", re.I)
_MAX_AUTHORS = 20
_DATE_NAMES = ("article:published_time", "citation_publication_date", "citation_date", "pubdate")
_DATE = re.compile(r"\s*((?:19|20)\d\d)[-/](\d\d?)[-/](\d\d?)(?!\d)")
_STREAMED_SEGMENT = re.compile(r"(.*)S:([0-9a-f]+)")


@dataclass(frozen=True, slots=True)
class About:
    title: str
    byline: str
    published_at: str | None
    base: str
    description: str
    kinds: str  # the Open Graph and schema.org types that it claims, in lower case
    data: str  # the start of its JSON-LD

    @property
    def is_article(self) -> bool:
        return "og:article" in self.kinds or "newsarticle" in self.kinds


def parse(html: str, *, rendered: bool) -> LexborHTMLParser:
    tags = html.count("<")
    if tags > MAX_TAGS:
        raise unreadable(f"the page has more tags than the limit of {MAX_TAGS:,}")
    if not rendered and _XHTML.search(html, 0, 1_000):
        html = _from_xhtml(html)
    is_suspect = tags > _MANY_TAGS or (tags > _FEW_TAGS and _most_left_open(html) > _FEW_TAGS)
    if is_suspect and _nests_too_deep(html):
        html = _FORMATTING_TAG.sub("", html)
        if _nests_too_deep(html):
            raise too_deep()
    tree = _build(html, rendered)
    if not rendered and any(map(_swallows_page, tree.tags("iframe"))):
        html = _UNCLOSED_FALLBACK.sub(r"\1</iframe>", html)
        tree = _build(html, rendered)
    if tree.body is None:
        tree = _build(_frameset_as_body(tree), rendered)
    elif not rendered and "shadowrootmode" in html:
        tree = _build(expose_shadow_roots(html), rendered)
        fill_slots(tree)
    if rendered:
        tree.strip_tags(["noscript"])
    else:
        _place_streamed_segments(tree)
    adjust_known_site(tree)
    join_lines(tree, html)
    return tree


def about(tree: LexborHTMLParser) -> About:
    meta: dict[str, str] = {}
    for node in tree.tags("meta"):
        attributes = node.attributes
        name = attributes.get("property") or attributes.get("name") or ""
        meta.setdefault(name.lower(), attributes.get("content") or "")
    scripts = [
        node for node in tree.tags("script") if node.attrs.get("type") == "application/ld+json"
    ]
    data = "".join([node.text() for node in scripts])
    head = tree.head
    base = head and head.css_first("base[href]")
    return About(
        title=_text(head and head.css_first("title"))
        or one_line(meta.get("og:title", ""))
        or _text(tree.css_first("title:not(svg *), h1")),
        byline=_byline(tree, meta, data),
        published_at=_published_at(tree, meta, data),
        base=(base.attributes["href"] or "") if base else "",
        description=one_line(meta.get("description") or meta.get("og:description", "")),
        data=data[:20_000],
        kinds=" ".join([f"og:{meta.get('og:type')}", *_SCHEMA_TYPE.findall(data)]).lower(),
    )


def _byline(tree: LexborHTMLParser, meta: dict[str, str], data: str) -> str:
    for name in ("author", "article:author", "dc.creator", "citation_author"):
        if (author := one_line(meta.get(name, ""))) and "://" not in author:
            return author[:200]
    if 'Article"' in data and (named := _own_property(_SCHEMA_AUTHOR, data)):
        with suppress(ValueError):
            return one_line(unescape(json.loads(named[1])))[:200]
    authors = tree.css('a[rel="author"], [itemprop="author"] [itemprop="name"]')[:_MAX_AUTHORS]
    # A thread marks the author of each reply, and often not that of its first post.
    if not authors or _is_in_reply(authors[0]):
        return ""
    is_one = authors[0].tag == "a" or len({*map(_text, authors)}) == 1
    return _text(authors[0])[:200] if is_one else ""


def _published_at(tree: LexborHTMLParser, meta: dict[str, str], data: str) -> str | None:
    stated = [meta.get(name, "") for name in _DATE_NAMES]
    if found := _own_property(_SCHEMA_DATE, data):
        stated.insert(1, found[1])
    if not any(stated):
        node = tree.css_first('[itemprop~="datePublished"]')
        if node and not _is_in_reply(node):
            stated.append(node.attrs.get("content") or node.attrs.get("datetime") or _text(node))
    for parts in filter(None, map(_DATE.match, stated)):
        with suppress(ValueError):
            return date(*map(int, parts.groups())).isoformat()
    return None


def _own_property(pattern: re.Pattern[str], data: str) -> re.Match[str] | None:
    """The first in the JSON-LD, unless it may belong to a review or a reply."""
    found = pattern.search(data)
    return None if not found or _SCHEMA_REPLY.search(data, 0, found.start()) else found


def _is_in_reply(node: LexborNode | None) -> bool:
    while node and node.is_element_node:
        if _REPLY.search(f"{node.attrs.get('itemprop')} {node.attrs.get('itemtype')}"):
            return True
        node = node.parent
    return False


def _text(node: LexborNode | None) -> str:
    return one_line(node.text())[:500] if node else ""


def _build(html: str, rendered: bool) -> LexborHTMLParser:
    # With events on, each `<option>` makes the parser scan its whole `<select>` again.
    return LexborHTMLParser(html, scripting=rendered, options=LexborDocumentOptions.WO_EVENTS)


def _from_xhtml(html: str) -> str:
    """To an HTML parser `<script/>` only opens a script, which swallows the rest of the page."""
    if html.lstrip().startswith("<?xml"):
        html = _CDATA.sub(lambda section: escape(section[1], quote=False), html)
        html = _OWN_ENTITIES.sub(">", html, 1)
    return _SELF_CLOSED.sub(r"<\1\2></\1>", html)


def _frameset_as_body(tree: LexborHTMLParser) -> str:
    frames = [f"<i{(frame.html or '')[1:]}</iframe>" for frame in tree.tags("frame")]
    head = tree.head.html if tree.head else ""
    return f"{head}<body>{''.join(frames)}"


def _swallows_page(frame: LexborNode) -> bool:
    """A browser that runs scripts never sees that a frame in `<noscript>` was left open."""
    return frame.text().lstrip().startswith("</noscript>")


def _most_left_open(html: str) -> int:
    """The greatest lead of opening tags over closing ones, roughly."""
    stretches = (html[at : at + _STRETCH_CHARS] for at in range(0, len(html), _STRETCH_CHARS))
    return max(accumulate(part.count("<") - 2 * part.count("</") for part in stretches))


def _nests_too_deep(html: str) -> bool:
    """Ask libxml2, which is linear and gives up at a depth of 2,048."""
    from lxml import etree

    parser = etree.HTMLParser(huge_tree=True, encoding="utf-8", collect_ids=False)
    etree.fromstring(html.encode(errors="replace"), parser)
    return any("Excessive depth" in error.message for error in parser.error_log)


def _place_streamed_segments(tree: LexborHTMLParser) -> None:
    """Do what React's inline script would: swap each fallback for the content streamed later."""
    segments = tree.css('div[hidden][id*="S:"]')
    if not segments:
        return
    slots = {node.id: node for node in tree.css("template[id]")}
    for segment in segments:
        if not (match := _STREAMED_SEGMENT.fullmatch(segment.id or "")):
            continue
        del segment.attrs["hidden"]
        slot = slots.pop(f"{match[1]}B:{match[2]}", None)
        if slot and slot.prev and slot.prev.comment_content == "$?":
            _remove_fallback(slot)
        slot = slot or slots.pop(f"{match[1]}P:{match[2]}", None)
        if slot and slot.parent and not _holds(segment, slot):
            slot.insert_before(segment, move=True)


def _remove_fallback(slot: LexborNode) -> None:
    """A fallback runs from its slot to the comment that closes the boundary."""
    fallback, depth, node = [], 1, slot.next
    while node and depth:
        mark = node.comment_content or ""
        depth += mark.startswith("$") - (mark == "/$")
        fallback.append(node)
        node = node.next
    if not depth:
        for node in fallback:
            node.decompose(recursive=False)


def _holds(ancestor: LexborNode, node: LexborNode | None) -> bool:
    while node and node.mem_id != ancestor.mem_id:
        node = node.parent
    return node is not None
