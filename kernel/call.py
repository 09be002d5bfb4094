"""What is asked of the kernel, and what it answers."""

import time
from collections.abc import Callable, Hashable
from typing import Literal

from msgspec import Struct

from kernel.billing.money import Nanos
from kernel.reasons import Notice, Problem, Skip
from protocol.errors import Cause, Failure
from protocol.params import Params
from protocol.results import Result

Outcome = Literal["won", "weak", "empty", "error"]
_ENDINGS = {
    "won": "won",
    "weak": "found only hits that match the query poorly",
    "empty": "found nothing",
    "error": "failed",
}


class Call(Struct, frozen=True):
    params: Params
    caller: str | None = None  # a name, or `name#connection` where one name has several clients
    pin: str | None = None
    strategy: str | None = None  # overrides the configured strategy and order, and skips the cache
    any_browser: bool = False  # for a page that needs JavaScript; else only a free local one
    loop_key: Hashable = None  # what the loop guard compares; None is not counted
    reuse_if: Callable[[Result], bool] | None = None  # whether a cached answer will do

    @property
    def payer(self) -> str:
        """The caller as the ledger stores it, which is empty for one with no name."""
        return (self.caller or "").partition("#")[0]


class CallBudget:
    """The time and money that one tool call may use, however many requests it makes."""

    def __init__(self, seconds: float, ceiling: Nanos | None) -> None:
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.ceiling = ceiling
        self.spent: Nanos = 0  # with the price of every attempt in flight

    @property
    def money_left(self) -> float:
        return float("inf") if self.ceiling is None else max(0, self.ceiling - self.spent)

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self.deadline + self.seconds

    @property
    def time_left(self) -> float:
        """Ends just before the deadline: an attempt started later could not finish."""
        return self.deadline - min(0.15, self.seconds / 5) - time.monotonic()


class Attempt(Struct, frozen=True):
    provider: str
    capability: str
    outcome: Outcome
    latency_ms: int
    cost: Nanos = 0
    cost_uncertain: bool = False
    failure: Failure | None = None
    result: Result | None = None

    @property
    def ending(self) -> str:
        return _ENDINGS[self.outcome]

    @property
    def needs_js(self) -> bool:
        return self.failure is not None and self.failure.cause is Cause.NEEDS_JS


class RouteResult(Struct, frozen=True):
    """Either `answer` or `problem` is set."""

    answer: Attempt | None = None
    problem: Problem | None = None
    attempts: tuple[Attempt, ...] = ()
    skips: tuple[Skip, ...] = ()
    warnings: tuple[Notice, ...] = ()  # about the answer, so they are cached with it
    budget_warnings: tuple[Notice, ...] = ()
    cache_age_s: float | None = None

    @property
    def result(self) -> Result | None:
        return self.answer.result if self.answer else None

    @property
    def total_cost(self) -> Nanos:
        return sum(attempt.cost for attempt in self.attempts)
