"""Refuses a caller who keeps repeating one call, before anyone is paid for it.

A paid call always counts. A free call counts only until the answer changes, and not if it failed.
"""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from kernel.call import CallBudget, RouteResult
from kernel.reasons import Problem, Reason


class _Repeat(NamedTuple):
    ended_at: float
    is_paid: bool
    answer: int | None  # a hash, or None for a failure


class History:
    """The repeats of one call that count towards the limit."""

    def __init__(self) -> None:
        self.repeats: list[_Repeat] = []
        self.running = 0
        self.one_ended = asyncio.Event()

    def add(self, now: float, *, is_paid: bool, answer: int | None) -> None:
        if answer is not None:
            self.repeats = [old for old in self.repeats if old.is_paid or old.answer == answer]
        if is_paid or answer is not None:
            self.repeats.append(_Repeat(now, is_paid, answer))

    def refusal(self, limit: int, window_s: float, now: float) -> Problem | None:
        """Refusals are not counted, so waiting for the window to pass always helps."""
        self.repeats = [old for old in self.repeats if old.ended_at > now - window_s]
        if len(self.repeats) < limit:
            return None
        paid = sum(old.is_paid for old in self.repeats)
        known = f"and {paid} of them cost money" if paid else "with the same answer each time"
        wait_s = math.ceil(self.repeats[-limit].ended_at + window_s - now)
        message = f"this same call was made {len(self.repeats)} times in {window_s:g} s, {known}"
        return Problem(Reason.LOOP, f"loop guard: {message}; it is allowed again in {wait_s} s")


class LoopGuard:
    def __init__(self) -> None:
        self._histories: OrderedDict[int, History] = OrderedDict()

    async def run(
        self,
        key: Hashable,
        limit: int,
        window_s: float,
        budget: CallBudget,
        route: Callable[[], Awaitable[RouteResult]],
    ) -> RouteResult | None:
        """None if the call's time ran out while it waited for its repeats to end."""
        while True:
            history = self._history(key, window_s)
            if problem := history.refusal(limit, window_s, time.monotonic()):
                return RouteResult(problem=problem)
            if len(history.repeats) + history.running < limit:
                break
            if budget.time_left <= 0:
                return None
            # Whether the calls in flight count is known only when they end.
            with suppress(TimeoutError):
                await asyncio.wait_for(history.one_ended.wait(), budget.time_left)
        history.running += 1
        result = None
        try:
            result = await route()
            return result
        finally:
            history.running -= 1
            cost = result.total_cost if result else budget.spent  # A cancelled call may be billed.
            answer = _digest(result.result) if result and result.result else None
            history.add(time.monotonic(), is_paid=cost > 0, answer=answer)
            history.one_ended.set()
            history.one_ended.clear()

    def _history(self, key: Hashable, window_s: float) -> History:
        expired_at = time.monotonic() - window_s
        for _ in range(min(2, len(self._histories))):  # Two may go for each one that comes.
            digest, oldest = self._histories.popitem(last=False)
            if oldest.running or (oldest.repeats and oldest.repeats[-1].ended_at > expired_at):
                self._histories[digest] = oldest
        # The queries themselves need not be kept.
        return self._histories.setdefault(hash(key), History())


def _digest(value: object) -> int:
    if isinstance(value, Struct):
        value = astuple(value)
    if isinstance(value, dict):
        return hash(tuple(value.items()))
    return hash(tuple(map(_digest, value)) if isinstance(value, list | tuple) else value)
