"""A new document format is one module and one row."""

import subprocess
import sys

import pytest

from protocol.errors import Failure
from tests.workers.page.helpers import URL, failure, read
from workers.page import media
from workers.page.documents import verbatim
from workers.page.media import DocumentFormat, Resource, binary_format_of, is_readable_type

TOY = b"TOY\0\0\0hello"


def from_toy(resource):
    return verbatim(resource.body[6:].decode(), resource, None)


def test_one_row_opens_the_download_the_browser_and_the_pipeline_to_a_format(monkeypatch):
    start = Resource(TOY[:6], "application/x-toy", URL)
    with pytest.raises(Failure):
        binary_format_of(start)
    assert not is_readable_type("application/x-toy")

    row = DocumentFormat(
        f"{__name__}:from_toy", lambda r: r.body.startswith(b"TOY"), ("application/x-toy",), "toys"
    )
    monkeypatch.setattr(media, "FORMATS", (*media.FORMATS, row))

    assert binary_format_of(start) is row
    assert is_readable_type("Application/X-Toy; v=1")
    assert read(TOY, "application/octet-stream").markdown == "hello"
    assert ", toys and text" in failure(b"\x7fELF", "").message


def test_a_formats_library_is_loaded_only_when_it_is_needed():
    check = "import sys, workers.page.pipeline; assert not {'pypdfium2', 'anydoc'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)
