"""What one attempt tells of its provider's health, put into the books for every kernel."""

import time

from kernel import health
from kernel.config import Provider
from kernel.ledger.records import Health, Latency
from kernel.services import Services
from protocol.errors import Failure


class CircuitBreaker:
    def __init__(self, services: Services, provider: Provider) -> None:
        self._services, self._books = services, services.books
        self._provider, self._account = provider, provider.account
        self._begun_at = 0.0  # by the wall clock, which other kernels share
        self._probe: Health | None = None

    @property
    def is_probe(self) -> bool:
        return self._probe is not None

    async def admits(self) -> bool:
        """False if the provider has been resting and it is not this attempt's turn to probe."""
        record, now = self._record(), time.time()
        self._begun_at = now
        if not health.needs_probe(record):
            return True
        if record.rest_until > now:
            return False
        self._probe = record._replace(rest_until=now + self._provider.timeout, changed_at=now)
        return await self._books.claim_probe(self._account, self._probe)

    def succeeded(self, took_ms: float) -> None:
        usual = self._books.latency.get(self._provider.name, Latency())
        self._books.note_latency(self._provider.name, health.with_sample(usual, took_ms))
        self._conclude(health.after_success(self._record(), self._begun_at, time.time()))

    def failed(self, failure: Failure) -> None:
        record, rules = self._record(), self._services.config.routing
        self._conclude(health.after_failure(record, failure, rules, self._begun_at, time.time()))

    def inconclusive(self) -> None:
        self._conclude(self._record())

    def _conclude(self, record: Health) -> None:
        if record == self._probe:  # It taught us nothing, so let the next call probe.
            now = time.time()
            record = record._replace(rest_until=now, changed_at=now)
        if record != self._record():
            self._books.note_health(self._account, record)

    def _record(self) -> Health:
        return self._books.health.get(self._account, Health())
