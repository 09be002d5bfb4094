"""PubMed Central: an article's full text, from its JATS XML. Not every publisher allows that."""

import re
from contextlib import suppress
from datetime import date
from html import escape
from xml.etree.ElementTree import Element

from protocol.results import Page
from workers.page.limits import unreadable
from workers.site_readers.document import HtmlDocument
from workers.site_readers.markup import facts, link
from workers.site_readers.ncbi import efetch, parse_xml, text_at
from workers.site_readers.visit import Visit

_PATH = re.compile(r"(?:/pmc)?/articles/(?:PMC)?(\d+)/?", re.I)
_HREF = "{http://www.w3.org/1999/xlink}href"
_MATHML = "{http://www.w3.org/1998/Math/MathML}"
_TAGS = {
    **{tag: tag for tag in ("sub", "sup", "table", "thead", "tbody", "tfoot", "tr", "th", "td")},
    "b": "b",
    "i": "i",  # as PubMed spells the next two
    "bold": "b",
    "italic": "i",
    "monospace": "code",
    "strike": "s",
    "break": "br",
    "list": "ul",
    "list-item": "li",
    "def-list": "dl",
    "term": "dt",
    "def": "dd",
    "code": "pre",
    "preformat": "pre",
    "disp-quote": "blockquote",
    # A JATS paragraph may hold a list or a table, which would end an HTML one.
    **dict.fromkeys(("p", "title", "fn", "disp-formula", "table-wrap-foot"), "div"),
}
_KEPT_ATTRIBUTES = ("id", "colspan", "rowspan", "display", "mathvariant", "open", "close")
# Each has a heading, and this is it if the article gives none.
_SECTIONS = {
    "abstract": "Abstract",
    "ack": "Acknowledgments",
    "app": "Appendix",
    "fn-group": "Notes",
    "glossary": "Glossary",
    "notes": "Notes",
    "ref-list": "References",
    "sec": "",
}
_CAPTIONED = ("fig", "table-wrap", "supplementary-material", "boxed-text")
_SKIPPED = ("object-id", "alt-text", "permissions", "sec-meta")
# The children of these are fields, which may have no space between them.
_SEPARATORS = {"name": " ", "person-group": ", ", "element-citation": ". ", "citation": ". "}
_TEX_DOCUMENT = re.compile(r"\\begin\{document\}(.*)\\end\{document\}", re.S)


async def read(visit: Visit) -> Page | None:
    named = _PATH.fullmatch(visit.path)
    return await visit.render(write, await efetch(visit, "pmc", named[1])) if named else None


def write(xml: bytes) -> HtmlDocument:
    article = next(parse_xml(xml).iter("article"), None)
    if article is None or (meta := article.find("front/article-meta")) is None:
        raise unreadable("PMC has no article with this id")
    if not text_at(article, "body"):
        raise unreadable("the publisher does not allow PMC's API to return the full text")
    authors = ", ".join(filter(None, map(_author, meta.iterfind("contrib-group/contrib"))))
    doi, published_at = text_at(meta, "article-id[@pub-id-type='doi']"), _published_at(meta)
    source = [
        escape(text_at(article, "front//journal-title")),
        published_at or escape(text_at(meta, "pub-date/year")),
        doi and link(f"doi:{doi}", f"https://doi.org/{doi}"),
        escape(text_at(meta, "permissions/copyright-statement")),
    ]
    parts = [*meta.iterfind("abstract"), *article.iterfind("body"), *article.iterfind("back")]
    html = facts([escape(authors)]) + facts(source) + "".join([as_html(part) for part in parts])
    if floats := "".join(map(as_html, article.iterfind("floats-group"))):
        html += f"<h2>Figures and tables</h2>{floats}"
    if licence := "".join(map(as_html, meta.iterfind("permissions/license/license-p"))):
        html += f"<h2>Licence</h2><div>{licence}</div>"
    title = text_at(meta, "title-group/article-title")
    return HtmlDocument(title, html, authors, published_at)


def as_html(node: Element, level: int = 2) -> str:
    """`level` is that of the next heading."""
    name = node.tag
    if not isinstance(name, str) or name in _SKIPPED:  # An entity's tag is no string.
        return ""
    attributes = "".join(
        f' {key}="{escape(node.attrib[key])}"' for key in _KEPT_ATTRIBUTES if key in node.attrib
    )
    if name in _SECTIONS:
        title = f"{text_at(node, 'label')} {text_at(node, 'title')}".strip() or _SECTIONS[name]
        heading = f"<h{level}>{escape(title)}</h{level}>" if title else ""
        inside = _content(node, min(level + bool(title), 6), without=("label", "title"))
        return f"<section{attributes}>{heading}{inside}</section>"
    if name in _CAPTIONED or name == "ref":
        label = escape(text_at(node, "label"))
        inside = _content(node, level, without=("label",))
        return f"<div{attributes}>{label if name == 'ref' else f'<b>{label}</b>'} {inside}</div>"
    if name in ("alternatives", "citation-alternatives"):
        forms = sorted(node, key=lambda form: form.tag != "tex-math")
        return next(filter(None, (as_html(form, level) for form in forms)), "")
    if name == "tex-math":
        tex = found[1] if (found := _TEX_DOCUMENT.search(node.text or "")) else node.text or ""
        return f'<math alttext="{escape(tex.strip().strip("$"))}"></math>'
    inside = _content(node, level)
    if name in ("ext-link", "uri") and (url := node.get(_HREF, "")).startswith("http"):
        return f'<a href="{escape(url)}">{inside or escape(url)}</a>'
    if name == "pub-id":
        return f" {escape(node.get('pub-id-type', 'id'))}:{inside}"
    tag = name.removeprefix(_MATHML) if name.startswith(_MATHML) else _TAGS.get(name)
    if name == "list" and node.get("list-type") == "order":
        tag = "ol"
    if tag == "br":
        return "<br>"
    return f"<{tag}{attributes}>{inside}</{tag}>" if tag else inside


def _content(node: Element, level: int, without: tuple[str, ...] = ()) -> str:
    parts = [escape(node.text or "")]
    for child in node:
        parts += ("" if child.tag in without else as_html(child, level), escape(child.tail or ""))
    if node.tag == "mixed-citation":  # It has its own punctuation, but not between all fields.
        return "".join([part or " " for part in parts])
    if node.tag in _SEPARATORS and not "".join(parts[::2]).strip():
        return _SEPARATORS[node.tag].join(filter(None, map(str.strip, parts)))
    return "".join(parts)


def _author(contributor: Element) -> str | None:
    if contributor.get("contrib-type", "author") != "author":
        return None
    if (group := contributor.find("collab")) is not None:  # It may go on to list its members.
        return (group.text or "").strip()
    return f"{text_at(contributor, './/given-names')} {text_at(contributor, './/surname')}".strip()


def _published_at(meta: Element) -> str | None:
    days = []
    for stated in meta.iterfind("pub-date"):
        with suppress(ValueError, OverflowError):
            days.append(date(*(int(text_at(stated, part)) for part in ("year", "month", "day"))))
    return min(days).isoformat() if days else None
