"""The table of document formats. The content decides a response's format, then `Content-Type`.

Workers import this to decide what is worth downloading, so it imports no parser.
"""

import re
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from protocol.errors import Failure
from workers.page.limits import nothing_to_read

_SIGNATURES = {
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b": "application/gzip",
    b"\x7fELF": "application/x-executable",
    b"\x00asm": "application/wasm",
}
_IMAGE_START = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftypavi[fs]|BM....\0{4}|II\*\0|MM\0\*",
    re.S,
)
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(r"\s*+(?:<(?:\?xml|!--)[^>]*+>\s*+)*+<(?:!doctype\s+html|html)\b", re.I)
_TAG = re.compile(r"<(?:!|/?[a-z][a-z0-9-]*[\s/>])", re.I)
_JSON_STARTS = ('{"', "{\n", "{\r", '["', "[{", "[\n")
_UNLABELLED = ("", "application/octet-stream", "binary/octet-stream", "unknown/unknown")
_GZIP = b"\x1f\x8b"
_OFFICE_STARTS = (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"{\\rtf")
# A ZIP file lists its entries at its end, so the name of the first one has to tell.
_OFFICE_ENTRY = re.compile(
    rb"\[Content_Types\]\.xml|(?:_rels|docProps|customXml|word|xl|ppt|OEBPS|Configurations2)/"
    rb"|mimetype|META-INF/(?:container|manifest)\.xml|(?:content|meta|settings|styles)\.xml"
)
_OFFICE_SUFFIXES = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub")
_OFFICE_TYPES = (
    "application/vnd.openxmlformats-officedocument.",
    "application/vnd.oasis.opendocument.",
    "application/msword",
    "application/vnd.ms-word",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/rtf",
    "application/epub+zip",
)
_READ_BINARY_TYPES = (
    "application/pdf",
    *(f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp", "tiff")),
)
# Installers and packages that come in the same containers as Office files.
_PACKAGE_SUFFIXES = (".msi", ".msp", ".msix", ".appx", ".nupkg", ".vsix", ".3mf")
_FEED_START = re.compile(
    r"\s*+(?:(?:<\?[^>]*+>|<!--.*?-->|<!DOCTYPE (?:rss|feed|rdf)[^>\[]*+(?:\[.*?\]\s*)?>)\s*+)*+"
    r"<(?:rss|(?:\w+:)?feed|rdf:RDF)\b",
    re.S,
)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")
HTML_TYPES = ("text/html", "application/xhtml+xml")


@dataclass
class Resource:
    """A response, and how the caller wants it read."""

    body: bytes
    content_type: str
    url: str  # the final one
    formats: Collection[str] = ()
    status: int = 200
    rendered: bool = False  # a browser has already run it
    scope: str = "main"

    @cached_property
    def media_type(self) -> str:
        return re.split(r"[;,]", self.content_type)[0].strip().lower()[:100]

    @cached_property
    def suffix(self) -> str:
        path = re.split(r"[?#]", self.url.partition("://")[2].partition("/")[2])[0]
        return PurePosixPath(path).suffix.lower()

    @cached_property
    def text(self) -> str:
        from w3lib.encoding import html_to_unicode

        return html_to_unicode(self.content_type, self.body)[1]

    def unpacked(self, body: bytes) -> "Resource":
        """What this gzip file holds. It goes by the name without `.gz`."""
        inner = replace(self, body=body, content_type="")
        inner.suffix = replace(self, url=re.sub(r"(?i)\.gz(?=$|[?#])", "", self.url)).suffix
        return inner


@dataclass(frozen=True)
class DocumentFormat:
    reader: str  # "module:function", from a Resource to a Page; imported on first use
    # A binary format's test may be given only the first 4 kB, while the rest is still downloading.
    matches: Callable[[Resource], bool]
    media_types: tuple[str, ...]  # prefixes of the types that a browser should hand over
    binary_name: str | None = None  # as listed in a refusal; None for a format that is text
    is_packed: bool = False  # Past a limit, it ends the call, as an archive does.


def _is_pdf(resource: Resource) -> bool:
    start = resource.body[:1024]
    if resource.media_type == "application/pdf":
        return b"%PDF-" in start
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def _is_image(resource: Resource) -> bool:
    return _IMAGE_START.match(resource.body) is not None


def _is_office(resource: Resource) -> bool:
    body = resource.body
    if body.startswith(b"PK\x03\x04"):
        is_named = resource.suffix in _OFFICE_SUFFIXES
        is_labelled = resource.media_type.startswith(_OFFICE_TYPES)
        may_be = is_named or is_labelled or bool(_OFFICE_ENTRY.match(body, 30))
    else:
        may_be = body.startswith(_OFFICE_STARTS)
    return may_be and resource.suffix not in _PACKAGE_SUFFIXES


def _is_gzipped_document(resource: Resource) -> bool:
    if not resource.body.startswith(_GZIP):
        return False
    try:
        start = zlib.decompressobj(wbits=31).decompress(resource.body[:4096], 4096)
        if not start or start.startswith(_GZIP):
            return False
        binary_format_of(resource.unpacked(start))
    except (zlib.error, Failure):
        return False
    return True


def _is_notebook(resource: Resource) -> bool:
    start = resource.text[:2048]
    if resource.status >= 400 or not start.lstrip().startswith("{"):
        return False
    marks = start + resource.text[-2048:]
    return resource.suffix == ".ipynb" or '"nbformat"' in marks or '"cell_type"' in start


def _is_feed(resource: Resource) -> bool:
    return resource.status < 400 and bool(_FEED_START.match(resource.text[:4096]))


def _is_markdown(resource: Resource) -> bool:
    named = resource.suffix in (".md", ".markdown", ".mdx")
    claimed = resource.media_type
    return claimed.endswith("markdown") or (named and claimed not in HTML_TYPES)


def _is_html(resource: Resource) -> bool:
    text, claimed, suffix = resource.text, resource.media_type, resource.suffix
    start = text[:2048].lstrip()
    if claimed in HTML_TYPES:  # Many servers label everything as HTML.
        is_json = start.startswith(_JSON_STARTS) and text.rstrip()[-1] in "]}"
        is_xml = start.startswith("<?xml") and "<html" not in start.lower()
        return not is_json and not is_xml and bool(_TAG.search(text))
    if claimed in _UNLABELLED and suffix in ("", ".html", ".htm", ".php") and _TAG.match(start):
        return True
    # An .html file served as plain text is source code that someone wants to see.
    is_source = claimed == "text/plain" and suffix
    return bool(_HTML_START.match(start)) and not is_source


# Binary formats are tried first, then the others. Within each group the first match wins.
FORMATS = (
    DocumentFormat("workers.page.pdf.reader:from_pdf", _is_pdf, ("application/pdf",), "PDFs"),
    # No media type: an image that a page sends the browser on to does not replace the page.
    DocumentFormat("workers.page.images:from_image", _is_image, (), "images"),
    DocumentFormat(
        "workers.page.office.reader:from_office",
        _is_office,
        _OFFICE_TYPES,
        "Office files, e-books",
        is_packed=True,
    ),
    # It claims no type: most gzip files are archives.
    DocumentFormat(
        "workers.page.gzipped:from_gzip", _is_gzipped_document, (), "gzipped text", is_packed=True
    ),
    DocumentFormat("workers.page.notebooks:from_notebook", _is_notebook, ("application/x-ipynb",)),
    DocumentFormat("workers.page.feeds:from_feed", _is_feed, _FEED_TYPES),
    DocumentFormat("workers.page.documents:from_markdown_file", _is_markdown, ("text/markdown",)),
    DocumentFormat("workers.page.documents:from_html", _is_html, HTML_TYPES),
    DocumentFormat(
        "workers.page.documents:from_text", lambda _: True, ("text/", "application/json")
    ),
)


def format_of(resource: Resource) -> DocumentFormat:
    """Raises a Failure for binary data that no format reads."""
    return binary_format_of(resource) or next(
        row for row in FORMATS if not row.binary_name and row.matches(resource)
    )


def binary_format_of(resource: Resource) -> DocumentFormat | None:
    """None for text; a Failure for other binary data. The start of the body is enough."""
    for row in FORMATS:
        if row.binary_name and row.matches(resource):
            return row
    start, claimed = resource.body[:2048], resource.media_type
    controls = 0 if start.startswith(_UTF16_MARKS) else len(_BINARY.findall(start))
    claims_text = _is_text_type(claimed)
    # A .ts source file is often served as video/mp2t, so only an image is refused by type alone.
    is_binary = controls > (2 + len(start) // 20 if claims_text else 0)
    if _sniffed(start) or is_binary or (claimed.startswith("image/") and not claims_text):
        raise unsupported(resource)
    return None


def screen_download(start: Resource, passed_limit: int | None) -> None:
    """Refuse a download by its start. Another reader may manage a large page, but no archive."""
    row = binary_format_of(start)
    if passed_limit and row and row.is_packed:
        raise nothing_to_read(f"the file is over the size limit of {passed_limit:,} bytes")


def unsupported(resource: Resource) -> Failure:
    """The refusal of binary data that no format reads."""
    claimed = resource.media_type
    if claimed.startswith(_READ_BINARY_TYPES):
        return nothing_to_read(f"cannot read {claimed}: it is damaged, or of another type")
    is_vague = _is_text_type(claimed) or claimed in _UNLABELLED
    name = (_sniffed(resource.body) or "binary data") if is_vague else claimed
    readable = ", ".join(row.binary_name for row in FORMATS if row.binary_name)
    return nothing_to_read(f"cannot read {name}: only web pages, {readable} and text can be read")


def _sniffed(body: bytes) -> str | None:
    return next((name for mark, name in _SIGNATURES.items() if body.startswith(mark)), None)


def _is_text_type(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("json", "xml"))


def is_readable_type(content_type: str) -> bool:
    """Whether some format claims this `Content-Type`, for when the body is not there to test."""
    return any(content_type.strip().lower().startswith(row.media_types) for row in FORMATS)
