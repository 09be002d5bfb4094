"""Chooses the pages to read. A PDF past the page limit is read in parts, by the URL's fragment."""

from urllib.parse import unquote

from protocol.url_fragments import pdf_pages
from workers.page.limits import MAX_PDF_PAGES, PDF_PART_PAGES, nothing_to_read
from workers.page.pdf.headings import Bookmark
from workers.page.pdf.lines import letters


def pages_to_read(fragment: str, count: int, bookmarks: list[Bookmark]) -> list[int]:
    """Numbered from 1: onward from the page asked for, then back from it.

    So a read that runs out of time has that page, and no gaps.
    """
    first, last = pdf_pages(fragment) or _under_bookmark(fragment, bookmarks, count) or (1, 1)
    pages = range(1, count + 1) if count <= MAX_PDF_PAGES else _part(first, last, count)
    return sorted(pages, key=lambda number: (number < first, abs(number - first)))


def _part(first: int, last: int, count: int) -> range:
    """Parts have fixed bounds, so that a page always has the same offsets."""
    if first > count:
        raise nothing_to_read(f"the PDF has no page {first:,}: its last is {count:,}")
    start = max(first - 1, 0) // PDF_PART_PAGES * PDF_PART_PAGES
    end = -(-max(last, 1) // PDF_PART_PAGES) * PDF_PART_PAGES
    return range(start + 1, min(end, start + MAX_PDF_PAGES, count) + 1)


def _under_bookmark(fragment: str, bookmarks: list[Bookmark], count: int) -> tuple[int, int] | None:
    name = unquote(fragment)
    named = [index for index, each in enumerate(bookmarks) if letters(each.title) == letters(name)]
    if not name or not named:
        return None
    index = min(named, key=lambda index: bookmarks[index].title != name)
    bookmark = bookmarks[index]
    ends = (each.page for each in bookmarks[index + 1 :] if each.level <= bookmark.level)
    return bookmark.page, max(next(ends, count), bookmark.page)
