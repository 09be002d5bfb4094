"""Makes a page's links absolute."""

import re
from collections.abc import Iterable
from urllib.parse import quote, urldefrag, urljoin

from workers.page.blocks import visible

_ABSOLUTE = ("https://", "http://")
_UNSAFE = re.compile(r"""[\s<>"`\\|]""")


class Links:
    """Resolves references against one page's address."""

    def __init__(self, url: str, base: str = "") -> None:
        self._base = url
        self._base = urldefrag((base and self.absolute(base)) or url).url

    def absolute(self, reference: str) -> str:
        """The address, or "" if it is malformed or runs code, as `javascript:` does."""
        url = visible(reference).strip().replace("\n", "").replace("\t", "")
        if not url.startswith(_ABSOLUTE):
            try:
                url = urljoin(self._base, url)
            except ValueError:
                return ""
            if not url.startswith((*_ABSOLUTE, "mailto:")):
                return ""
        return _UNSAFE.sub(lambda match: quote(match[0]), url)

    def listed(self, references: Iterable[str]) -> list[str]:
        """The distinct web pages referred to, in order, leaving out jumps within this one."""
        distinct = dict.fromkeys(ref for ref in references if ref and not ref.startswith("#"))
        urls = dict.fromkeys(map(self.absolute, distinct))
        return [url for url in urls if url.startswith(_ABSOLUTE)]
