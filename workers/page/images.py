"""Reads an image: upright, and in a format and at a size that models accept."""

import struct
from contextlib import suppress
from io import BytesIO

from PIL import ExifTags
from PIL import Image as Pillow

from protocol.results import Image, Page
from workers.page.formats import preformatted
from workers.page.limits import nothing_to_read
from workers.page.media import Resource

MAX_PIXELS = 50_000_000  # to decode; each takes four bytes
MAX_SIDE = 1568  # Models scale a longer side down themselves.
MAX_BYTES = 700_000  # In base64 this stays under 1 MB, which is some clients' limit on a result.

# Pillow knows many more, some through other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
_ACCEPTED_FORMATS = ("PNG", "JPEG", "WEBP")
_ACCEPTED_MODES = ("1", "L", "P", "RGB")
_TURNS = {  # by EXIF orientation
    2: Pillow.Transpose.FLIP_LEFT_RIGHT,
    3: Pillow.Transpose.ROTATE_180,
    4: Pillow.Transpose.FLIP_TOP_BOTTOM,
    5: Pillow.Transpose.TRANSPOSE,
    6: Pillow.Transpose.ROTATE_270,
    7: Pillow.Transpose.TRANSVERSE,
    8: Pillow.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# What Pillow's decoders raise for a damaged file.
_DAMAGE = (
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
)
_JPEG_QUALITIES = (85, 70, 50, 30, 10)

Pillow.MAX_IMAGE_PIXELS = None  # Our own limit is lower, and counts a JPEG as it is decoded.


def from_image(resource: Resource) -> Page:
    try:
        with Pillow.open(BytesIO(resource.body), formats=_FORMATS) as source:
            image, caption = _read(source, resource.body)
    except _DAMAGE:
        name = resource.media_type if resource.media_type.startswith("image/") else "the image"
        raise nothing_to_read(f"cannot read {name}: it is damaged or incomplete") from None
    formats = resource.formats
    return Page(
        resource.url,
        markdown=caption if "markdown" in formats else None,
        text=caption if "text" in formats else None,
        html=preformatted(caption, "") if "html" in formats else None,
        kind="image",
        image=image,
    )


def _read(source: Pillow.Image, body: bytes) -> tuple[Image, str]:
    name, (width, height) = "JPEG" if source.format == "MPO" else source.format, source.size
    source.draft(None, (MAX_SIDE, MAX_SIDE))  # A JPEG can be decoded at a fraction of its size.
    if source.width * source.height > MAX_PIXELS or width * height > 4 * MAX_PIXELS:
        raise nothing_to_read(
            f"the image is {width:,} x {height:,} pixels, over the limit of {MAX_PIXELS:,} in all"
        )
    is_animated = source.format != "MPO" and getattr(source, "is_animated", False)
    source.load()
    orientation = 1
    with suppress(*_DAMAGE):  # Damaged metadata does not spoil the picture.
        orientation = source.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation in _SIDEWAYS:
        width, height = height, width
    is_plain = source.mode in _ACCEPTED_MODES and not source.has_transparency_data
    fits = max(width, height) <= MAX_SIDE and len(body) <= MAX_BYTES
    caption = f"{name} image, {width} x {height} pixels"
    if name in _ACCEPTED_FORMATS and is_plain and fits and orientation == 1 and not is_animated:
        return Image(body, f"image/{name}".lower(), width, height), caption
    picture = _scaled(source)
    if orientation in _TURNS:  # Pillow's `exif_transpose` fails on any bad tag, as it rewrites all.
        picture = picture.transpose(_TURNS[orientation])
    image = _encoded(_opaque(picture), is_photo=name == "JPEG")
    if max(width, height) > MAX_SIDE:
        caption += f", scaled to {image.width} x {image.height}"
    return image, f"{caption}; only its first frame is shown" if is_animated else caption


def _scaled(picture: Pillow.Image) -> Pillow.Image:
    if picture.mode.startswith("I;16"):  # A plain conversion would clip all but the darkest.
        picture = picture.convert("I").point(lambda value: value / 256)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    if picture.mode != mode:
        picture = picture.convert(mode)
    picture.thumbnail((MAX_SIDE, MAX_SIDE), Pillow.Resampling.LANCZOS)
    return picture


def _opaque(picture: Pillow.Image) -> Pillow.Image:
    """A model may be shown transparency as black, which hides a diagram's black lines."""
    if picture.mode != "RGBA":
        return picture
    for colour in ("white", "black"):  # Black is for a white logo.
        flat = Pillow.new("RGB", picture.size, colour)
        flat.paste(picture, mask=picture)
        if flat.convert("L").point(lambda value: value < 230).getbbox():
            break
    return flat


def _encoded(picture: Pillow.Image, *, is_photo: bool) -> Image:
    """PNG keeps small text sharp, so it is used where it fits."""
    choices = [("jpeg", {"quality": quality}) for quality in _JPEG_QUALITIES]
    if not is_photo:
        choices.insert(0, ("png", {"compress_level": 3}))
    picture.info.clear()  # A colour profile or a comment may be larger than the picture.
    for name, options in choices:
        picture.save(data := BytesIO(), name, **options)
        if data.tell() <= MAX_BYTES:
            break
    return Image(data.getvalue(), f"image/{name}", *picture.size)
