"""The ZIP file that holds an Office Open XML, OpenDocument or EPUB document."""

import re
from collections.abc import Mapping
from html import unescape
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from workers.page.limits import nothing_to_read

MAX_MARKUP_BYTES = 100_000_000
_MARKUP = (".xml", ".rels", ".vml", ".opf", ".xhtml", ".html", ".htm", "mimetype")
_METADATA = ("docProps/core.xml", "meta.xml", ".opf")


class Package:
    def __init__(self, body: bytes) -> None:
        self._zip = ZipFile(BytesIO(body))
        entries = self._zip.infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise nothing_to_read("the document needs a password")
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise BadZipFile("no document is compressed this way")
        self._sizes = {e.filename: e.file_size for e in entries if e.filename.endswith(_MARKUP)}
        if sum(self._sizes.values()) > MAX_MARKUP_BYTES:
            raise nothing_to_read(
                f"the document unpacks past the limit of {MAX_MARKUP_BYTES // 10**6} MB"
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

    def repacked(self, changed: Mapping[str, bytes]) -> bytes:
        """With some parts replaced, and without pictures and other media."""
        with ZipFile(packed := BytesIO(), "w") as copy:
            for name in self.names:
                copy.writestr(name, changed.get(name) or self.read(name))
        return packed.getvalue()


def text_of(xml: bytes) -> str:
    return unescape(xml.decode(errors="replace"))
