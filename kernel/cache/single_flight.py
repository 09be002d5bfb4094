"""Identical calls in flight share one route, and one of them gets the bill."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from msgspec.structs import replace

from kernel.call import Call, CallBudget, RouteResult
from kernel.reasons import Reason


class SingleFlight:
    """A route that runs on its first caller's budget for as long as anyone waits for it."""

    def __init__(
        self, route: Coroutine[Any, Any, RouteResult], budget: CallBudget, payer: str
    ) -> None:
        self.task = asyncio.create_task(route)
        self.budget = budget
        self._payer = payer
        self._ceiling = budget.money_left
        self._waiting: list[CallBudget] = []
        self._billed = False

    @property
    def is_open(self) -> bool:
        return not self.task.done() and not self.task.cancelling()

    async def wait(self, call: Call, budget: CallBudget) -> RouteResult | None:
        """None if this caller's own time ran out, or if a route of its own may get it further."""
        self._waiting.append(budget)
        try:
            await asyncio.wait(
                [self.task], timeout=None if budget is self.budget else budget.time_left + 0.2
            )
        finally:
            self._waiting.remove(budget)
            if not self.task.done():
                self._leave()
        if not self.task.done():
            return None
        result = self.task.result()
        if call.payer != self._payer:  # One caller's budget neither stops nor concerns another.
            if _was_short_of_budget(result):
                return None
            result = replace(result, budget_warnings=())
        if budget is not self.budget and (
            self._could_get_further(result, budget) or not _suits(call, result)
        ):
            return None
        if budget is self.budget or self._inherits(budget, result):
            self._billed = True
            return result
        return replace(result, attempts=(), cache_age_s=0.0 if result.answer else None)

    def _leave(self) -> None:
        if not self._waiting:
            self.task.cancel()
        elif self.budget not in self._waiting:
            # From here on, spend no more than someone who still waits would.
            most = max(budget.money_left for budget in self._waiting)
            if most < self.budget.money_left + self.budget.spent:
                self.budget.ceiling = int(most)
                self._ceiling = min(self._ceiling, most)

    def _inherits(self, budget: CallBudget, result: RouteResult) -> bool:
        """If the first caller has left, the bill goes to the next one who can afford it."""
        if self._billed or self.budget in self._waiting or result.total_cost > budget.money_left:
            return False
        budget.spent += result.total_cost
        return True

    def _could_get_further(self, result: RouteResult, budget: CallBudget) -> bool:
        if result.answer and result.answer.outcome == "won":
            return False
        # The deadline and the loop guard that stopped it were the first caller's own.
        reason = result.problem.reason if result.problem else None
        was_stopped = reason in (Reason.DEADLINE, Reason.LOOP)
        out_of_money = any(skip.reason is Reason.CEILING for skip in result.skips)
        return was_stopped or (out_of_money and budget.money_left > self._ceiling)


def _was_short_of_budget(result: RouteResult) -> bool:
    if result.answer and result.answer.outcome == "won":
        return False
    return any(skip.reason in (Reason.BUDGET, Reason.LEDGER) for skip in result.skips)


def _suits(call: Call, result: RouteResult) -> bool:
    """Whether another caller's route did what this call would have: not all pay to render."""
    if answer := result.answer:
        return answer.capability == call.params.capability or call.any_browser or not answer.cost
    return not (call.any_browser and any(attempt.needs_js for attempt in result.attempts))
