"""Reads an RSS or Atom feed as dated entries with links."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from html import escape, unescape

from lxml import etree
from lxml.etree import _Element as Element

from protocol.results import Page
from workers.page.blocks import one_line
from workers.page.documents import converted, from_text, html_as_markdown
from workers.page.limits import MAX_TAGS, unreadable
from workers.page.links import Links
from workers.page.media import Resource

_ENTITY = re.compile(r"&#?\w{1,32};")  # With no semicolon, `R&notes` is text.
_CDATA_OR_ENTITY = re.compile(
    rf"<!\[CDATA\[.*?(?:\]\]>|\Z)|(?!&(?:amp|lt|gt);)(?:{_ENTITY.pattern}|&)", re.S
)
_ROOT = re.compile(r"<(?:rss|(?:\w+:)?feed|rdf:RDF)\b")
_MEDIA_RSS = "{http://search.yahoo.com/mrss/}"
_TAG = re.compile(r"</\w+>|<(?:p|br|img)\b")


def from_feed(resource: Resource) -> Page:
    root = _parse(resource.text)
    entries = [] if root is None else list(root.iter("{*}item", "{*}entry"))
    if not entries:
        return from_text(resource)
    channel = _child(root, "channel")
    channel = root if channel is None else channel
    title = _title(channel)
    about = _html(_child(channel, "subtitle", "description"))
    parts = [html_as_markdown(f"<h1>{escape(title)}</h1>{about}", resource.url)]
    parts += [_entry(entry, resource.url) for entry in entries]
    return converted("\n\n".join(filter(None, parts)), resource, "feed", title)


def _parse(text: str) -> Element | None:
    """The DTD is cut off and other entities are escaped, so nothing can be expanded or fetched."""
    if text.count("<") > MAX_TAGS:
        raise unreadable(f"the feed has more tags than the limit of {MAX_TAGS:,}")
    root = _ROOT.search(text)
    # Feeds often hold HTML's entities and bare ampersands, which XML does not allow.
    xml = _CDATA_OR_ENTITY.sub(
        lambda found: found[0] if found[0][0] == "<" else escape(unescape(found[0])),
        text[root.start() if root else 0 :],
    )
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
    try:
        return etree.fromstring(xml.encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        return None


def _entry(entry: Element, url: str) -> str:
    links = Links(url, entry.base or "")
    link = (reference := _link(entry)) and links.absolute(reference)
    author = _child(entry, "creator", "author")
    name = None if author is None else _child(author, "name")
    facts = [
        escape(_date(_text(_child(entry, "published", "pubDate", "date", "updated")))),
        escape(_text(author if name is None else name)),
    ]
    for file in entry.iterchildren("{*}enclosure", "{*}link"):
        if address := file.get("url") or (file.get("rel") == "enclosure" and file.get("href")):
            facts.append(_anchor(file.get("type") or "attachment", links.absolute(address)))
    title = _anchor(_title(entry) or "Untitled", link)
    head = html_as_markdown(f"<h2>{title}</h2><p>{' · '.join(filter(None, facts))}", url)
    content = _child(entry, "encoded", "content", "description", "summary")
    if content is None:  # as in a feed of videos
        content = entry.find(f".//{_MEDIA_RSS}description")
    base = links.absolute("") if entry.base else link or url
    return f"{head}\n\n{html_as_markdown(_html(content), base, top_level=3)}".rstrip()


def _anchor(text: str, url: str) -> str:
    return f'<a href="{escape(url)}">{escape(text)}</a>' if url else escape(text)


def _link(entry: Element) -> str:
    for link in entry.iterchildren("{*}link"):
        if link.get("rel", "alternate") == "alternate" and (url := link.get("href") or _text(link)):
            return str(url)
    name = _child(entry, "guid", "id")
    is_address = name is not None and name.get("isPermaLink") != "false"
    return _text(name) if is_address and _text(name).startswith("http") else ""


def _child(parent: Element, *names: str) -> Element | None:
    """The first that is not empty, by the order of `names`."""
    for name in names:
        for child in parent.iterchildren(f"{{*}}{name}"):
            if not child.tag.startswith(_MEDIA_RSS) and (len(child) or _text(child)):
                return child
    return None


def _text(element: Element | None) -> str:
    return "" if element is None else one_line("".join(element.itertext()))


def _title(parent: Element) -> str:
    title = _child(parent, "title")
    text = _text(title)
    if title is not None and title.get("type") == "html":
        text = re.sub(r"<[^<>]*+>", "", text)
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)


def _html(element: Element | None) -> str:
    if element is None:
        return ""
    text: str = element.text or ""
    if len(element):
        markup = [etree.tostring(child, encoding="unicode") for child in element]
        return escape(text) + "".join(markup)
    # Atom says which text is HTML. In RSS any may be.
    is_atom = "/Atom}" in element.tag and "html" not in element.get("type", "text")
    if is_atom and not _TAG.search(text):
        return escape(text).replace("\n\n", "<p>")
    return text


def _date(text: str) -> str:
    """In UTC, so that entries compare. A date in no known form stays as it is."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            if moment.tzinfo:
                return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
            return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return text
