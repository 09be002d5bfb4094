"""What is asked of the kernel, and what it answers."""

import time
from collections.abc import Hashable
from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct

from kernel.money import Nanos
from protocol.errors import Failure
from protocol.params import Capability, Params
from protocol.results import Result

Outcome = Literal["won", "empty", "error"]


class Call(Struct, frozen=True):
    params: Params
    caller: str = ""  # a name, or `name#connection` where one name has several clients
    pin: str = ""
    strategy: str = ""  # overrides the configured strategy and order, and bypasses the cache
    falls_forward: bool = False  # browsers may join the chain of a page that needs JavaScript
    loop_key: Hashable = None  # what the loop guard compares; None is not counted

    @property
    def payer(self) -> str:
        """The caller as the bill knows it."""
        return self.caller.partition("#")[0]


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
    def time_left(self) -> float:
        """Short of the deadline by a moment in which nothing is worth starting, or paying for."""
        return self.deadline - min(0.15, self.seconds / 5) - time.monotonic()


class Attempt(Struct, frozen=True):
    provider: str
    capability: Capability
    outcome: Outcome
    latency_ms: int
    cost: Nanos = 0
    cost_uncertain: bool = False
    failure: Failure | None = None
    result: Result | None = None


class Reason(StrEnum):
    """Why a provider was passed over, or why a call failed."""

    UNCONFIGURED = auto()
    DENIED = auto()
    CEILING = auto()
    BUDGET = auto()
    LEDGER = auto()  # a budget cannot be checked
    COOLDOWN = "resting"  # the word that tool results use
    PRIVATE = auto()  # a hosted reader may not see this URL
    UNFIXABLE = auto()  # the target is gone, invalid or refused
    NEEDS_JS = auto()
    EXHAUSTED = auto()
    DEADLINE = auto()
    LOOP = auto()
    BUSY = auto()
    PAST_THE_END = auto()


class Skip(Struct, frozen=True):
    provider: str
    reason: Reason
    why: str
    passes_in_s: float | None = None  # for a rate limit, which is worth waiting out


class Problem(Struct, frozen=True):
    reason: Reason
    message: str


class RouteResult(Struct, frozen=True):
    """Either `answer` or `problem` is set."""

    answer: Attempt | None = None
    problem: Problem | None = None
    attempts: tuple[Attempt, ...] = ()
    skips: tuple[Skip, ...] = ()
    warnings: tuple[str, ...] = ()  # about the answer, so they are cached with it
    budget_warnings: tuple[str, ...] = ()
    cache_age_s: float | None = None

    @property
    def result(self) -> Result | None:
        return self.answer.result if self.answer else None

    @property
    def total_cost(self) -> Nanos:
        return sum(attempt.cost for attempt in self.attempts)
