"""From the ledger's sums to a bill."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from kernel import Nanos, budgets
from kernel.config import Config, Provider
from kernel.ledger import (
    Ledger,
    Spend,
    Summary,
    ledger_path,
    open_store,
    percentile,
    summarise,
    utc_day,
)
from protocol.params import CAPABILITIES


@dataclass
class Tally:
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

    def add(self, other: "Tally") -> None:
        for name, amount in vars(other).items():
            vars(self)[name] += amount


class ProviderRow(NamedTuple):
    capability: str
    provider: str
    tally: Tally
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
    since: str  # empty for all time
    today: str
    total: Tally
    providers: list[ProviderRow]
    callers: dict[str, Tally]  # empty unless some caller has a name
    days: dict[str, Tally]  # only those with something in them, in order
    savings: list[Saving]
    meters: list[budgets.Meter]
    keeps_stats: bool

    @property
    def saved(self) -> Nanos | None:
        """Less all that was spent, even where there is no baseline to set it against."""
        if not self.savings:
            return None
        return sum(saving.baseline_cost for saving in self.savings) - self.total.spent

    def timeline(self, most_days: int) -> dict[str, Tally]:
        """Every day from the first in use, or every month if the days would be too many."""
        if not self.days:
            return {}
        first = date.fromisoformat(min(self.days))
        span = (date.fromisoformat(max(self.today, *self.days)) - first).days + 1
        label = slice(10 if span <= most_days else 7)
        periods = {str(first + timedelta(n))[label]: Tally() for n in range(span)}
        for day, tally in self.days.items():
            periods[day[label]].add(tally)
        return periods


def read_bill(config: Config, since: str, baselines: Sequence[Provider] = ()) -> Bill:
    """Raises LedgerError."""
    today = utc_day(time.time())
    summary, spend = Summary([], [], {}), budgets.NOTHING_SPENT
    if config.ledger.url or ledger_path(config).exists():  # Looking must not create one.
        with closing(open_store(config)) as store:
            summary, spend = summarise(store, since), Ledger(store).spend(today)

    total = Tally()
    providers: dict[tuple[str, str], Tally] = defaultdict(Tally)
    callers: dict[str, Tally] = defaultdict(Tally)
    days: dict[str, Tally] = defaultdict(Tally)
    for (day, caller, capability, provider), tally in _tallies(config, summary).items():
        for each in (total, providers[capability, provider], callers[caller], days[day]):
            each.add(tally)
    rows = []
    for key, tally in providers.items():
        histogram = summary.latency.get(key, {})
        rows.append(ProviderRow(*key, tally, percentile(histogram, 50), percentile(histogram, 95)))
    order = [*CAPABILITIES, ""]
    rows.sort(key=lambda row: (order.index(row.capability), -row.tally.calls, row.provider))
    chosen = cheapest_paid(config) | {provider.capability: provider for provider in baselines}
    return Bill(
        since,
        today,
        total,
        rows,
        dict(sorted(callers.items())) if any(callers) else {},
        dict(sorted(days.items())),
        _savings(summary, rows, chosen) if config.keeps_stats and summary.usage else [],
        _meters(config, spend),
        config.keeps_stats,
    )


def cheapest_paid(config: Config) -> dict[str, Provider]:
    """With or without a key: the lowest price claims the least."""
    general = [p for p in config.workers.values() if p.is_paid and not (p.pinned_only or p.hosts)]
    cheapest: dict[str, Provider] = {}
    for provider in sorted(general, key=lambda provider: provider.cost_per_call):
        cheapest.setdefault(provider.capability, provider)
    return cheapest


def _tallies(config: Config, summary: Summary) -> dict[tuple[str, str, str, str], Tally]:
    tallies: dict[tuple[str, str, str, str], Tally] = defaultdict(Tally)
    counters = {"won": "wins", "empty": "empty", "error": "errors", "cached": "cache_hits"}
    capabilities: dict[str, str] = {}
    for row in summary.usage:
        tally = tallies[row.day, row.caller, row.capability, row.provider]
        if counter := counters.get(row.outcome):
            vars(tally)[counter] += row.entries
        tally.cache_saved += row.saved
        tally.chars_kept_out += row.chars_kept_out
        capabilities[row.provider] = row.capability
    capabilities = {name: p.capability for name, p in config.workers.items()} | capabilities
    for day, caller, provider, amount in summary.spent:
        tallies[day, caller, capabilities.get(provider, ""), provider].spent += amount
    return tallies


def _savings(
    summary: Summary, rows: Sequence[ProviderRow], baselines: dict[str, Provider]
) -> list[Saving]:
    """Only answers count for the baseline, after its own free calls. Every cost counts for us."""
    by_month: dict[str, Counter[str]] = defaultdict(Counter)
    for usage in summary.usage:
        if usage.outcome in ("won", "cached"):
            by_month[usage.capability][usage.day[:7]] += usage.entries
    savings = []
    for capability in dict.fromkeys(row.capability for row in rows):
        if baseline := baselines.get(capability):
            answers = by_month[capability].values()
            billed = sum(max(0, count - baseline.free_calls_per_month) for count in answers)
            spent = sum(row.tally.spent for row in rows if row.capability == capability)
            cost = billed * baseline.cost_per_call
            savings.append(Saving(capability, baseline, sum(answers), cost, spent))
    return savings


def _meters(config: Config, spend: Spend) -> list[budgets.Meter]:
    everyone = (None, *config.workers.values())
    return list(dict.fromkeys(m for p in everyone for m in budgets.meters(config, spend, p)))
