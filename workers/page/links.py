"""Makes a page's links absolute."""

import re
from collections.abc import Iterable
from functools import cache
from urllib.parse import quote, urldefrag, urljoin

from selectolax.lexbor import LexborNode

from workers.page.blocks import one_line, visible

_ABSOLUTE = ("https://", "http://")
_MAX_URL_CHARS = 2_048  # One address may be written out for every block inside its link.
_MAX_TEXT_CHARS = 200
_ORIGIN = re.compile(r"https?://[^/?#]+")
_FROM_ROOT = re.compile(r"(?:/[^/.][^/]*+)++/?")
_UNSAFE = re.compile(r"""[\s<>"`\\|]""")


class Links:
    """Resolves references against one page's address."""

    def __init__(self, url: str, base: str = "") -> None:
        self._base, self._origin = url, ""
        self._base = urldefrag((base and self.absolute(base)) or url).url
        self._origin = origin[0] if (origin := _ORIGIN.match(self._base)) else ""

    def absolute(self, reference: str) -> str:
        """The address, or "" if it is malformed or runs code, as `javascript:` does."""
        url = visible(reference).strip().replace("\n", "").replace("\t", "")
        if _FROM_ROOT.fullmatch(url) and self._origin:
            url = self._origin + url  # Most links; `urljoin` takes ten times as long.
        elif url.startswith("#") and url != "#" and self._origin:
            url = self._base + url  # A manual's contents and index have thousands.
        elif not url.startswith(_ABSOLUTE):
            try:
                url = urljoin(self._base, url)
            except ValueError:
                return ""
            if not url.startswith((*_ABSOLUTE, "mailto:")):
                return ""
        return "" if len(url) > _MAX_URL_CHARS else _UNSAFE.sub(lambda bad: quote(bad[0]), url)

    def listed(self, links: Iterable[tuple[str, str]]) -> dict[str, str]:
        """From references and their texts, each other web page in order, with its first text."""
        texts: dict[str, str] = {}
        absolute = cache(self.absolute)
        for reference, text in links:
            url = absolute(reference) if reference[:1] not in ("", "#") else ""
            if url.startswith(_ABSOLUTE) and not texts.get(url):
                texts[url] = text
        return texts


def link_text(link: LexborNode) -> str:
    """Its words, or what its label or its picture says."""
    if not (text := link.text().strip()):
        picture = link.css_first("img[alt]")
        label = link.attrs.get("aria-label") or link.attrs.get("title")
        text = label or (picture and picture.attrs.get("alt")) or ""
    return one_line(text[: 10 * _MAX_TEXT_CHARS])[:_MAX_TEXT_CHARS]
