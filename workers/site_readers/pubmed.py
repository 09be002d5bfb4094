"""PubMed: the citation and abstract of an article, or of a book's chapter."""

import re
from html import escape
from xml.etree.ElementTree import Element

from protocol.results import Page
from workers.page.limits import unreadable
from workers.site_readers.document import HtmlDocument
from workers.site_readers.markup import facts, link
from workers.site_readers.ncbi import efetch, parse_xml, text_at
from workers.site_readers.pmc import as_html
from workers.site_readers.visit import Visit

_PATH = re.compile(r"(?:/pubmed)?/(\d+)/?")
# What a reader must know before trusting the abstract.
_NOTICES = {
    "RetractionIn": "Retracted in",
    "ExpressionOfConcernIn": "Expression of concern in",
    "ErratumIn": "Erratum in",
    "UpdateIn": "Updated in",
}
_LISTS = {
    "Publication types": ".//PublicationType",
    "Keywords": ".//Keyword",
    "MeSH terms": ".//MeshHeading/DescriptorName",
}


async def read(visit: Visit) -> Page | None:
    named = _PATH.fullmatch(visit.path)
    return await visit.render(write, await efetch(visit, "pubmed", named[1])) if named else None


def write(xml: bytes) -> HtmlDocument:
    record = parse_xml(xml).find("*/*/PMID/../..")
    if record is None:
        raise unreadable("PubMed has no record with this id")
    names = record.findall("*/Article/AuthorList/Author") or record.findall("*/AuthorList/Author")
    authors = ", ".join(map(_author, names))
    parts = [facts([escape(authors)]), facts(_source(record))]
    for notice in record.iterfind(".//CommentsCorrections"):
        if label := _NOTICES.get(notice.get("RefType", "")):
            parts.append(f"<p><b>{label}:</b> {escape(text_at(notice, 'RefSource'))}</p>")
    abstract = "".join(map(_abstract_part, record.iterfind(".//Abstract/AbstractText")))
    parts.append(f"<h2>Abstract</h2>{abstract or '<p>PubMed has no abstract for this record.</p>'}")
    for name, path in _LISTS.items():
        if terms := "; ".join([text_at(term, ".") for term in record.iterfind(path)]):
            parts.append(f"<h2>{name}</h2><p>{escape(terms)}</p>")
    title = text_at(record, ".//ArticleTitle") or text_at(record, ".//BookTitle")
    day = [text_at(record, f".//ArticleDate/{part}") for part in ("Year", "Month", "Day")]
    published_at = "-".join(day) if all(day) else None
    return HtmlDocument(title, "".join(parts), authors, published_at)


def _author(author: Element) -> str:
    name = f"{text_at(author, 'ForeName')} {text_at(author, 'LastName')}".strip()
    return name or text_at(author, "CollectiveName")


def _source(record: Element) -> list[str]:
    volume, issue = (text_at(record, f".//JournalIssue/{part}") for part in ("Volume", "Issue"))
    place = [f"{volume}({issue})" if issue else volume, text_at(record, ".//MedlinePgn")]
    # The references, further down, have such lists too.
    doi, pmc = (
        text_at(record, f"*/ArticleIdList/ArticleId[@IdType='{kind}']") for kind in ("doi", "pmc")
    )
    return [
        escape(text_at(record, ".//Journal/Title") or text_at(record, ".//BookTitle")),
        escape(" ".join([text_at(part, ".") for part in record.iterfind(".//PubDate/*")])),
        escape(":".join(filter(None, place))),
        escape(f"PMID {text_at(record, '*/PMID')}"),
        doi and link(f"doi:{doi}", f"https://doi.org/{doi}"),
        pmc and link(f"Full text: {pmc}", f"https://pmc.ncbi.nlm.nih.gov/articles/{pmc}/"),
    ]


def _abstract_part(part: Element) -> str:
    label = part.get("Label", "UNLABELLED")
    heading = "" if label == "UNLABELLED" else f"<h3>{escape(label)}</h3>"
    return f"{heading}<p>{as_html(part)}</p>"
