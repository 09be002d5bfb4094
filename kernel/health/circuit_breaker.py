"""Admits one attempt, and records how it went in the ledger, for every kernel to see."""

import time

from kernel.config import Provider
from kernel.health import cooldowns
from kernel.health.latency import with_sample
from kernel.ledger.records import Health, Latency
from kernel.services import Services
from protocol.errors import BREAKER_CAUSES, Failure


class CircuitBreaker:
    def __init__(self, services: Services, provider: Provider, *, early: bool = False) -> None:
        """An `early` probe is admitted while the circuit is still open."""
        self._services, self._ledger = services, services.ledger
        self._provider, self._account = provider, provider.account
        self._begun_at = 0.0  # by the wall clock, which other kernels share
        self._probe: Health | None = None
        self._early = early

    @property
    def is_probe(self) -> bool:
        return self._early or self._probe is not None

    async def admits(self) -> bool:
        """False if the provider needs a probe after a cooldown, and another attempt has it."""
        record, now = self._current(), time.time()
        self._begun_at = now
        self._early = self._early and cooldowns.is_open(record, now)
        if self._early or not cooldowns.needs_probe(record):
            return True
        if record.cooldown_until > now:
            return False
        self._probe = record._replace(cooldown_until=now + self._provider.timeout, changed_at=now)
        return await self._ledger.claim_probe(self._account, self._probe)

    def succeeded(self, took_ms: float) -> None:
        usual = self._ledger.latency.get(self._provider.name, Latency())
        self._ledger.record_latency(self._provider.name, with_sample(usual, took_ms))
        record, now = self._current(), time.time()
        begun_at = now if self._early and cooldowns.is_open(record, now) else self._begun_at
        self._conclude(cooldowns.after_success(record, begun_at, now))

    def failed(self, failure: Failure) -> None:
        record, rules, now = self._current(), self._services.config.routing, time.time()
        if self._early and failure.cause in BREAKER_CAUSES and cooldowns.is_open(record, now):
            self._conclude(cooldowns.after_early_probe(record, now))
        else:
            self._conclude(cooldowns.after_failure(record, failure, rules, self._begun_at, now))

    def forget_failures(self) -> None:
        self._conclude(cooldowns.after_outage(self._current(), time.time()))

    def inconclusive(self) -> None:
        self._conclude(self._current())

    def _conclude(self, record: Health) -> None:
        if record == self._probe:  # The probe showed nothing, so let the next call probe.
            now = time.time()
            record = record._replace(cooldown_until=now, changed_at=now)
        if record != self._current():
            self._ledger.record_health(self._account, record)

    def _current(self) -> Health:
        return self._ledger.health.get(self._account, Health())
