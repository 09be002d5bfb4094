"""Makes a page's links absolute."""

import re
from collections.abc import Iterable
from urllib.parse import quote, urldefrag, urljoin

from workers.page.blocks import visible

_ABSOLUTE = ("https://", "http://")
_MAX_URL_CHARS = 2_048  # One address may be written out for every block inside its link.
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
        elif not url.startswith(_ABSOLUTE):
            try:
                url = urljoin(self._base, url)
            except ValueError:
                return ""
            if not url.startswith((*_ABSOLUTE, "mailto:")):
                return ""
        return "" if len(url) > _MAX_URL_CHARS else _UNSAFE.sub(lambda bad: quote(bad[0]), url)

    def listed(self, references: Iterable[str]) -> list[str]:
        """The distinct web pages referred to, in order, leaving out jumps within this one."""
        distinct = dict.fromkeys(ref for ref in references if ref and not ref.startswith("#"))
        urls = dict.fromkeys(map(self.absolute, distinct))
        return [url for url in urls if url.startswith(_ABSOLUTE)]
