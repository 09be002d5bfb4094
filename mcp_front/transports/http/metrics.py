"""Prometheus metrics, counted from the same entries as the ledger's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from kernel import Kernel, Meter, Nanos, Status, to_dollars
from kernel.ledger import Entry
from mcp_front.transports.http.request_log import outcome_of, tool_of
from mcp_front.transports.server import EndedCall

_BUCKETS_S = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60)
_MAX_UNNAMED_CALLERS = 100  # They go by their address, and there is no end to those.


@dataclass(slots=True)
class _ProviderTotals:
    calls: int = 0
    errors: int = 0
    cost: Nanos = 0  # Summed as floats, money would drift.
    latency_ms: int = 0
    cache_hits: int = 0


class Metrics:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._totals: defaultdict[tuple[str, str], _ProviderTotals] = defaultdict(_ProviderTotals)
        self._cost_by_caller: defaultdict[str, Nanos] = defaultdict(int)
        self._unnamed_callers: set[str] = set()
        self._budgets: list[Meter] = []
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.refusals = Counter(
            "frugal_http_refusals", "HTTP requests refused.", ["status"], registry=self._registry
        )
        self._tool_calls = Counter(
            "frugal_caller_calls",
            "Tool calls.",
            ["caller", "tool", "outcome"],
            registry=self._registry,
        )
        self._durations = Histogram(
            "frugal_call_duration_seconds",
            "Duration of a tool call.",
            ["tool"],
            buckets=_BUCKETS_S,
            registry=self._registry,
        )
        kernel.on_entry = self._count

    async def render(self) -> bytes:
        self._budgets = await self._kernel.budgets()  # This also finds out if the ledger works.
        return generate_latest(self._registry)

    def count_call(self, caller: str, call: EndedCall) -> None:
        self._tool_calls.labels(self._label_for(caller), tool_of(call), outcome_of(call)).inc()
        self._durations.labels(tool_of(call)).observe(call.seconds)

    def collect(self) -> Iterator[Metric]:
        yield from self._by_tool_and_provider()
        yield self._by_caller()
        yield from self._by_budget()
        status = self._kernel.status()
        is_up = status.ledger_error is None
        yield GaugeMetricFamily("frugal_ledger_up", "1 while the ledger can be used.", is_up)
        yield from self._by_worker(status)
        in_flight = status.calls_in_flight
        yield GaugeMetricFamily("frugal_calls_in_flight", "Calls being routed.", in_flight)

    def _count(self, entry: Entry) -> None:
        totals = self._totals[entry.capability, entry.provider]
        if entry.outcome == "cached":
            totals.cache_hits += 1
        elif entry.outcome != "trimmed":
            totals.calls += 1
            totals.errors += entry.outcome == "error"
            totals.cost += entry.cost
            totals.latency_ms += entry.latency_ms
            self._cost_by_caller[self._label_for(entry.caller)] += entry.cost

    def _label_for(self, caller: str) -> str:
        if caller in self._kernel.config.http.tokens:
            return caller
        if len(self._unnamed_callers) < _MAX_UNNAMED_CALLERS:
            self._unnamed_callers.add(caller)
        return caller if caller in self._unnamed_callers else "(others)"

    def _by_caller(self) -> Metric:
        cost = CounterMetricFamily("frugal_caller_cost_usd", "Dollars spent.", labels=["caller"])
        for caller, amount in self._cost_by_caller.items():
            cost.add_metric([caller], to_dollars(amount))
        return cost

    def _by_budget(self) -> Iterator[Metric]:
        by = ["period", "caller", "provider"]
        limit = GaugeMetricFamily(
            "frugal_budget_limit_usd", "The budget's limit in dollars.", labels=by
        )
        used = GaugeMetricFamily(
            "frugal_budget_used_usd", "Dollars spent of the budget.", labels=by
        )
        for meter in self._budgets:
            labels = [meter.period, meter.caller or "", meter.provider or ""]
            limit.add_metric(labels, to_dollars(meter.limit))
            used.add_metric(labels, to_dollars(meter.used))
        yield from (limit, used)

    def _by_tool_and_provider(self) -> Iterator[Metric]:
        by = ["tool", "provider"]
        calls = CounterMetricFamily("frugal_calls", "Attempts.", labels=by)
        errors = CounterMetricFamily("frugal_errors", "Attempts that failed.", labels=by)
        cost = CounterMetricFamily("frugal_cost_usd", "Dollars spent.", labels=by)
        hits = CounterMetricFamily("frugal_cache_hits", "Answers from the cache.", labels=by)
        took = CounterMetricFamily(
            "frugal_latency_seconds", "Total duration of attempts.", labels=by
        )
        mean = GaugeMetricFamily("frugal_latency_ms_avg", "Mean duration of an attempt.", labels=by)
        for labels, totals in self._totals.items():
            calls.add_metric(labels, totals.calls)
            errors.add_metric(labels, totals.errors)
            cost.add_metric(labels, to_dollars(totals.cost))
            hits.add_metric(labels, totals.cache_hits)
            took.add_metric(labels, totals.latency_ms / 1000)
            mean.add_metric(labels, totals.latency_ms / max(totals.calls, 1))
        yield from (calls, errors, cost, hits, took, mean)

    def _by_worker(self, status: Status) -> Iterator[Metric]:
        by = ["provider"]
        up = GaugeMetricFamily("frugal_workers", "Workers connected.", labels=by)
        restarts = CounterMetricFamily("frugal_worker_restarts", "Workers replaced.", labels=by)
        cooldown = GaugeMetricFamily("frugal_rest_remaining_seconds", "Cooldown left.", labels=by)
        for worker in status.workers:
            up.add_metric([worker.name], worker.connected)
            restarts.add_metric([worker.name], worker.restarts)
            cooldown.add_metric([worker.name], worker.cooldown_s)
        yield from (up, restarts, cooldown)
