"""The values that go into the ledger and come out of it. Fields are in column order."""

import os
import time
from itertools import count
from typing import NamedTuple

from kernel.billing.money import Nanos

_THIS_PROCESS = os.urandom(5).hex()
_serial = count()


def new_id() -> str:
    """Unique among kernels, and in time order so that the index grows at its end."""
    return f"{int(time.time()):09x}{_THIS_PROCESS}{next(_serial):x}"


def utc_day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(at))


class Charge(NamedTuple):
    id: str
    day: str
    provider: str
    caller: str
    amount: Nanos
    free_calls: int = 0  # 1 when it is taken from the provider's monthly allowance


class Spend(NamedTuple):
    """What budgets count on one day. The first three are by provider."""

    today: dict[str, Nanos]
    this_month: dict[str, Nanos]
    free_calls: dict[str, int]
    callers_today: dict[str, Nanos]
    callers_this_month: dict[str, Nanos]

    @classmethod
    def empty(cls) -> "Spend":
        return cls({}, {}, {}, {}, {})

    def add(
        self, provider: str, caller: str, today: Nanos, this_month: Nanos, free_calls: int
    ) -> None:
        for totals, key, more in (
            (self.today, provider, today),
            (self.this_month, provider, this_month),
            (self.free_calls, provider, free_calls),
            (self.callers_today, caller, today),
            (self.callers_this_month, caller, this_month),
        ):
            totals[key] = totals.get(key, 0) + more


class Health(NamedTuple):
    failures: int = 0  # in a row
    cooldowns: int = 0  # in a row, with no success between
    cooldown_until: float = 0  # wall clock; 0 unless it has yet to recover
    cause: str = ""
    changed_at: float = 0


class Latency(NamedTuple):
    samples: int = 0
    mean_ms: float = 0
    spread_ms: float = 0


class Entry(NamedTuple):
    id: str
    at: float
    caller: str
    capability: str
    provider: str
    outcome: str  # an attempt's won, empty or error; `cached`; or `trimmed` by max_chars or focus
    error_kind: str = ""
    latency_ms: int = 0
    cost: Nanos = 0
    saved: Nanos = 0  # what a cache hit's answer first cost
    chars_kept_out: int = 0  # negative when a later page hands some of them over


class Batch(NamedTuple):
    charges: list[Charge]
    entries: list[Entry]
    health: dict[str, Health]  # by account
    latency: dict[str, Latency]  # by provider

    @classmethod
    def empty(cls) -> "Batch":
        return cls([], [], {}, {})


class LedgerSnapshot(NamedTuple):
    spend: Spend
    health: dict[str, Health]
    latency: dict[str, Latency]
