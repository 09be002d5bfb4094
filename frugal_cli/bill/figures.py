"""Computes the bill from the ledger's sums."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from kernel import Meter, Nanos, all_meters
from kernel.config import Config, Provider
from kernel.ledger import (
    Ledger,
    Summary,
    ledger_path,
    open_store,
    percentile,
    summarise,
    utc_day,
)
from protocol.capabilities import CAPABILITIES


@dataclass
class Totals:
    wins: int = 0
    empty: int = 0
    errors: int = 0
    cache_hits: int = 0
    cache_saved: Nanos = 0
    chars_kept_out: int = 0
    spent: Nanos = 0

    @property
    def calls(self) -> int:
        """Calls to providers: a tool call that fails over makes several, a cache hit none."""
        return self.wins + self.empty + self.errors

    def add(self, other: "Totals") -> None:
        for name, amount in vars(other).items():
            vars(self)[name] += amount


class ProviderRow(NamedTuple):
    capability: str
    provider: str
    totals: Totals
    median_ms: int | None
    p95_ms: int | None


class Saving(NamedTuple):
    capability: str
    baseline: Provider
    answers: int
    baseline_cost: Nanos
    spent: Nanos

    @property
    def saved(self) -> Nanos:
        return self.baseline_cost - self.spent


class Bill(NamedTuple):
    since: str | None  # None for all time
    until: str
    total: Totals
    providers: list[ProviderRow]
    callers: dict[str, Totals]  # empty unless some caller has a name
    by_caller: dict[tuple[str, str, str], Totals]  # by caller, capability and provider
    days: dict[str, Totals]  # only those with something in them, in order
    savings: list[Saving]
    meters: list[Meter]
    keeps_stats: bool
    ends_today: bool

    @property
    def saved(self) -> Nanos | None:
        """The baselines' cost minus all spending, even on capabilities with no baseline."""
        if not self.savings:
            return None
        return sum(saving.baseline_cost for saving in self.savings) - self.total.spent

    def timeline(self, max_days: int) -> dict[str, Totals]:
        """Every day from the first in use, or every month if the days would be too many."""
        if not self.days:
            return {}
        first = date.fromisoformat(min(self.days))
        span = (date.fromisoformat(max(self.until, *self.days)) - first).days + 1
        label = slice(10 if span <= max_days else 7)
        periods = {str(first + timedelta(n))[label]: Totals() for n in range(span)}
        for day, totals in self.days.items():
            periods[day[label]].add(totals)
        return periods


def read_bill(
    config: Config, since: str | None, until: str | None = None, baselines: Sequence[Provider] = ()
) -> Bill:
    """Raises LedgerError."""
    today = utc_day(time.time())
    summary, spend = Summary([], [], {}), None
    if config.ledger.url or ledger_path(config).exists():  # Do not create a ledger to read it.
        with closing(open_store(config)) as store:
            summary, spend = summarise(store, since, until), Ledger(store).spend(today)

    total = Totals()
    providers: dict[tuple[str, str], Totals] = defaultdict(Totals)
    callers: dict[str, Totals] = defaultdict(Totals)
    by_caller: dict[tuple[str, str, str], Totals] = defaultdict(Totals)
    days: dict[str, Totals] = defaultdict(Totals)
    for (day, caller, capability, provider), totals in _totals_by_key(config, summary).items():
        for each in (total, providers[capability, provider], callers[caller], days[day]):
            each.add(totals)
        by_caller[caller, capability, provider].add(totals)
    rows = []
    for key, totals in providers.items():
        histogram = summary.latency.get(key, {})
        rows.append(ProviderRow(*key, totals, percentile(histogram, 50), percentile(histogram, 95)))
    order = [*CAPABILITIES, ""]
    rows.sort(key=lambda row: (order.index(row.capability), -row.totals.calls, row.provider))
    chosen = cheapest_paid(config) | {provider.capability: provider for provider in baselines}
    return Bill(
        since,
        until or today,
        total,
        rows,
        dict(sorted(callers.items())) if any(callers) else {},
        dict(sorted(by_caller.items())),
        dict(sorted(days.items())),
        _savings(summary, rows, chosen) if config.keeps_stats and summary.usage else [],
        all_meters(config, spend),
        config.keeps_stats,
        ends_today=until in (None, today),
    )


def cheapest_paid(config: Config) -> dict[str, Provider]:
    """The default baselines, key or no key. The lowest price gives the most cautious saving."""
    general = [p for p in config.workers.values() if p.is_paid and not (p.pinned_only or p.hosts)]
    cheapest: dict[str, Provider] = {}
    for provider in sorted(general, key=lambda provider: provider.cost_per_call):
        cheapest.setdefault(provider.capability, provider)
    return cheapest


def _totals_by_key(config: Config, summary: Summary) -> dict[tuple[str, str, str, str], Totals]:
    by_key: dict[tuple[str, str, str, str], Totals] = defaultdict(Totals)
    counters = {"won": "wins", "empty": "empty", "error": "errors", "cached": "cache_hits"}
    capabilities: dict[str, str] = {}
    for row in summary.usage:
        totals = by_key[row.day, row.caller, row.capability, row.provider]
        if counter := counters.get(row.outcome):
            vars(totals)[counter] += row.entries
        totals.cache_saved += row.saved
        totals.chars_kept_out += row.chars_kept_out
        capabilities[row.provider] = row.capability
    capabilities = {name: p.capability for name, p in config.workers.items()} | capabilities
    for day, caller, provider, amount in summary.spent:
        by_key[day, caller, capabilities.get(provider, ""), provider].spent += amount
    return by_key


def _savings(
    summary: Summary, rows: Sequence[ProviderRow], baselines: dict[str, Provider]
) -> list[Saving]:
    """The baseline pays for each answer past its free calls; our side counts every cost."""
    by_month: dict[str, Counter[str]] = defaultdict(Counter)
    for usage in summary.usage:
        if usage.outcome in ("won", "cached"):
            by_month[usage.capability][usage.day[:7]] += usage.entries
    savings = []
    for capability in dict.fromkeys(row.capability for row in rows):
        if baseline := baselines.get(capability):
            answers = by_month[capability].values()
            billed = sum(max(0, count - baseline.free_calls_per_month) for count in answers)
            spent = sum(row.totals.spent for row in rows if row.capability == capability)
            cost = billed * baseline.cost_per_call
            savings.append(Saving(capability, baseline, sum(answers), cost, spent))
    return savings
