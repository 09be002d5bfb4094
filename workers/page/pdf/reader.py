"""Reads a PDF's text with PDFium."""

import re
import zlib
from contextlib import closing
from html import escape
from itertools import accumulate

import pypdfium2 as pdfium
from msgspec.structs import replace

from protocol.results import Page
from workers.page.blocks import one_line, visible
from workers.page.documents import verbatim
from workers.page.limits import (
    MAX_PDF_CHARS,
    MAX_PDF_PAGES,
    MAX_PDF_STREAM_BYTES,
    MAX_PDF_UNPACKED_BYTES,
    unreadable,
)
from workers.page.media import Resource

_STREAM = re.compile(rb">>\s{0,100}stream\r?\n?")
_NEVER_UNPACKED = re.compile(rb"/Subtype\s*/Image|/Type\s*/EmbeddedFile")
_MAX_FILTERS = 8


def from_pdf(resource: Resource) -> Page:
    _refuse_bomb(resource.body)
    try:
        with closing(pdfium.PdfDocument(resource.body)) as document:
            if len(document) > MAX_PDF_PAGES:
                raise unreadable(
                    f"the PDF has {len(document):,} pages, past the limit of {MAX_PDF_PAGES:,}"
                )
            title, author = (document.get_metadata_value(key) for key in ("Title", "Author"))
            pages = _pages(document)
    except pdfium.PdfiumError as error:
        problem = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise unreadable(f"the PDF {problem}") from error
    texts = [text for text in pages if text]
    if not texts:
        raise unreadable("the PDF has no text: it is probably scanned, and needs OCR")
    warnings = []
    if blank := len(pages) - len(texts):
        warnings.append(f"{blank} of the PDF's {len(pages)} pages have no text: blank or scanned")
    html = "\n".join(f"<p>{escape(t)}</p>" for t in texts) if "html" in resource.formats else None
    page = verbatim("\n\n".join(texts), resource, html)
    page = replace(page, kind="pdf", sections=[], anchors=_page_anchors(pages))
    return replace(page, title=one_line(title), byline=one_line(author), warnings=warnings)


def _page_anchors(pages: list[str]) -> dict[str, int]:
    """A page with no text starts where the next one does."""
    starts = list(accumulate((len(text) + 2 if text else 0 for text in pages), initial=0))
    end = starts.pop() - 2
    return {f"page={number}": min(start, end) for number, start in enumerate(starts, 1)}


def _pages(document: pdfium.PdfDocument) -> list[str]:
    pages, chars = [], 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as layer:
            chars += layer.count_chars()
            if chars > MAX_PDF_CHARS:
                raise unreadable(
                    f"the PDF's text is past the limit of {MAX_PDF_CHARS:,} characters"
                )
            text = layer.get_text_range()
        # PDFium writes U+FFFE where a hyphen split a word over two lines.
        pages.append(visible(text.replace("\r\n", "\n").replace("\ufffe", "")).strip())
    return pages


def _refuse_bomb(body: bytes) -> None:
    """PDFium unpacks streams with no limit of ours, so try them first with one."""
    streams, view, total = list(_STREAM.finditer(body)), memoryview(body), 0
    for stream, following in zip(streams, [*streams[1:], None], strict=False):
        dictionary = body[max(0, stream.start() - 1000) : stream.start()].rpartition(b" obj")[2]
        if _NEVER_UNPACKED.search(dictionary):
            continue
        data: bytes | memoryview = view[stream.end() : following.start() if following else None]
        for _ in range(_MAX_FILTERS):
            try:
                data = zlib.decompressobj().decompress(data, MAX_PDF_STREAM_BYTES + 1)
            except zlib.error:
                break
            total += len(data)
            if len(data) > MAX_PDF_STREAM_BYTES or total > MAX_PDF_UNPACKED_BYTES:
                raise unreadable(
                    f"the PDF unpacks past the limit of {MAX_PDF_STREAM_BYTES // 10**6} MB a stream"
                    f" or {MAX_PDF_UNPACKED_BYTES // 10**6} MB in all"
                )
