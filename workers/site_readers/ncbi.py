"""What PubMed and PMC share: NCBI's E-utilities, and reading their XML."""

from xml.etree.ElementTree import Element

from workers.page.limits import MAX_TAGS, unreadable
from workers.site_readers.visit import Visit

_EFETCH = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/efetch.fcgi"
_GAP_S = 0.35  # Three requests a second are allowed without a key.


async def efetch(visit: Visit, database: str, number: str) -> bytes:
    url = f"{_EFETCH}?db={database}&id={number}&retmode=xml&tool=frugal"
    return (await visit.get(url, gap_s=_GAP_S)).content


def parse_xml(body: bytes) -> Element:
    """No DTD is loaded, and no entity expanded."""
    from lxml import etree

    if body.count(b"<") > MAX_TAGS:
        raise unreadable(f"the reply has more tags than the limit of {MAX_TAGS:,}")
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root: Element = etree.fromstring(body, parser)
    except etree.XMLSyntaxError:
        raise unreadable("the reply is not well-formed XML") from None
    return root


def text_at(parent: Element, path: str) -> str:
    found = parent.find(path)
    return "" if found is None else " ".join("".join(found.itertext()).split())
