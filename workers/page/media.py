"""The table of document formats. The content decides a response's format, then `Content-Type`.

Workers import this to decide what is worth downloading, so it imports no parser.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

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


@dataclass(frozen=True)
class DocumentFormat:
    reader: str  # "module:function", from a Resource to a Page; imported on first use
    # A binary format's test may be given only the first 4 kB, while the rest is still downloading.
    matches: Callable[[Resource], bool]
    media_types: tuple[str, ...]  # prefixes of the types that a browser should hand over
    binary_name: str | None = None  # as listed in a refusal; None for a format that is text


def _is_pdf(resource: Resource) -> bool:
    start = resource.body[:1024]
    if resource.media_type == "application/pdf":
        return b"%PDF-" in start
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def _is_image(resource: Resource) -> bool:
    return _IMAGE_START.match(resource.body) is not None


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
    sniffed = next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), None)
    controls = 0 if start.startswith(_UTF16_MARKS) else len(_BINARY.findall(start))
    claims_text = claimed.startswith("text/") or claimed.endswith(("json", "xml"))
    # A .ts source file is often served as video/mp2t, so only an image is refused by type alone.
    is_binary = controls > (2 + len(start) // 20 if claims_text else 0)
    if sniffed or is_binary or (claimed.startswith("image/") and not claims_text):
        is_vague = claims_text or claimed in _UNLABELLED
        name = (sniffed or "binary data") if is_vague else claimed
        readable = ", ".join(row.binary_name for row in FORMATS if row.binary_name)
        raise nothing_to_read(
            f"cannot read {name}: only web pages, {readable} and text can be read"
        )
    return None


def is_readable_type(content_type: str) -> bool:
    """Whether some format claims this `Content-Type`, for when the body is not there to test."""
    return any(content_type.strip().lower().startswith(row.media_types) for row in FORMATS)
