"""A page that was cut is kept for a while, even with the cache off, so that its parts line up."""

import asyncio
import time

from kernel import CacheEntry, Call, Kernel, RouteResult, TtlCache
from protocol.params import PageParams
from protocol.results import Page

_TTL_S = 600
_MAX_COPIES = 256
_MAX_MB = 128


class PageCopies:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._cache = TtlCache()
        self._timer: asyncio.TimerHandle | None = None

    def keep(self, copy: CacheEntry) -> None:
        self._cache.put((copy.call.caller, copy.call.params), copy, _MAX_COPIES, _MAX_MB)
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_TTL_S, self.sweep)

    def find(self, call: Call) -> RouteResult | None:
        """The page as this caller last saw it."""
        matching = [(key, copy) for key, copy in self._cache.items() if _continues(call, copy)]
        if not matching:
            return None
        key, _ = max(matching, key=lambda item: item[1].stored_at)
        copy = self._cache.get(key, _TTL_S, time.monotonic())
        if not copy or not copy.result.answer or not self._kernel.still_allows(copy):
            return None
        pinned = self._kernel.config.provider(call.pin) if call.pin else None
        is_pin_met = not call.pin or (pinned and pinned.name == copy.result.answer.provider)
        return copy.replay() if is_pin_met else None

    def sweep(self) -> None:
        """Drop the copies that are too old, or that the config now forbids."""
        if self._timer:
            self._timer.cancel()
        oldest = time.monotonic() - _TTL_S
        self._cache.keep_only(lambda c: c.stored_at > oldest and self._kernel.still_allows(c))
        waits = [copy.stored_at - oldest + 1 for _, copy in self._cache.items()]
        self._timer = None
        if waits:
            self._timer = asyncio.get_running_loop().call_later(min(waits), self.sweep)


def _continues(call: Call, copy: CacheEntry) -> bool:
    """The next part may be asked for by the final URL, and of the tool that really answered."""
    if call.caller != copy.call.caller:
        return False
    wanted, asked, answer = call.params, copy.call.params, copy.result.answer
    assert isinstance(wanted, PageParams) and isinstance(asked, PageParams)
    assert answer and isinstance(answer.result, Page)
    return (
        wanted.url in (asked.url, answer.result.url)
        and wanted.capability in (asked.capability, answer.capability)
        and (wanted.formats, wanted.scope) == (asked.formats, asked.scope)
    )
