"""The page headers and footers of a DOCX file, which anydoc leaves out."""

import re
from html import escape

from workers.page.documents import html_as_markdown
from workers.page.office.package import Package, word_text

_PART = re.compile(r"word/(header|footer)\d*\.xml")
_ONLY_A_PAGE_NUMBER = re.compile(r"(?:page|of|[\W\d])*+", re.I)


def headers_and_footers(package: Package) -> list[str]:
    """A paragraph for each different one. They may say "Draft", or hold a letter's sender."""
    texts = {
        f"Page {part[1]}: {text}": None
        for part in filter(None, map(_PART.fullmatch, sorted(package.names, reverse=True)))
        if not _ONLY_A_PAGE_NUMBER.fullmatch(text := word_text(package.read(part[0])))
    }
    return [html_as_markdown(f"<p>{escape(text)}</p>", "") for text in texts]
