"""One provider's attempt at one call: admit, wait for a slot, pay, send, perhaps retry, record."""

import asyncio
import time

from msgspec.structs import replace

from kernel import chain, screening, steps
from kernel.billing.accounting import Blame, Cost, Delivery, blame_for, cost_of
from kernel.billing.money import to_dollars
from kernel.billing.payment import Payment
from kernel.call import Attempt, Call, CallBudget
from kernel.chain import Candidate
from kernel.health.circuit_breaker import CircuitBreaker
from kernel.health.cooldowns import format_seconds
from kernel.health.latency import usual_worst_s
from kernel.ledger.records import Entry, Latency, new_id
from kernel.reasons import Reason, Skip
from kernel.redaction import redact
from kernel.services import Services
from kernel.supervision.connection import MachineBusy, WorkerConnection, WorkerLost
from kernel.supervision.pool import Pool
from kernel.timing import NEARLY_OVER_S, Timing
from protocol.capabilities import CAPABILITIES
from protocol.codec import BadFrame
from protocol.errors import MAX_BODY_CHARS, Cause, ErrorKind, Failure, declined
from protocol.messages import Reply, Request
from protocol.results import Result
from protocol.url_policy import parse_url

_MAX_ERROR_CHARS = 600
_BUSY_PAUSE_S = 0.5
# Only a reader on this machine knows whether the site or its own queue took the time, and it is
# slowest to say so when it is congested.
_LOCAL_READER_GRACE_S = 1.0


class _Skipped(Exception):
    """The provider turned out to be unavailable, and nothing was sent. Holds the Skip."""


