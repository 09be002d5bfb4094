"""Frames. Their content is another document, so the page gets a link and a warning."""

import re

from workers.page.blocks import Block, BlockKind, one_line
from workers.page.dom import Attributes
from workers.page.links import Links

_MIN_PIXELS = 50
_MAX_LISTED = 3
_NOT_CONTENT = re.compile(
    r"googletagmanager\.|doubleclick\.|googlesyndication\.|amazon-adsystem\.|captcha|/ads?/"
    r"|facebook\.com/(?:v[\d.]+/)?plugins/(?:like|share|page|follow)|twitter\.com/widgets"
    r"|challenges\.cloudflare\.|ghbtns\."
)
_DOCUMENT_TYPE = re.compile(r"pdf|html")
_STYLED_SIZE = re.compile(r"(?<![\w-])(?:width|height)\s*:\s*(\d{1,4})(?:px)?\s*(?:;|$)")


def is_sizeable(attributes: Attributes) -> bool:
    """Trackers and buttons are frames too, but tiny ones."""
    sizes = [(attributes.get(name) or "").removesuffix("px") for name in ("width", "height")]
    sizes += _STYLED_SIZE.findall(attributes.get("style") or "")
    return not any(size.isdecimal() and int(size[:9]) < _MIN_PIXELS for size in sizes)


def frame_link(tag: str, attributes: Attributes) -> tuple[str, str] | None:
    """The text and the address of a link to the frame, unless it is an advert or the like."""
    address = (attributes.get("data-src") or attributes.get("src") or "").strip()
    if tag != "iframe":
        address = address or attributes.get("data") or ""
        if not _DOCUMENT_TYPE.search(attributes.get("type") or address[-5:]):
            return None
    if not address or address.startswith(("about:", "javascript:", "data:", "blob:", "#")):
        return None
    if _NOT_CONTENT.search(address):
        return None
    title = one_line(attributes.get("title") or "")[:100]
    return f"Frame: {title}" if title else "Frame", address


def frame_warnings(blocks: list[Block], links: Links) -> list[str]:
    frames = [block for block in blocks if block.kind is BlockKind.FRAME]
    urls = list(links.listed((frame.spans[0][2], frame.text) for frame in frames))
    if not urls:
        return []
    listed = ", ".join(urls[:_MAX_LISTED])
    if len(urls) > _MAX_LISTED:
        listed += f" and {len(urls) - _MAX_LISTED} more"
    return [f"the page embeds frames that were not read; extract their URLs to get them: {listed}"]
