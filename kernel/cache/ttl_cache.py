"""Recent answers, bounded in age, number and size; the least recently used goes first."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from kernel.call import Call, RouteResult
from kernel.config import Config


class CacheEntry(NamedTuple):
    call: Call
    result: RouteResult
    config: Config  # the one in force when the call began
    stored_at: float  # by time.monotonic

    def replay(self) -> RouteResult:
        """The answer without its attempts, so that it is not billed again."""
        age_s = time.monotonic() - self.stored_at
        return RouteResult(self.result.answer, warnings=self.result.warnings, cache_age_s=age_s)


class TtlCache:
    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[CacheEntry, int]] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable, ttl_s: float, now: float) -> CacheEntry | None:
        entry, _ = self._entries.get(key, (None, 0))
        if entry and now - entry.stored_at < ttl_s:
            self._entries.move_to_end(key)
            return entry
        self._drop(key)
        return None

    def put(self, key: Hashable, entry: CacheEntry, max_entries: int, max_mb: int) -> None:
        self._drop(key)
        assert entry.result.result
        size = entry.result.result.text_bytes()
        if size <= max_mb * 2**20:
            self._entries[key] = entry, size
            self._bytes += size
        self.shrink(max_entries, max_mb)

    def shrink(self, max_entries: int, max_mb: int) -> None:
        while len(self._entries) > max_entries or self._bytes > max_mb * 2**20:
            self._drop(next(iter(self._entries)))

    def items(self) -> list[tuple[Hashable, CacheEntry]]:
        return [(key, entry) for key, (entry, _) in self._entries.items()]

    def keep_only(self, wanted: Callable[[CacheEntry], bool]) -> None:
        for key in [key for key, entry in self.items() if not wanted(entry)]:
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        self._bytes -= self._entries.pop(key, (None, 0))[1]
