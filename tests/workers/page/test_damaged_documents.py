"""Damage spoils no more of a document than it must, and a refusal says that it is damaged."""

import json
import math
import random
import zlib
from contextlib import suppress
from io import BytesIO

import pytest
from PIL import Image

from protocol.errors import ErrorKind, Failure
from tests.workers.page.helpers import URL, failure, pdf_of_streams, read
from tests.workers.page.test_office import saved
from workers.net.redirects import refresh_target

HUGE_ENTITY = f"&#{'9' * 5000};"  # Python refuses to make a number of it.


def notebook(*cells):
    return read(json.dumps({"cells": cells}), "", URL + "a.ipynb").markdown


def test_what_python_writes_into_a_notebook_is_no_damage():
    outputs = [{"data": {"application/json": [math.nan], "text/plain": "cut \ud83d"}}]

    assert "cut" in notebook({"cell_type": "code", "source": "plot()", "outputs": outputs})


@pytest.mark.parametrize("source", ["```\nopen", "~~~~sh\n~~~", "```", "```\nshut\n```", "- ```"])
def test_a_cell_with_an_open_fence_does_not_swallow_the_next(source):
    cells = [{"cell_type": "markdown", "source": text} for text in (source, "# Next")]

    assert "<h1>Next</h1>" in read(json.dumps({"cells": cells}), "").html


@pytest.mark.parametrize("level", [0, -(10**30)])
def test_a_heading_cell_is_a_heading_at_any_level(level):
    assert notebook({"cell_type": "heading", "level": level, "source": "Tides"}) == "# Tides"


@pytest.mark.parametrize("title", ["R&notes", "?a=1&copy=2", HUGE_ENTITY], ids=range(3))
@pytest.mark.parametrize("ampersand", ["&", "&amp;"])
def test_what_is_no_entity_stays_in_a_feed(title, ampersand):
    feed = f"<rss><item><title>{title.replace('&', ampersand)}</title></item></rss>"

    assert read(feed, "").text == title


def test_a_huge_entity_does_not_hide_a_refresh():
    stub = f'<meta http-equiv="refresh" content="0; url=/new" title="{HUGE_ENTITY}">'

    assert refresh_target(stub, URL) == "https://example.org/new"


def test_half_an_emoji_in_a_pdfs_title_or_label_is_left_out():
    cut = "\\376\\377\\000A\\330\\075"
    stream = zlib.compress(b"BT /F1 10 Tf 50 750 Td (High water) Tj ET")
    labels = f"/PageLabels << /Nums [0 << /P ({cut}) >>] >>"

    page = read(pdf_of_streams([stream], cut, catalog=labels), "")

    assert (page.title, page.markdown) == ("A", "High water")


def photo(file_format, orientation=6):
    exif = Image.Exif()
    exif.update({274: orientation, 282: 72.0, 305: "camera"})
    picture = Image.linear_gradient("L").resize((24, 16)).convert("RGB")
    picture.save(body := BytesIO(), file_format, exif=exif)
    return body.getvalue()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file_format", ["JPEG", "WEBP"])
def test_damaged_metadata_does_not_spoil_a_photo(file_format):
    whole, chance = photo(file_format), random.Random(file_format)
    start = whole.index(b"MM\0*")
    for _ in range(300):
        body = bytearray(whole)
        body[start + chance.randrange(60)] = chance.choice([0, 1, 2, 7, 255])
        assert read(bytes(body), "").image.width in (16, 24)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file_format", ["GIF", "TIFF"])
def test_a_damaged_animation_gives_a_picture_or_a_refusal(file_format):
    first, second = (Image.new("L", (4, 4), shade) for shade in (0, 255))
    first.save(file := BytesIO(), file_format, save_all=True, append_images=[second])
    for end in range(20, file.tell()):
        with suppress(Failure):
            assert read(file.getvalue()[:end], "").image


@pytest.mark.parametrize(
    ("body", "label"),
    [(saved("guide.docx")[:2000], ""), (bytes(99), "application/pdf"), (b"?", "image/png")],
    ids=["docx", "pdf", "png"],
)
def test_a_damaged_file_is_not_said_to_be_of_a_type_that_cannot_be_read(body, label):
    error = failure(body, label)

    assert error.kind is ErrorKind.FATAL
    assert "is damaged" in error.message
