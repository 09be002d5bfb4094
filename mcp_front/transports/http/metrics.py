"""Prometheus metrics, counted from the same entries as the ledger's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from kernel import Kernel, Nanos, Status, to_dollars
from kernel.ledger import Entry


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
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.refusals = Counter(
            "frugal_http_refusals", "Requests turned away.", ["status"], registry=self._registry
        )
        kernel.on_entry = self._count

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield from self._by_tool_and_provider()
        status = self._kernel.status()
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

    def _by_tool_and_provider(self) -> Iterator[Metric]:
        by = ["tool", "provider"]
        calls = CounterMetricFamily("frugal_calls", "Attempts.", labels=by)
        errors = CounterMetricFamily("frugal_errors", "Attempts that failed.", labels=by)
        cost = CounterMetricFamily("frugal_cost_usd", "Dollars spent.", labels=by)
        hits = CounterMetricFamily("frugal_cache_hits", "Answers from the cache.", labels=by)
        took = CounterMetricFamily("frugal_latency_seconds", "Time in attempts.", labels=by)
        mean = GaugeMetricFamily("frugal_latency_ms_avg", "Mean time of an attempt.", labels=by)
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
