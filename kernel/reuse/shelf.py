"""Recent answers, bounded in age, number and size; the least recently used goes first."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from kernel.call import Call, RouteResult
from protocol.results import Hits


class Kept(NamedTuple):
    call: Call
    routed: RouteResult
    at: float
    size: int


class Shelf:
    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Kept] = OrderedDict()
        self._size = 0

    def get(self, key: Hashable, ttl_s: float, now: float) -> Kept | None:
        kept = self._kept.get(key)
        if kept and now - kept.at < ttl_s:
            self._kept.move_to_end(key)
            return kept
        self._drop(key)
        return None

    def put(
        self,
        key: Hashable,
        call: Call,
        routed: RouteResult,
        now: float,
        max_entries: int,
        max_mb: int,
    ) -> None:
        self._drop(key)
        size = _size_of(routed)
        if size <= max_mb * 2**20:
            self._kept[key] = Kept(call, routed, now, size)
            self._size += size
        self.shrink(max_entries, max_mb)

    def shrink(self, max_entries: int, max_mb: int) -> None:
        while len(self._kept) > max_entries or self._size > max_mb * 2**20:
            self._drop(next(iter(self._kept)))

    def keep_only(self, wanted: Callable[[Kept], bool]) -> None:
        for key in [key for key, kept in self._kept.items() if not wanted(kept)]:
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        if kept := self._kept.pop(key, None):
            self._size -= kept.size


def _size_of(routed: RouteResult) -> int:
    result = routed.result
    assert result
    if isinstance(result, Hits):
        texts = [text for hit in result.hits for text in (hit.url, hit.title, hit.snippet)]
    else:
        texts = [result.title, result.markdown or "", result.text or "", result.html or ""]
        texts += result.links or []
    return sum(map(sys.getsizeof, texts))
