"""All that was seen from outside the kernels. Times are the driver's monotonic clock."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tests.soak.terms import DOLLAR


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
    page: str  # the number of a page that `read_top` read
    fault: str  # empty if it was served properly


@dataclass
class Disturbance:
    """Something that chaos did. Without a kernel and a provider, it concerns them all."""

    kind: str
    start: float
    end: float = math.inf
    kernel: str = ""
    provider: str = ""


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
class Evidence:
    seed: int
    budgets: object
    lateness: object
    seconds: float = 0
    calls: list[Call] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    disturbances: list[Disturbance] = field(default_factory=list)
    variants: list = field(default_factory=list)  # (when written, when in force, Variant)
    births: list = field(default_factory=list)  # (when, kernel, provider, role) of every process
    usage: list[dict[str, Usage]] = field(default_factory=list)  # at each round's end, by part
    strays: list[str] = field(default_factory=list)  # messages that belong to no call
    unrecovered: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)
    logs: dict[str, str] = field(default_factory=dict)
    ledger: Ledger | None = None

    @cached_property
    def calls_by_tag(self):
        return grouped(self.calls, lambda call: call.tag)

    @cached_property
    def requests_by_tag(self):
        return grouped(self.requests, lambda request: request.tag)


@dataclass
class Verdict:
    breaches: list[str] = field(default_factory=list)
    figures: dict[str, object] = field(default_factory=dict)


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
