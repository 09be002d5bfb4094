"""Works out what a response holds, from its bytes first and its label second."""

import re
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePosixPath

from workers.page.limits import unreadable

_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b": "application/gzip",
    b"\x7fELF": "application/x-executable",
    b"\x00asm": "application/wasm",
}
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(r"\s*+(?:<(?:\?xml|!--)[^>]*+>\s*+)*+<(?:!doctype\s+html|html)\b", re.I)
_TAG = re.compile(r"<(?:!|/?[a-z][a-z0-9-]*[\s/>])", re.I)
_UNLABELLED = ("", "application/octet-stream", "binary/octet-stream", "unknown/unknown")


class Media(Enum):
    HTML = "html"
    MARKDOWN = "markdown"
    TEXT = "text"


@dataclass(frozen=True, slots=True)
class Label:
    """What the server and the URL claim."""

    media_type: str
    suffix: str

    @classmethod
    def of(cls, content_type: str, url: str) -> "Label":
        path = re.split(r"[?#]", url.partition("://")[2].partition("/")[2])[0]
        media_type = re.split(r"[;,]", content_type)[0].strip().lower()
        return cls(media_type[:100], PurePosixPath(path).suffix.lower())


def is_pdf(body: bytes, label: Label) -> bool:
    start = body[:1024]
    if label.media_type == "application/pdf":
        return b"%PDF-" in start
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def refuse_binary(body: bytes, label: Label) -> None:
    sniffed = next((name for start, name in _SIGNATURES.items() if body.startswith(start)), "")
    start, claimed = body[:2048], label.media_type
    controls = 0 if body.startswith(_UTF16_MARKS) else len(_BINARY.findall(start))
    claims_text = claimed.startswith("text/") or claimed.endswith(("json", "xml"))
    # A .ts source file is often served as video/mp2t, so a label alone condemns only images.
    is_binary = controls > (2 + len(start) // 20 if claims_text else 0)
    if sniffed or is_binary or (claimed.startswith("image/") and not claims_text):
        is_vague = claims_text or claimed in _UNLABELLED
        name = (sniffed or "binary data") if is_vague else claimed
        raise unreadable(f"cannot read {name}: only web pages, PDFs and text can be read")


def media_of(text: str, label: Label) -> Media:
    start, claimed = text[:2048].lstrip(), label.media_type
    if claimed in ("text/html", "application/xhtml+xml"):
        # Many servers label everything as HTML.
        is_json = (
            start.startswith(('{"', "{\n", "{\r", '["', "[{", "[\n")) and text.rstrip()[-1] in "]}"
        )
        is_xml = start.startswith("<?xml") and "<html" not in start.lower()
        return Media.TEXT if is_json or is_xml or not _TAG.search(text) else Media.HTML
    if claimed.endswith("markdown") or label.suffix in (".md", ".markdown", ".mdx"):
        return Media.MARKDOWN
    may_be_page = claimed in _UNLABELLED and label.suffix in ("", ".html", ".htm", ".php")
    if may_be_page and _TAG.match(start):
        return Media.HTML
    # An .html file served as plain text is source code that someone wants to see.
    is_source = claimed == "text/plain" and label.suffix
    return Media.HTML if _HTML_START.match(start) and not is_source else Media.TEXT
