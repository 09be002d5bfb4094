"""Refuses a caller who keeps repeating one call, before anyone is paid for it."""

from collections import Counter, deque
from collections.abc import Hashable


class LoopGuard:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, int]] = deque()
        self._counts: Counter[int] = Counter()

    def admits(self, key: Hashable, limit: int, window_s: float, now: float) -> bool:
        """Refusals are not counted, so waiting for the window to pass always helps."""
        while self._recent and self._recent[0][0] <= now - window_s:
            _, expired = self._recent.popleft()
            self._counts[expired] -= 1
            if not self._counts[expired]:
                del self._counts[expired]
        if not limit:
            return True
        digest = hash(key)  # The queries themselves need not be kept.
        if self._counts[digest] >= limit:
            return False
        self._counts[digest] += 1
        self._recent.append((now, digest))
        return True
