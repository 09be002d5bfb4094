"""One provider's attempt at one call: admit, borrow a worker, pay, send, perhaps retry, record."""

import asyncio
import time

from msgspec import Struct
from msgspec.structs import replace

from kernel import chain, screening, steps
from kernel.billing.accounting import Blame, Cost, Delivery, blame_for, cost_of
from kernel.billing.money import to_dollars
from kernel.billing.payment import Payment
from kernel.call import Attempt, Call, CallBudget, Outcome
from kernel.chain import Candidate
from kernel.health.circuit_breaker import CircuitBreaker
from kernel.health.latency import usual_worst_s
from kernel.ledger.records import Entry, Latency, new_id
from kernel.reasons import Reason, Skip
from kernel.redaction import redact
from kernel.services import Services
from kernel.supervision.connection import WorkerLost
from protocol.capabilities import CAPABILITIES
from protocol.codec import BadFrame
from protocol.errors import Cause, ErrorKind, Failure, declined
from protocol.messages import Reply, Request
from protocol.results import Result
from protocol.url_policy import parse_url

_MAX_ERROR_CHARS = 600
_NEARLY_OVER_S = 0.15


class _Skipped(Exception):
    """The provider turned out to be unavailable, and nothing was sent. Holds the Skip."""


class Timing(Struct):
    started_at: float
    ends_at: float
    late_at: float  # from when a hedge may start
    sent_at: float  # of the latest request

    @property
    def left_s(self) -> float:
        return self.ends_at - _NEARLY_OVER_S - time.monotonic()


