"""Ways to call the pipeline, and small documents to call it with."""

import zlib

import pytest

from protocol.errors import Failure
from workers.page import dom
from workers.page.blocks import BlockKind
from workers.page.links import Links
from workers.page.markdown import to_markdown
from workers.page.pipeline import read_document
from workers.page.walk import read_blocks

URL = "https://example.org/docs/guide/"
FORMATS = ("markdown", "text", "html", "links")
PROSE = (
    "The harbour was dredged in the spring, and the first ferry crossed a month later. "
    "Traffic has doubled since, although the timetable is still the old one."
)


def read(body, content_type="text/html", url=URL, formats=FORMATS, **options):
    body = body.encode() if isinstance(body, str) else body
    return read_document(body, content_type, url, formats, **options)


def markdown(html):
    return read(f"<!doctype html><meta charset=utf-8><body>{html}").markdown


def visible_markdown(html, **options):
    """All that the walk reads, with no choice of the main content."""
    tree = dom.parse(html, rendered=options.get("rendered", False))
    blocks = read_blocks(tree.body, **options).blocks
    shown = [block for block in blocks if block.kind is not BlockKind.MENU]
    return "".join(to_markdown(shown, Links(URL)))


def failure(*arguments, **options) -> Failure:
    with pytest.raises(Failure) as raised:
        read(*arguments, **options)
    return raised.value


_FONTS = " ".join(
    f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >>"
    for key, name in [("Bold", "Helvetica-Bold"), ("Mono", "Courier")]
)


def pdf(*pages: str, title="") -> bytes:
    """A PDF with one page for each text."""
    lines = [" T* ".join(f"({line}) Tj" for line in page.splitlines()) for page in pages]
    streams = [f"BT /F1 10 Tf 12 TL 50 750 Td {shown} ET".encode() for shown in lines]
    return pdf_of_streams([zlib.compress(stream) for stream in streams], title)


def pdf_of_streams(
    streams: list[bytes], title="", filters="/FlateDecode", *, catalog="", page="", more=()
) -> bytes:
    """`catalog` and `page` are further entries. The objects in `more` come after the pages."""
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(streams)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>".encode(),
        f"<< /Type /Pages /Kids [{kids}] /Count {len(streams)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Title ({title}) >>".encode(),
    ]
    for stream in streams:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            f" /Resources << /Font << /F1 3 0 R {_FONTS} >> >> {page} >>".encode(),
            f"<< /Length {len(stream)} /Filter {filters} >>\nstream\n".encode()
            + stream
            + b"\nendstream",
        ]
    objects += [each.encode() for each in more]
    body, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 4 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    return bytes(body) + f"xref\n0 {size}\n{table}{trailer}".encode()
