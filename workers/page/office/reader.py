"""Reads Word, Excel, PowerPoint, OpenDocument, RTF and EPUB files."""

import struct
import zlib
from io import BytesIO
from zipfile import BadZipFile, is_zipfile

import anydoc
from msgspec.structs import replace

from protocol.results import Page
from workers.page.blocks import one_line
from workers.page.documents import converted, heading
from workers.page.limits import nothing_to_read, unreadable
from workers.page.media import Resource, unsupported
from workers.page.office import comments, margins, sheets, slides, workbooks
from workers.page.office.anchors import without_anchor_tags
from workers.page.office.package import Package

_KINDS = {
    **dict.fromkeys(("doc", "docx", "odt", "rtf"), "document"),
    **dict.fromkeys(("xlsx", "ods"), "spreadsheet"),  # anydoc calls every Excel format `xlsx`.
    **dict.fromkeys(("ppt", "pptx", "odp"), "presentation"),
    "epub": "ebook",
}
# What the converter, zipfile and olefile raise for a damaged file.
_DAMAGE = (
    anydoc.ConvertError,
    BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    ValueError,
    NotImplementedError,
)
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


def from_office(resource: Resource) -> Page:
    body = resource.body
    file_format = anydoc.format_from_bytes(body)
    if file_format is None or file_format not in _KINDS:
        if _ENCRYPTED_STREAM in body:
            raise nothing_to_read("the document needs a password")
        if body.startswith(b"PK") and not is_zipfile(BytesIO(body)):
            name = resource.media_type or "the document"
            raise nothing_to_read(f"cannot read {name}: it is damaged or incomplete")
        raise unsupported(resource)
    try:
        return _read(resource, file_format)
    except anydoc.EncryptedError as error:
        raise nothing_to_read("the document needs a password") from error
    except anydoc.ResourceLimitError as error:
        raise nothing_to_read(f"the unpacked document exceeds a limit ({error.limit})") from error
    except anydoc.UnsupportedError as error:
        raise unreadable(f"this kind of {file_format.upper()} file cannot be read") from error
    except _DAMAGE as error:
        raise unreadable("the document is damaged") from error


def _read(resource: Resource, file_format: anydoc.Format) -> Page:
    body, kind = resource.body, _KINDS[file_format]
    package = Package(body) if body.startswith(b"PK") else None
    warnings: list[str] = []
    if package and kind != "presentation":
        commented = comments.with_inline_comments(body, package)
        if commented is not body:
            body, package = commented, Package(commented)
    if package and (index := package.read("ppt/presentation.xml")) and b"sldId " not in index:
        raise unreadable("the presentation has no slides")
    if kind == "presentation":
        warnings += comments.slide_comment_warnings(package) if package else ()
        markdown = _markdown(slides.marked(body, package), file_format)
        texts = slides.split_marked(markdown)
        if texts:
            markdown = slides.numbered(texts) if any(texts) else ""
    elif kind == "spreadsheet":
        book = (
            workbooks.from_package(body, package) if package else workbooks.from_compound_file(body)
        )
        markdown = sheets.tidied(book.dates.written(_markdown(book.body, file_format)))
        # anydoc names the sheets only if there are several.
        if markdown.strip() and book.first_sheet and not markdown.startswith("## "):
            markdown = f"{heading(book.first_sheet)}\n\n{markdown}"
        if package and (listed := comments.cell_comments(package)):
            markdown = f"{markdown.rstrip()}\n\n{listed}"
        warnings += book.warnings
    else:
        markdown = _markdown(body, file_format)
        if package and (extra := margins.headers_and_footers(package)):
            markdown = "\n\n".join([markdown.rstrip(), *extra])
    page = converted(markdown, resource, kind, package.metadata("title") if package else "")
    if kind == "presentation" and page.markdown:
        page.anchors = slides.anchors(page.markdown)
    elif kind != "spreadsheet" and page.markdown:
        page.markdown, anchors = without_anchor_tags(page.markdown)
        page.anchors = anchors or None
    page.warnings = warnings
    return replace(page, byline=one_line(package.metadata("creator"))[:500] if package else "")


def _markdown(body: bytes, file_format: anydoc.Format) -> str:
    return anydoc.to_markdown_bytes(body, file_format, ocr="reject")  # "hosted" would upload it.