class AttemptRunner:
    task: asyncio.Task[Attempt | Skip]  # these two are set by `start`
    timing: Timing

    def __init__(
        self, services: Services, call: Call, budget: CallBudget, candidate: Candidate
    ) -> None:
        self.candidate, self.provider = candidate, candidate.provider
        self._services, self._call, self._budget = services, call, budget
        self._payment = Payment(services, budget, candidate, call.payer)
        self._breaker = CircuitBreaker(services, self.provider)
        self._delivery = Delivery.UNSENT
        self._reported_usd: float | None = None

    def start(self) -> None:
        services, name, now = self._services, self.provider.name, time.monotonic()
        # A cold worker's start is no part of its provider's usual time.
        usual = (
            services.ledger.latency.get(name)
            if services.supervisor.pool(name).connections
            else None
        )
        late_s = usual_worst_s(usual or Latency(), services.config.routing.hedge_after)
        ends_at = min(now + self.provider.timeout, self._budget.deadline)
        self.timing = Timing(started_at=now, ends_at=ends_at, late_at=now + late_s, sent_at=now)
        self._payment.hold()
        self.task = asyncio.create_task(self._run())

    def abandon(self, why: str, *, overtaken: bool = False) -> Attempt:
        """Stop now. The record is made at once, since a cancelled caller cannot wait for it."""
        self.task.cancel()
        too_slow = overtaken and time.monotonic() >= self.timing.late_at
        return self._give_up(why, Cause.PROVIDER if too_slow else Cause.DECLINED)

    async def _run(self) -> Attempt | Skip:
        try:
            async with asyncio.timeout(self.timing.ends_at - time.monotonic()):
                await self._admit()
                return self._record(await self._send_with_retries(), None)
        except _Skipped as skipped:
            self._payment.settle(Cost())
            self._breaker.inconclusive()
            skip: Skip = skipped.args[0]
            return skip
        except Failure as failure:
            return self._record(None, failure.with_traceback(None))
        except WorkerLost as lost:  # The supervisor deals with it; the provider is not at fault.
            if not lost.sent:
                self._delivery = Delivery.UNSENT
            return self._give_up(f"its worker failed: {lost}", Cause.DECLINED)
        except TimeoutError:
            message = f"timed out after {self.timing.ends_at - self.timing.started_at:.1f} s"
            if self._delivery is Delivery.UNSENT:
                message += " without being sent"
            return self._give_up(message, Cause.PROVIDER)

    async def _admit(self) -> None:
        provider = self.provider
        if url := self._call.params.target_url:
            policy = screening.policy_for(self._services.config, provider)
            if why := await screening.why_withheld(provider, parse_url(url), policy):
                raise _Skipped(Skip(provider.name, Reason.PRIVATE, why))
        if not await self._breaker.admits():
            why = "another call is finding out if it has recovered"
            raise _Skipped(Skip(provider.name, Reason.COOLDOWN, why))
        if not await self._wait_for_slot():
            why = "rate limited: it has no free slot soon enough"
            raise _Skipped(Skip(provider.name, Reason.COOLDOWN, why))

    async def _send_with_retries(self) -> Result:
        used = 0
        while True:
            try:
                return await self._send()
            except Failure as failure:
                asked_s = failure.retry_after_s or 0
                if failure.cause is Cause.RATE_LIMIT and 0 < asked_s <= steps.LONGEST_WAIT_S:
                    self._services.pacers[self.provider.name].slow_down(asked_s, time.monotonic())
                most = 0 if self._breaker.is_probe else self._services.config.limits.retries
                delay_s = steps.retry_delay(self.provider, failure, used, most, self.timing.left_s)
                if delay_s is None:
                    raise
                await asyncio.sleep(delay_s)
                if not await self._wait_for_slot():
                    raise
                used += 1

    async def _wait_for_slot(self) -> bool:
        longest_s = min(steps.LONGEST_WAIT_S, self.timing.left_s / 2)
        pacer = self._services.pacers[self.provider.name]
        wait_s = pacer.book(self.provider.rate_limit, time.monotonic(), longest_s)
        if wait_s:
            self.timing.late_at += wait_s
            await asyncio.sleep(wait_s)
        return wait_s is not None

    async def _send(self) -> Result:
        pool = self._services.supervisor.pool(self.provider.name)
        while True:
            connection, reply = await pool.borrow(), None
            try:
                self._check_still_eligible()
                if skip := await self._payment.reserve():
                    raise _Skipped(skip)
                request = self._new_request()
                self._delivery, self.timing.sent_at = Delivery.SENT, time.monotonic()
                reply = await connection.exchange(request)
                return self._read(request, reply)
            except WorkerLost as lost:
                if lost.sent:
                    raise
                self._delivery = Delivery.UNSENT  # It was already dead, so ask its successor.
            except BadFrame as error:
                self._delivery = Delivery.UNSENT
                raise declined(f"the request cannot be sent: {error}") from None
            finally:
                pool.give_back(connection, answered=reply is not None)

    def _check_still_eligible(self) -> None:
        """While we waited for a slot or a worker, a reload or another call may have barred it."""
        provider = self._services.config.workers.get(self.provider.name, self.provider)
        skip = chain.why_off(provider) or chain.why_cooling(provider, self._services.snapshot())
        if not skip or skip.passes_in_s:  # The pacer deals with a rate limit.
            return
        if skip.reason is Reason.COOLDOWN and self._breaker.is_probe:
            return
        if self._delivery is Delivery.UNSENT:
            raise _Skipped(skip)
        message = f"failed, and was not retried: {skip.why}"
        raise Failure(ErrorKind.TRANSIENT, message, Cause.DECLINED)

    def _new_request(self) -> Request:
        provider, timing = self.provider, self.timing
        left_s, allowed_s = timing.ends_at - time.monotonic(), timing.ends_at - timing.started_at
        if provider.is_paid and left_s < min(_NEARLY_OVER_S, allowed_s / 5):
            raise TimeoutError  # Waiting took the time: this would be billed and never answered.
        return Request(
            id=new_id(),
            # The provider's capability differs after a fallback, or if it owns the host.
            params=CAPABILITIES[provider.capability].convert(self._call.params),
            timeout_ms=max(1, int(left_s * 1000)),
            max_cost_usd=to_dollars(provider.cost_per_call),
            policy=screening.policy_for(self._services.config, provider),
        )

    def _read(self, request: Request, reply: Reply) -> Result:
        if reply.error:
            self._reported_usd = reply.error.cost_usd
            raise reply.error.as_failure()
        capability, result = CAPABILITIES[self.provider.capability], reply.result
        self._delivery, self._reported_usd = Delivery.ANSWERED, result.cost_usd if result else None
        if not isinstance(result, capability.result):
            message = f"its reply is no answer to a {capability.name} request"
            raise Failure(ErrorKind.UNKNOWN, message, cost_uncertain=True)
        result = capability.screen(result, request.params, request.policy)
        if not result.warnings:
            return result
        return replace(result, warnings=[redact(w, self.provider.secrets) for w in result.warnings])

    def _give_up(self, why: str, cause: Cause) -> Attempt:
        return self._record(None, Failure(ErrorKind.TRANSIENT, why, cause, cost_uncertain=True))

    def _record(self, result: Result | None, failure: Failure | None) -> Attempt:
        provider, now = self.provider, time.monotonic()
        cost = cost_of(self._payment.reserved, self._delivery, failure, self._reported_usd)
        self._payment.settle(cost)
        if not failure:
            self._breaker.succeeded((now - self.timing.sent_at) * 1000)
        else:
            failure.message = redact(failure.message, provider.secrets)[:_MAX_ERROR_CHARS]
            blame = blame_for(failure.cause, self._delivery, cut_short=self._was_cut_short())
            if blame is Blame.PROVIDER:
                self._breaker.failed(failure)
            else:
                self._breaker.inconclusive()
        outcome: Outcome = "error" if not result else "empty" if result.is_empty else "won"
        latency_ms = round((now - self.timing.started_at) * 1000)
        who = (self._call.payer, provider.capability, provider.name)
        error_kind = failure.kind.value if failure else ""
        self._services.ledger.record(
            Entry(new_id(), time.time(), *who, outcome, error_kind, latency_ms, cost.amount)
        )
        return Attempt(
            provider=provider.name,
            capability=provider.capability,
            outcome=outcome,
            latency_ms=latency_ms,
            cost=cost.amount,
            cost_uncertain=cost.uncertain,
            failure=failure,
            result=result,
        )

    def _was_cut_short(self) -> bool:
        """It ran out of time, but a queue or earlier attempts had taken most of that time."""
        fair_s = min(self.provider.timeout, self._budget.seconds) / 2
        return self.timing.left_s <= 0 and self.timing.ends_at - self.timing.sent_at < fair_s
