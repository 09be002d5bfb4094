"""Reads a PDF's text with PDFium."""

import re
import zlib
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium

from workers.page.blocks import one_line, visible
from workers.page.limits import (
    MAX_PDF_CHARS,
    MAX_PDF_PAGES,
    MAX_PDF_STREAM_BYTES,
    MAX_PDF_UNPACKED_BYTES,
    unreadable,
)

_STREAM = re.compile(rb">>\s{0,100}stream\r?\n?")
_NEVER_UNPACKED = re.compile(rb"/Subtype\s*/Image|/Type\s*/EmbeddedFile")
_MAX_FILTERS = 8


@dataclass(frozen=True, slots=True)
class Pdf:
    title: str
    author: str
    pages: list[str]


def read_pdf(body: bytes) -> Pdf:
    _refuse_bomb(body)
    try:
        with closing(pdfium.PdfDocument(body)) as document:
            if len(document) > MAX_PDF_PAGES:
                raise unreadable(
                    f"the PDF has {len(document):,} pages, past the limit of {MAX_PDF_PAGES:,}"
                )
            title, author = (document.get_metadata_value(key) for key in ("Title", "Author"))
            pdf = Pdf(one_line(title), one_line(author), _pages(document))
    except pdfium.PdfiumError as error:
        problem = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise unreadable(f"the PDF {problem}") from error
    if not any(pdf.pages):
        raise unreadable("the PDF has no text: it is probably scanned, and needs OCR")
    return pdf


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
