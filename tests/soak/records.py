"""All that was seen from outside the kernels. Times are the driver's monotonic clock."""

import math
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tests.soak.config import DOLLAR, PAID, Budgets
from tests.soak.scheduling import SchedulingDelay


def nanos(dollars):
    return round(dollars * DOLLAR)


class Answer(NamedTuple):
    at: float
    is_error: bool
    text: str
    fields: dict  # empty if the reply was no tool result


@dataclass(slots=True)
class Call:
    id: int
    kernel: str
    tag: str
    kind: str
    tool: str
    arguments: dict
    capabilities: tuple[str, ...]
    cancel_after_s: float | None = None
    wants_progress: bool = False
    sent_at: float = 0
    ended_at: float = 0  # when the client stopped waiting
    cancelled: bool = False
    answers: list[Answer] = field(default_factory=list)

    def __str__(self):
        return f"{self.kernel} {self.tool} {self.arguments}"

    @property
    def answer(self):
        return self.answers[0] if self.answers else None

    @property
    def has_result(self):
        """False if it was cancelled or lost with its kernel, so that it has no receipt."""
        return bool(self.answer and self.answer.fields)

    @property
    def won_by(self):
        has_won = self.answer and not self.answer.is_error
        return self.answer.fields["provider_used"] if has_won else None

    @property
    def attempts(self):
        return self.answer.fields.get("attempts", []) if self.answer else []

    @property
    def ceiling(self):
        given = self.arguments.get("max_cost_usd")
        return math.inf if given is None else nanos(given)


class Request(NamedTuple):
    at: float
    provider: str
    tag: str
    page: str  # the number of one of a call's several pages, or empty
    fault: str | None  # None if it was served properly


@dataclass
class Injection:
    """A fault that the driver caused. Without a kernel and a provider, it concerns them all."""

    kind: str
    start: float
    end: float = math.inf
    kernel: str | None = None
    provider: str | None = None
    ends_kernel: bool = False

    def __str__(self):
        target = ", ".join(filter(None, (self.kernel, self.provider)))
        return f"{self.kind} ({target})" if target else self.kind

    def overlaps(self, call, noticed_within_s):
        return self.start < call.ended_at and call.sent_at < self.end + noticed_within_s


class ProcessStart(NamedTuple):
    at: float
    kernel: str
    provider: str
    role: str


class Takeover(NamedTuple):
    injection: Injection
    before: int  # the shared kernel's pid
    after: list[int]  # those of the kernels that served the windows afterwards


class Charge(NamedTuple):
    at: float  # to the second, rounded down
    day: str
    provider: str
    amount: int
    free_calls: int
    caller: str


class Ledger(NamedTuple):
    integrity: str
    charges: list[Charge]
    totals: dict[str, dict[str, int]]  # by table, then by provider
    attempts: dict[str, int]  # by provider


class Usage(NamedTuple):
    memory_mb: float
    descriptors: int
    threads: int
    processes: int


@dataclass
class RunRecord:
    scenario: str
    seed: int
    budgets: Budgets
    delay: SchedulingDelay = field(default_factory=SchedulingDelay)
    started_at: float = field(default_factory=time.monotonic)
    seconds: float = 0
    calls: list[Call] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    injections: list[Injection] = field(default_factory=list)
    versions: list = field(default_factory=list)  # (when written, when in force, ConfigVersion)
    process_starts: list[ProcessStart] = field(default_factory=list)
    takeovers: list[Takeover] = field(default_factory=list)
    cooling_after: list = field(default_factory=list)  # (Injection, seconds left by provider)
    hung_site_peak: int = 0  # the most requests that it held at once
    usage: list[dict[str, Usage]] = field(default_factory=list)  # at each round's end, by part
    protocol_errors: list[str] = field(default_factory=list)  # such as a reply to no call
    unrecovered: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)
    logs: dict[str, str] = field(default_factory=dict)
    ledger: Ledger | None = None

    @contextmanager
    def injecting(self, kind, kernel=None, provider=None, *, ends_kernel=False):
        injection = Injection(kind, time.monotonic(), math.inf, kernel, provider, ends_kernel)
        self.injections.append(injection)
        yield injection
        injection.end = time.monotonic()

    def versions_during(self, start, end):
        """Each config that may have been in force, with when it was written."""
        first = bisect_left(self.versions, start, key=lambda each: each[1]) - 1
        return [(at, version) for at, _, version in self.versions[first:] if at < end]

    def reached_a_paid_provider(self, call):
        return any(request.provider in PAID for request in self.requests_by_tag[call.tag])

    @cached_property
    def calls_by_tag(self):
        return grouped(self.calls, lambda call: call.tag)

    @cached_property
    def requests_by_tag(self):
        return grouped(self.requests, lambda request: request.tag)


@dataclass
class CheckResult:
    breaches: list[str] = field(default_factory=list)
    figures: dict[str, object] = field(default_factory=dict)


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
