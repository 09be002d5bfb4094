"""Reads a PDF: each page into lines, then all the lines into headings, paragraphs and tables."""

import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from msgspec.structs import replace

from protocol.results import Page
from protocol.url_fragments import fragment_of, pdf_search
from workers.page.limits import MAX_PDF_CHARS, MAX_PDF_SECONDS, unreadable
from workers.page.media import Resource
from workers.page.pdf.annotations import attach_links, with_values
from workers.page.pdf.assembly import read_words
from workers.page.pdf.bitmap_fonts import restored
from workers.page.pdf.bombs import refuse_bomb
from workers.page.pdf.headings import (
    Bookmark,
    continued_headings,
    mark_by_type,
    read_bookmarks,
    read_string,
    with_bookmarks,
)
from workers.page.pdf.hyphens import Hyphens
from workers.page.pdf.lines import Line, body_size, lines_of
from workers.page.pdf.listings import with_listings
from workers.page.pdf.margins import drop_running_lines
from workers.page.pdf.paragraphs import Layout
from workers.page.pdf.ranges import pages_to_read
from workers.page.pdf.search import best_pages, searchable
from workers.page.pdf.tables import find_tables
from workers.page.pdf.tables.rules import read_paths
from workers.page.pdf.underscores import with_underscores
from workers.page.pdf.writing import Writer


@dataclass
class _Contents:
    """All that is taken from PDFium. Pages are numbered from 1."""

    metadata: dict[str, str]
    page_count: int
    bookmarks: list[Bookmark]
    pages: dict[int, list[Line]] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    links: list[tuple[str, str]] = field(default_factory=list)
    search_note: str | None = None  # if a search chose the pages


def from_pdf(resource: Resource) -> Page:
    deadline = time.monotonic() + MAX_PDF_SECONDS
    refuse_bomb(resource.body)
    try:
        with closing(pdfium.PdfDocument(resource.body)) as document:
            contents = _read(document, resource, deadline)
    except pdfium.PdfiumError as error:
        problem = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise unreadable(f"the PDF {problem}") from error
    pages, count = contents.pages, contents.page_count
    is_part = len(pages) < count
    blank = sum(not lines for lines in pages.values())
    if blank == len(pages):
        where = f" on pages {min(pages)} to {max(pages)}" if is_part else ""
        raise unreadable(f"the PDF has no text{where}: it is probably scanned, and needs OCR")
    warnings = []
    if is_part:
        warnings.append(contents.search_note or _how_to_read_on(min(pages), max(pages), count))
    if blank and not contents.search_note:
        among = f"{len(pages)} pages read" if is_part else f"PDF's {count} pages"
        warnings.append(f"{blank} of the {among} have no text: blank or scanned")
    return replace(
        _written(contents).page(resource, contents.links),
        title=contents.metadata["Title"],
        byline=contents.metadata["Author"],
        is_part=is_part,
        warnings=warnings,
    )


def _how_to_read_on(first: int, last: int, count: int) -> str:
    start = last + 1 if last < count else 1
    return (
        f"only pages {first} to {last} of the PDF's {count} were read; for others, end the URL "
        f"with #page={start}, #page={start}-{min(start + 49, count)} or # and a bookmark's title"
    )


def _read(document: pdfium.PdfDocument, resource: Resource, deadline: float) -> _Contents:
    document.init_forms()
    keys = ("Title", "Author", "Producer")
    metadata = {key: read_string(document.get_metadata_value, key) for key in keys}
    contents, chars = _Contents(metadata, len(document), list(read_bookmarks(document))), 0
    fragment = fragment_of(resource.url)
    if query := pdf_search(fragment):
        numbers, contents.search_note = _search(document, query, contents.bookmarks)
        deadline = time.monotonic() + MAX_PDF_SECONDS / 2
    else:
        numbers = pages_to_read(fragment, len(document), contents.bookmarks)
    links = {}
    for number in numbers:
        with closing(document[number - 1]) as page, closing(page.get_textpage()) as layer:
            if (chars := chars + layer.count_chars()) > MAX_PDF_CHARS:
                raise unreadable(
                    f"the PDF's text is over the limit of {MAX_PDF_CHARS:,} characters"
                )
            paths = read_paths(page)
            words = with_listings(with_underscores(read_words(page, layer), paths))
            links[number] = attach_links(page, words)
            words = with_values(page, words)
            contents.pages[number] = lines_of(words, page.get_bbox(), find_tables(words, paths))
        contents.labels[number] = read_string(document.get_page_label, number - 1)[:20]
        if time.monotonic() > deadline:
            break
    contents.pages = dict(sorted(contents.pages.items()))
    contents.links = [link for number in contents.pages for link in links[number]]
    return contents


def _search(
    document: pdfium.PdfDocument, query: str, bookmarks: list[Bookmark]
) -> tuple[list[int], str]:
    """The pages to read, best first, and what to tell the caller about them."""
    deadline, count = time.monotonic() + MAX_PDF_SECONDS, len(document)
    texts, size = {}, 0
    for number in range(1, count + 1):
        with closing(document[number - 1]) as page, closing(page.get_textpage()) as layer:
            texts[number] = searchable(restored(layer, layer.get_text_range()))
        if (size := size + len(texts[number])) > 5 * MAX_PDF_CHARS or time.monotonic() > deadline:
            break
    best = [page for page in best_pages(query, texts, bookmarks) if page <= count]
    # What starts on a page often ends on the next.
    numbers = [*dict.fromkeys(n for page in best for n in (page, page + 1) if n <= count)]
    searched = "all" if len(texts) == count else f"only the first {len(texts)}"
    found = "only the best matches were read" if best else "none matches"
    return numbers or [1], (
        f"{searched} of the PDF's {count} pages were searched, and {found}; "
        "to read any page, end the URL with #page=N or #page=N-M"
    )


def _written(contents: _Contents) -> Writer:
    pages = contents.pages
    size = body_size(list(pages.values()))
    drop_running_lines(pages, size, contents.metadata["Title"])
    all_lines = list(pages.values())
    layout = Layout(all_lines, Hyphens(all_lines, contents.metadata["Producer"]))
    bookmarks: defaultdict[int, list[Bookmark]] = defaultdict(list)
    # A lone bookmark is the document's title or file name, and says nothing of its sections.
    for bookmark in contents.bookmarks if len(contents.bookmarks) > 1 else ():
        bookmarks[bookmark.page].append(bookmark)
    paragraphs = {
        number: layout.paragraphs(
            with_bookmarks(lines, bookmarks[number]) if number in bookmarks else lines
        )
        for number, lines in pages.items()
    }
    for number, headings in continued_headings(contents.bookmarks, pages).items():
        paragraphs[number][:0] = [[heading] for heading in headings]
    mark_by_type([each for page in paragraphs.values() for each in page], size)
    writer = Writer()
    for number, page in paragraphs.items():
        label, is_marked = contents.labels[number], contents.page_count > 1
        writer.add_page(number, label, layout.blocks(page), is_marked=is_marked)
    if not contents.search_note:
        writer.add_contents([each for each in contents.bookmarks if each.page not in pages])
    return writer
