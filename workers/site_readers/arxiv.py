"""arXiv: a paper's HTML, which keeps its headings, tables and TeX, or else its PDF."""

import re
from urllib.parse import unquote

from protocol.results import Page
from protocol.url_fragments import fragment_of, pdf_pages
from workers.site_readers.visit import Visit

# An id is 2401.01234, or math.GT/0309136 if it is from before April 2007.
_PAPER = re.compile(
    r"/(pdf|html)/((?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Za-z-]+)?/\d{7})(?:v\d+)?)(?:\.pdf)?/?"
)
_SUBJECT_CLASS = re.compile(r"\.[A-Za-z-]+(?=/)")
_GAP_S = 0.5
_FEWEST_PARAGRAPHS = 3  # A paper that was sent in as a PDF inside TeX converts to one line.


async def read(visit: Visit) -> Page | None:
    named = _PAPER.fullmatch(unquote(visit.path))
    if not named:
        return None
    wants_pdf, paper = named[1] == "pdf", _SUBJECT_CLASS.sub("", named[2])
    if not pdf_pages(fragment_of(visit.url)):  # Only the PDF has pages.
        html = await visit.get(f"https://arxiv.org/html/{paper}", gap_s=_GAP_S, accept=(404,))
        if html.is_success and _is_whole(html.content):
            return await visit.read_file(html)
    if wants_pdf:  # That is the ordinary fetch, which has more time for a large file.
        return None
    page = await visit.read_file(await visit.get(f"https://arxiv.org/pdf/{paper}", gap_s=_GAP_S))
    page.warnings.append("this is the paper's PDF, in place of its HTML")
    return page


def _is_whole(html: bytes) -> bool:
    is_cut_short = b"Conversion to HTML had a Fatal error" in html
    return not is_cut_short and html.count(b'class="ltx_para') >= _FEWEST_PARAGRAPHS
