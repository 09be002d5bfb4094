"""Prometheus metrics, counted from the same entries as the ledger's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from kernel import Kernel, Nanos, to_dollars
from kernel.ledger import Entry


@dataclass(slots=True)
class _Tally:
    calls: int = 0
    errors: int = 0
    cost: Nanos = 0  # Summed as floats, money would drift.
    latency_ms: int = 0
    cache_hits: int = 0


class Metrics:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._tallies: defaultdict[tuple[str, str], _Tally] = defaultdict(_Tally)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.refusals = Counter(
            "frugal_http_refusals", "Requests turned away.", ["status"], registry=self._registry
        )
        kernel.services.books.on_entry = self._count

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield from self._by_tool_and_provider()
        yield from self._by_worker()
        in_flight = self._kernel.calls_in_flight
        yield GaugeMetricFamily("frugal_calls_in_flight", "Calls being routed.", in_flight)

    def _count(self, entry: Entry) -> None:
        tally = self._tallies[entry.capability, entry.provider]
        if entry.outcome == "cached":
            tally.cache_hits += 1
        elif entry.outcome != "trimmed":
            tally.calls += 1
            tally.errors += entry.outcome == "error"
            tally.cost += entry.cost
            tally.latency_ms += entry.latency_ms

    def _by_tool_and_provider(self) -> Iterator[Metric]:
        by = ["tool", "provider"]
        calls = CounterMetricFamily("frugal_calls", "Attempts.", labels=by)
        errors = CounterMetricFamily("frugal_errors", "Attempts that failed.", labels=by)
        cost = CounterMetricFamily("frugal_cost_usd", "Dollars spent.", labels=by)
        hits = CounterMetricFamily("frugal_cache_hits", "Answers from the cache.", labels=by)
        took = CounterMetricFamily("frugal_latency_seconds", "Time in attempts.", labels=by)
        mean = GaugeMetricFamily("frugal_latency_ms_avg", "Mean time of an attempt.", labels=by)
        for labels, tally in self._tallies.items():
            calls.add_metric(labels, tally.calls)
            errors.add_metric(labels, tally.errors)
            cost.add_metric(labels, to_dollars(tally.cost))
            hits.add_metric(labels, tally.cache_hits)
            took.add_metric(labels, tally.latency_ms / 1000)
            mean.add_metric(labels, tally.latency_ms / max(tally.calls, 1))
        yield from (calls, errors, cost, hits, took, mean)

    def _by_worker(self) -> Iterator[Metric]:
        by, services = ["provider"], self._kernel.services
        up = GaugeMetricFamily("frugal_workers", "Workers connected.", labels=by)
        restarts = CounterMetricFamily("frugal_worker_restarts", "Workers replaced.", labels=by)
        rest = GaugeMetricFamily("frugal_rest_remaining_seconds", "Rest left.", labels=by)
        standing = services.standing()
        for name, pool in services.supervisor.pools.items():
            health = standing.health.get(pool.provider.account)
            rest_s = health.rest_until - standing.now if health else 0
            up.add_metric([name], len(pool.links))
            restarts.add_metric([name], pool.restarts)
            rest.add_metric([name], max(rest_s, pool.parked_s))
        yield from (up, restarts, rest)
