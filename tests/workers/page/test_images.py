import random
import struct
import zlib
from io import BytesIO

import pytest
from PIL import Image

from protocol.errors import Failure
from workers.page.images import MAX_BYTES
from workers.page.pipeline import read_document


def saved(picture, name="PNG", **options):
    picture.save(data := BytesIO(), name, **options)
    return data.getvalue()


def read(body):
    page = read_document(body, "text/html", "https://example.org/a", ["markdown"])
    picture = Image.open(BytesIO(page.image.data))
    assert picture.size == (page.image.width, page.image.height)
    assert picture.get_format_mimetype() == page.image.media_type
    assert picture.format in ("PNG", "JPEG", "WEBP")
    return page, picture.convert("RGB")


@pytest.mark.parametrize("name", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF"])
def test_each_format_is_known_by_its_content(name):
    page, picture = read(saved(Image.new("RGB", (40, 30), "red"), name))

    assert page.markdown == f"{name} image, 40 x 30 pixels"
    assert picture.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=5)


def test_an_image_that_suits_a_model_is_unchanged():
    body = saved(Image.new("RGB", (40, 30), "red"), "JPEG")

    assert read(body)[0].image.data == body


def test_a_photo_is_turned_upright_and_scaled():
    photo, exif = Image.new("RGB", (4000, 2000), "white"), Image.Exif()
    photo.paste("black", (0, 0, 2000, 2000))
    exif[274] = 6  # Its left side is the top.

    page, picture = read(saved(photo, "JPEG", exif=exif))

    assert page.markdown == "JPEG image, 2000 x 4000 pixels, scaled to 784 x 1568"
    assert (picture.getpixel((700, 100)), picture.getpixel((9, 1500))) == ((0,) * 3, (255,) * 3)


def test_noise_is_brought_under_the_size_limit():
    noise = Image.frombytes("RGB", (1500, 1500), random.Random(1).randbytes(3 * 1500 * 1500))

    assert len(read(saved(noise, compress_level=0))[0].image.data) <= MAX_BYTES


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_lines_on_transparency_stay_visible(ink, paper):
    drawing = Image.new("RGBA", (20, 20))
    drawing.paste((ink, ink, ink, 255), (0, 0, 10, 10))

    _, picture = read(saved(drawing))

    assert (picture.getpixel((2, 2)), picture.getpixel((15, 15))) == ((ink,) * 3, (paper,) * 3)


def test_sixteen_bit_grey_keeps_its_shade():
    assert read(saved(Image.new("I;16", (9, 9), 0x8000)))[1].getpixel((0, 0)) == (128,) * 3


def test_an_animation_gives_its_first_frame():
    red, blue = (Image.new("RGB", (9, 9), colour) for colour in ("red", "blue"))

    page, picture = read(saved(red, "GIF", save_all=True, append_images=[blue]))

    assert "first frame" in page.markdown
    assert picture.getpixel((0, 0)) == (255, 0, 0)


def test_a_bomb_is_refused_by_its_header():
    body = saved(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack("!II", 60_000, 60_000) + body[24:29]

    with pytest.raises(Failure, match="60,000 x 60,000 pixels, over the limit"):
        read(body[:12] + header + struct.pack("!I", zlib.crc32(header)) + body[33:])


@pytest.mark.parametrize("name", ["PNG", "JPEG", "GIF", "WEBP"])
def test_half_an_image_is_refused(name):
    body = saved(Image.radial_gradient("L"), name)

    with pytest.raises(Failure, match="damaged or incomplete"):
        read(body[: len(body) // 2])
