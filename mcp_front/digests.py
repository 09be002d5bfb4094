"""Hashes of the text before an offset, which show whether two versions of a page agree that far."""

import zlib
from bisect import bisect_right

from mcp_front.shaping.excerpts import TEXT_FORMATS
from protocol.results import Page


class PrefixDigests:
    """Each hash goes on from the nearest one known, so paging hashes a page only once."""

    def __init__(self, page: Page) -> None:
        self._texts = [getattr(page, name) or "" for name in TEXT_FORMATS]
        self._offsets, self._digests = [0], [0]

    def before(self, offset: int) -> int:
        """The offset counts through the formats in turn."""
        index = bisect_right(self._offsets, offset)
        known, digest = self._offsets[index - 1], self._digests[index - 1]
        if known == offset:
            return digest
        start = 0
        for text in self._texts:
            piece = text[max(known - start, 0) : max(offset - start, 0)]
            digest = zlib.crc32(piece.encode(errors="replace"), digest)
            start += len(text)
        self._offsets.insert(index, offset)
        self._digests.insert(index, digest)
        return digest
