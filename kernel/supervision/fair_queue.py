"""Who gets a provider's next free slot, so that no one site can take them all."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


def may_take_slot(held: int, free: int, slots: int) -> bool:
    """The last quarter of the slots is for sites that hold few: a hung one never gives any back."""
    return free > slots // 4 or free > 2 * held


class FairQueue(Generic[T]):
    """A queue for each site. The site None is for calls that read none, and has no limit."""

    def __init__(self) -> None:
        self._waiting: dict[Hashable, OrderedDict[asyncio.Future[T], None]] = {}
        self._held: Counter[Hashable] = Counter()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def join(self, site: Hashable) -> asyncio.Future[T]:
        waiter: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(site, OrderedDict())[waiter] = None
        return waiter

    def leave(self, site: Hashable, waiter: asyncio.Future[T]) -> None:
        if waiter in self._waiting.get(site, ()):
            del self._waiting[site][waiter]
            if not self._waiting[site]:
                del self._waiting[site]

    def grant(self, slot: T, free: int, slots: int) -> bool:
        """Give the slot to the site that holds the fewest. Returns whether anyone took it."""
        while self._waiting and free > 0:
            site = min(self._waiting, key=self._held.__getitem__)
            if site is not None and not may_take_slot(self._held[site], free, slots):
                return False
            queue = self._waiting.pop(site)
            waiter, _ = queue.popitem(last=False)
            if queue:
                self._waiting[site] = queue  # At the back, so that equals take turns.
            if not waiter.cancelled():
                self._held[site] += 1
                waiter.set_result(slot)
                return True
        return False

    def release(self, site: Hashable) -> None:
        self._held[site] -= 1
        if not self._held[site]:
            del self._held[site]

    def fail_all(self, kind: type[Exception], reason: str) -> None:
        waiting, self._waiting = self._waiting, {}
        for queue in waiting.values():
            for waiter in queue:
                if not waiter.cancelled():
                    waiter.set_exception(kind(reason))