class AttemptRunner:
    task: asyncio.Task[Attempt | Skip]  # these two are set by `start`
    timing: Timing

    def __init__(
        self, services: Services, call: Call, budget: CallBudget, candidate: Candidate
    ) -> None:
        self.candidate, self.provider = candidate, candidate.provider
        self._services, self._call, self._budget = services, call, budget
        self._payment = Payment(services, budget, candidate, call.payer)
        # The router starts a candidate that has a skip only to probe it.
        self._breaker = CircuitBreaker(services, self.provider, early=bool(candidate.skip))
        self._delivery = Delivery.UNSENT
        self._reported_usd: float | None = None
        self._site: tuple[str, int] | None = None
        self._is_admitted = False
        self._waiting_since: float | None = None
        self._retried: Failure | None = None  # the latest failure that was followed by a retry
        self._congestion: str | None = None  # what held up the latest request on this machine

    @property
    def late_in_s(self) -> float:
        """How long until a hedge may start, at the least."""
        timing = self.timing
        return timing.late_s if self._is_queued else timing.late_at - time.monotonic()

    @property
    def _pool(self) -> Pool:
        return self._services.supervisor.pool(self.provider.name)

    @property
    def _is_local_reader(self) -> bool:
        return self._site is not None and not self.provider.is_hosted

    @property
    def _is_queued(self) -> bool:
        since = self._waiting_since
        return since is not None and (bool(self._congestion) or self._pool.full_at >= since)

    def start(self) -> None:
        services, now = self._services, time.monotonic()
        # A cold worker's start is no part of its provider's usual time.
        usual = services.ledger.latency.get(self.provider.name) if self._pool.connections else None
        late_s = usual_worst_s(usual or Latency(), services.config.routing.hedge_after)
        self.timing = Timing(
            self.provider.timeout,
            self._budget.deadline,
            late_s,
            started_at=now,
            late_at=now + late_s,
        )
        self._payment.hold()
        self.task = asyncio.create_task(self._run())

    def abandon(self, why: str, *, overtaken: bool = False) -> Attempt:
        """Stop now. The record is made at once, since a cancelled caller cannot wait for it."""
        self.task.cancel()
        too_slow = overtaken and self.late_in_s <= 0
        return self._give_up(why, Cause.PROVIDER if too_slow else Cause.DECLINED)

    async def _run(self) -> Attempt | Skip:
        try:
            async with asyncio.timeout(self._budget.deadline - time.monotonic()):
                await self._admit()
                return self._record(await self._send_with_retries(), None)
        except _Skipped as skipped:
            return self._skip(skipped.args[0])
        except Failure as failure:
            return self._record(None, self._explained(failure.with_traceback(None)))
        except WorkerLost as lost:  # The supervisor deals with it; the provider is not at fault.
            if not lost.sent:
                self._delivery = Delivery.UNSENT
            return self._give_up(f"its worker failed: {lost}", Cause.DECLINED, lost.kind)
        except TimeoutError:
            if self._is_queued:
                return self._stop_waiting()
            message = f"timed out after {self.timing.used_s:.1f} s"
            if self._delivery is Delivery.UNSENT:
                message += " before the request was sent"
            elif self._is_local_reader and self.timing.queued_s:  # Too congested even to say so.
                waited = f", having waited {self.timing.queued_s:.1f} s in a queue"
                return self._give_up(message + waited, Cause.BUSY)
            timed_out = Failure(ErrorKind.TRANSIENT, message, cost_uncertain=True)
            return self._record(None, self._explained(timed_out))

    async def _admit(self) -> None:
        provider = self.provider
        if url := self._call.params.target_url:
            target, policy = parse_url(url), screening.policy_for(self._services.config, provider)
            self._site = target.host, target.port
            if why := await screening.why_withheld(provider, url, policy):
                raise _Skipped(Skip(provider.name, Reason.PRIVATE, why))
        self.timing.leave_out(self.timing.used_s, queued=False)
        if not await self._keep_pace():
            now, pacer = time.monotonic(), self._services.pacers[provider.name]
            wait_s = pacer.next_slot_at(provider.rate_limit, now) - now
            why = f"rate limited: the next free slot is in {format_seconds(wait_s)}"
            raise _Skipped(Skip(provider.name, Reason.COOLDOWN, why))

    async def _send_with_retries(self) -> Result:
        used = 0
        while True:
            try:
                return await self._send()
            except MachineBusy as busy:
                await self._pause(str(busy))
            except Failure as failure:
                if failure.cause is Cause.BUSY and not self.provider.is_paid:
                    await self._pause(failure.message)
                    if await self._keep_pace():
                        continue
                    raise
                asked_s = failure.retry_after_s or 0
                if failure.cause is Cause.RATE_LIMIT and 0 < asked_s <= steps.LONGEST_WAIT_S:
                    self._services.pacers[self.provider.name].slow_down(asked_s, time.monotonic())
                most = 0 if self._breaker.is_probe else self._services.config.limits.retries
                delay_s = steps.retry_delay(self.provider, failure, used, most, self.timing.left_s)
                if delay_s is None:
                    raise
                await asyncio.sleep(delay_s)
                if not await self._keep_pace():
                    raise
                used, self._retried = used + 1, failure

    async def _pause(self, congestion: str) -> None:
        """This machine held the request up, so all of its time so far was spent in a queue."""
        self._congestion, self._waiting_since = congestion, self.timing.started_at
        await asyncio.sleep(_BUSY_PAUSE_S)
        self._end_wait()

    def _end_wait(self) -> None:
        if (since := self._waiting_since) is not None:
            self.timing.leave_out(time.monotonic() - since, queued=self._is_queued)
        self._waiting_since = None

    async def _keep_pace(self) -> bool:
        longest_s = min(steps.LONGEST_WAIT_S, self.timing.left_s / 2)
        pacer = self._services.pacers[self.provider.name]
        wait_s = pacer.book(self.provider.rate_limit, time.monotonic(), longest_s)
        if wait_s:
            self.timing.late_at += wait_s
            await asyncio.sleep(wait_s)
            self.timing.leave_out(wait_s, queued=False)
        return wait_s is not None

    async def _send(self) -> Result:
        pool = self._pool
        while True:
            self._waiting_since = time.monotonic()
            connection, reply = await pool.borrow(self._site), None
            try:
                await self._clear_to_send()
                request = self._new_request()
                reply = await self._exchange(connection, request)
                return self._read(request, reply)
            except WorkerLost as lost:
                if lost.sent and isinstance(lost, MachineBusy):
                    why = f"its worker was overloaded: {lost}"
                    raise Failure(
                        ErrorKind.TRANSIENT, why, Cause.BUSY, cost_uncertain=True
                    ) from None
                if lost.sent:
                    raise
                self._delivery = Delivery.UNSENT  # It was already dead, so ask the next worker.
            except BadFrame as error:
                self._delivery = Delivery.UNSENT
                raise declined(f"the request cannot be sent: {error}") from None
            finally:
                pool.give_back(connection, self._site, answered=reply is not None)

    async def _clear_to_send(self) -> None:
        if self._is_queued and self._budget.time_left <= 0:
            raise TimeoutError
        self._check_still_eligible()
        if not self._is_admitted and not await self._breaker.admits():
            why = "cooling down while another call tests whether it has recovered"
            raise _Skipped(Skip(self.provider.name, Reason.COOLDOWN, why))
        self._is_admitted = True
        if skip := await self._payment.reserve():
            raise _Skipped(skip)
        self._end_wait()
        self._congestion = None

    async def _exchange(self, connection: WorkerConnection, request: Request) -> Reply:
        self._delivery, self.timing.sent_at = Delivery.SENT, time.monotonic()
        grace_s = _LOCAL_READER_GRACE_S if self._is_local_reader else 0
        async with asyncio.timeout(self.timing.ends_at + grace_s - time.monotonic()):
            return await connection.exchange(request)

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
        left_s = timing.ends_at - time.monotonic()
        if provider.is_paid and left_s < min(
            NEARLY_OVER_S, self._budget.seconds / 5, timing.timeout_s / 5
        ):
            raise TimeoutError  # Waiting took the time: this would be billed and never answered.
        return Request(
            id=new_id(),
            params=screening.params_for(provider, self._call.params),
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
            message = f"its reply holds no {capability.name} result"
            raise Failure(ErrorKind.UNKNOWN, message, cost_uncertain=True)
        result = capability.screen(result, request.params, request.policy)
        if not result.warnings:
            return result
        return replace(result, warnings=[redact(w, self.provider.secrets) for w in result.warnings])

    def _explained(self, failure: Failure) -> Failure:
        """A worker knows only of one request. Say what became of the whole attempt."""
        timing = self.timing
        if failure.kind is ErrorKind.FATAL:
            return failure
        if self._retried and timing.left_s <= 0:
            before = self._retried
            failure.message = (
                f"timed out after {timing.used_s:.1f} s while retrying; "
                f"the earlier error was: {before.message}"
            )
            failure.cause = Cause.PROVIDER if before.cause is Cause.RATE_LIMIT else before.cause
        if failure.cause in steps.SLOWNESS_CAUSES and steps.queue_took_its_time(
            timing.timeout_s, timing.queued_s, timing.allowed_s, timing.used_s
        ):
            failure.message += f", having waited {timing.queued_s:.1f} s for a free slot"
            failure.cause = Cause.BUSY
        return failure

    def _stop_waiting(self) -> Attempt | Skip:
        self._end_wait()
        why = (
            self._congestion
            or f"all its slots were in use (workers.{self.provider.name}.max_concurrency)"
        )
        why = f"waited {self.timing.queued_s:.1f} s in a queue: {why}"
        if self._delivery is Delivery.UNSENT:
            return self._skip(Skip(self.provider.name, Reason.BUSY, why))
        return self._give_up(why, Cause.BUSY)

    def _skip(self, skip: Skip) -> Skip:
        self._payment.settle(Cost())
        self._breaker.inconclusive()
        return skip

    def _give_up(self, why: str, cause: Cause, kind: ErrorKind = ErrorKind.TRANSIENT) -> Attempt:
        return self._record(None, Failure(kind, why, cause, cost_uncertain=True))

    def _record(self, result: Result | None, failure: Failure | None) -> Attempt:
        if self._is_queued:
            self._end_wait()
        provider, now = self.provider, time.monotonic()
        cost = cost_of(self._payment.reserved, self._delivery, failure, self._reported_usd)
        self._payment.settle(cost)
        if not failure:
            self._breaker.succeeded((now - self.timing.sent_at) * 1000)
        else:
            failure.message = redact(failure.message, provider.secrets)[:_MAX_ERROR_CHARS]
            if failure.body:
                body = redact(failure.body, provider.secrets)
                failure.body = body[:MAX_BODY_CHARS] + ("…" if body[MAX_BODY_CHARS:] else "")
            blame = blame_for(failure.cause, self._delivery, cut_short=self._was_cut_short())
            if blame is Blame.PROVIDER:
                self._breaker.failed(failure)
            else:
                self._breaker.inconclusive()
        outcome = steps.outcome_of(result, provider, self._call.params)
        on_bill = "empty" if outcome == "weak" else outcome  # Neither earns a saving.
        latency_ms = round((now - self.timing.started_at) * 1000)
        who = (self._call.payer, provider.capability, provider.name)
        error_kind = failure.kind.value if failure else ""
        self._services.ledger.record(
            Entry(new_id(), time.time(), *who, on_bill, error_kind, latency_ms, cost.amount)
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
        return self.timing.left_s <= 0 and self.timing.allowed_s < fair_s
