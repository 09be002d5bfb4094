"""The ZIP file that holds an Office Open XML, OpenDocument or EPUB document."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from html import unescape
from io import BytesIO
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from workers.page.limits import nothing_to_read

MAX_MARKUP_BYTES = 100_000_000
_MARKUP = (".xml", ".rels", ".vml", ".opf", ".xhtml", ".html", ".htm", "mimetype")
_METADATA = ("docProps/core.xml", "meta.xml", ".opf")
_TAG = re.compile(rb"<[^<>]*+>")
_SPACING_TAG = re.compile(rb"<text:(?:s|tab|line-break)\b[^<>]*+>")
_WORD_TEXT = re.compile(rb"<w:t(?:\s[^<>]*+)?>([^<]++)|</w:p>|<w:(?:br|p?tab)\b")


class Element(NamedTuple):
    tag: bytes  # the start tag
    content: bytes
    start: int
    end: int


class Package:
    def __init__(self, body: bytes) -> None:
        self._zip = ZipFile(BytesIO(body))
        entries = self._zip.infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise nothing_to_read("the document needs a password")
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise BadZipFile("unsupported compression method")
        self._sizes = {e.filename: e.file_size for e in entries if e.filename.endswith(_MARKUP)}
        if sum(self._sizes.values()) > MAX_MARKUP_BYTES:
            raise nothing_to_read(
                f"the document unpacks to over the limit of {MAX_MARKUP_BYTES // 10**6} MB"
            )
        self.names = list(self._sizes)  # of the parts that are markup

    def read(self, name: str) -> bytes:
        """Empty if there is no such part. No more is unpacked than the stated size."""
        if name not in self._sizes:
            return b""
        with self._zip.open(name) as part:
            return part.read(self._sizes[name])

    def metadata(self, field: str) -> str:
        """A Dublin Core field, which all three families use."""
        name = next((name for name in self.names if name.endswith(_METADATA)), "")
        found = re.search(rf"<dc:{field}\b[^<>]*+(?<!/)>([^<]*)".encode(), self.read(name))
        return text_of(found[1]) if found else ""

    def related(self, name: str) -> dict[str, str]:
        """The parts that a part of an Office Open XML file refers to, by their ids."""
        folder, file = posixpath.split(name)
        return {
            attribute(each.tag, "Id"): posixpath.normpath(
                posixpath.join("/", folder, attribute(each.tag, "Target"))
            ).lstrip("/")
            for each in elements(self.read(f"{folder}/_rels/{file}.rels"), "Relationship")
        }

    def repacked(self, changed: Mapping[str, bytes]) -> bytes:
        """With some parts replaced, and without pictures and other media."""
        with ZipFile(packed := BytesIO(), "w") as copy:
            for name in self.names:
                copy.writestr(name, changed.get(name) or self.read(name))
        return packed.getvalue()


def text_of(xml: bytes) -> str:
    return unescape(xml.decode(errors="replace"))


def plain_text(xml: bytes) -> str:
    """On one line, without tags."""
    return " ".join(text_of(_TAG.sub(b"", _SPACING_TAG.sub(b" ", xml))).split())


def word_text(xml: bytes) -> str:
    """What Word shows of it: no field codes, deleted text or second copies of text boxes."""
    starts, ends = [0], []
    for copy in elements(xml, "Fallback"):
        ends.append(copy.start)
        starts.append(copy.end)
    shown = b"".join(xml[start:end] for start, end in zip(starts, [*ends, len(xml)], strict=True))
    return plain_text(b"".join(text or b" " for text in _WORD_TEXT.findall(shown)))


def elements(xml: bytes, name: str) -> Iterator[Element]:
    """The elements with this name, under any prefix. They must not hold one another."""
    if name.encode() not in xml:
        return
    start_tag, end = re.compile(rf"<((?:\w++:)?{name})(?=[\s/>])[^<>]*+>".encode()), 0
    while tag := start_tag.search(xml, end):
        stop = end = tag.end()
        if not tag[0].endswith(b"/>"):
            if (stop := xml.find(end_tag := b"</%b>" % tag[1], end)) < 0:
                return
            end = stop + len(end_tag)
        yield Element(tag[0], xml[tag.end() : stop], tag.start(), end)


def attribute(tag: bytes, name: str) -> str:
    """Its value, under any prefix. Empty if the tag has none."""
    found = re.search(rf"""[\s:]{name}=(?:"([^"]*+)"|'([^']*+)')""".encode(), tag)
    return text_of(found[1] or found[2] or b"") if found else ""
