"""Identical calls in flight share one route, and one of them gets the bill."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from msgspec.structs import replace

from kernel.call import Call, CallBudget, Reason, RouteResult


class Flight:
    """A route that runs on its first caller's tab for as long as anyone waits for it."""

    def __init__(self, route: Coroutine[Any, Any, RouteResult], tab: CallBudget) -> None:
        self.task = asyncio.create_task(route)
        self.tab = tab
        self._ceiling = tab.money_left
        self._waiting: list[CallBudget] = []
        self._billed = False

    @property
    def is_open(self) -> bool:
        return not self.task.done() and not self.task.cancelling()

    async def wait(self, call: Call, tab: CallBudget) -> RouteResult | None:
        """None if this caller's own time ran out, or if a route of its own may get it further."""
        self._waiting.append(tab)
        try:
            await asyncio.wait(
                [self.task], timeout=None if tab is self.tab else tab.time_left + 0.2
            )
        finally:
            self._waiting.remove(tab)
            if not self.task.done():
                self._leave()
        if not self.task.done():
            return None
        routed = self.task.result()
        if tab is not self.tab and (self._was_held_back(routed, tab) or not _suits(call, routed)):
            return None
        if tab is self.tab or self._inherits(tab, routed):
            self._billed = True
            return routed
        return replace(routed, attempts=(), cache_age_s=0.0 if routed.answer else None)

    def _leave(self) -> None:
        if not self._waiting:
            self.task.cancel()
        elif self.tab not in self._waiting:
            # From here on, spend no more than someone who still waits would.
            most = max(tab.money_left for tab in self._waiting)
            if most < self.tab.money_left + self.tab.spent:
                self.tab.ceiling = int(most)
                self._ceiling = min(self._ceiling, most)

    def _inherits(self, tab: CallBudget, routed: RouteResult) -> bool:
        """The first caller has left, so the bill goes to the next one who can afford it."""
        if self._billed or self.tab in self._waiting or routed.total_cost > tab.money_left:
            return False
        tab.spent += routed.total_cost
        return True

    def _was_held_back(self, routed: RouteResult, tab: CallBudget) -> bool:
        if routed.answer and routed.answer.outcome == "won":
            return False
        out_of_time = routed.problem is not None and routed.problem.reason is Reason.DEADLINE
        out_of_money = any(skip.reason is Reason.CEILING for skip in routed.skips)
        return out_of_time or (out_of_money and tab.money_left > self._ceiling)


def _suits(call: Call, routed: RouteResult) -> bool:
    """Whether another caller's route did what this call would have: only execute falls forward."""
    if routed.answer:
        return routed.answer.capability == call.params.capability or call.falls_forward
    return not (call.falls_forward and routed.problem and routed.problem.reason is Reason.NEEDS_JS)
