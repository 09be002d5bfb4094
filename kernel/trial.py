"""One provider's try at one call: admit, borrow a worker, pay, send, perhaps retry, record."""

import asyncio
import time
from itertools import count
from typing import NoReturn

from msgspec.structs import replace

from kernel import chain, health, screening, steps
from kernel.call import Attempt, Call, CallBudget, Outcome, Reason, Skip
from kernel.chain import Candidate
from kernel.checkup import Checkup
from kernel.ledger.records import Entry, Latency, new_id
from kernel.money import to_dollars
from kernel.payment import Payment
from kernel.redaction import redact
from kernel.services import Services
from kernel.supervision.link import WorkerLost
from protocol.errors import Cause, ErrorKind, Failure
from protocol.messages import Reply, Request
from protocol.params import BrowseParams, ExtractParams, Params, SearchParams
from protocol.results import Hits, Result
from protocol.url_policy import parse_url

_MAX_ERROR_CHARS = 600
_NEARLY_OVER_S = 0.15


class _PassedOver(Exception):
    """The provider turned out not to be available, and nothing was sent."""


class Trial:
    """Runs as `task`, whose result is an Attempt, or a Skip if nothing could be sent."""

    def __init__(self, services: Services, call: Call, tab: CallBudget, offer: Candidate) -> None:
        self.offer = offer
        self._services, self._call, self._tab = services, call, tab
        self._provider = provider = offer.provider
        self._params = _params_for(call.params, provider.capability)
        self._policy = screening.policy_for(services.config, provider)
        self._pool = services.supervisor.pool(provider.name)
        self._payment = Payment(services, tab, offer, call.payer)
        self._checkup = Checkup(services, provider)
        self._started = time.monotonic()
        self._ends = min(self._started + provider.timeout, tab.deadline)
        self._sent: float | None = None  # while a request is out, and after its reply
        self._reported_usd: float | None = None
        self._answered = False

        # A cold worker's start is no part of its provider's usual time.
        usual = services.books.latency.get(provider.name) if self._pool.links else None
        hedge_after_s = services.config.routing.hedge_after
        self.late_at = self._started + health.usual_worst_s(usual or Latency(), hedge_after_s)
        self.task = asyncio.create_task(self._run())

    def abandon(self, why: str, *, too_slow: bool = False) -> Attempt:
        """Stop now. The record is made at once, since a cancelled caller cannot wait for it."""
        self.task.cancel()
        blamed = too_slow and self._sent and time.monotonic() >= self.late_at
        cause = Cause.PROVIDER if blamed else Cause.DECLINED
        return self._record(Failure(ErrorKind.TRANSIENT, why, cause, cost_uncertain=True))

    async def _run(self) -> Attempt | Skip:
        try:
            async with asyncio.timeout(self._ends - time.monotonic()):
                await self._admit()
                return self._record(await self._send_with_retries())
        except _PassedOver as passed:
            self._payment.settle(billed=False)
            self._checkup.inconclusive()
            return Skip(self._provider.name, *passed.args)
        except Failure as failure:
            return self._record(failure)
        except WorkerLost as lost:
            # The supervisor deals with workers; their faults do not rest the provider.
            self._sent = self._sent if lost.sent else None
            message, cause = f"its worker failed: {lost}", Cause.DECLINED
        except TimeoutError:
            message = f"timed out after {self._ends - self._started:.1f} s"
            message += "" if self._sent else " without being sent"
            cause = Cause.PROVIDER if self._sent else Cause.DECLINED
        return self._record(Failure(ErrorKind.TRANSIENT, message, cause, cost_uncertain=True))

    async def _admit(self) -> None:
        if not isinstance(self._params, SearchParams):
            target = parse_url(self._params.url)
            if why := await screening.why_withheld(self._provider, target, self._policy):
                _pass_over(Reason.PRIVATE, why)
        if not await self._checkup.begin():
            _pass_over(Reason.COOLDOWN, "another call is finding out if it has recovered")

    async def _send_with_retries(self) -> Result:
        if not await self._wait_for_turn():
            _pass_over(Reason.COOLDOWN, "its rate limit leaves no turn soon enough")
        for retries_used in count():
            try:
                return await self._send()
            except Failure as failure:
                asked_s = failure.retry_after_s or 0
                if failure.cause is Cause.RATE_LIMIT and 0 < asked_s <= steps.LONGEST_WAIT_S:
                    self._services.pacers[self._provider.name].slow_down(asked_s, time.monotonic())
                retries = 0 if self._checkup.is_probe else self._services.config.limits.retries
                delay_s = steps.retry_delay(
                    self._provider, failure, retries_used, retries, self._time_left()
                )
                if delay_s is None:
                    raise
                await asyncio.sleep(delay_s)
                if not await self._wait_for_turn():
                    raise
        raise AssertionError("count() does not end")

    async def _wait_for_turn(self) -> bool:
        longest_s = min(steps.LONGEST_WAIT_S, self._time_left() / 2)
        pacer = self._services.pacers[self._provider.name]
        wait_s = pacer.book(self._provider.rate_limit, time.monotonic(), longest_s)
        if wait_s:
            self.late_at += wait_s
            await asyncio.sleep(wait_s)
        return wait_s is not None

    async def _send(self) -> Result:
        must_reserve = self._provider.is_paid
        while True:
            link, reply = await self._pool.borrow(), None
            try:
                self._check_still_eligible()
                if must_reserve and (refusal := await self._payment.reserve()):
                    _pass_over(refusal.reason, refusal.why)
                must_reserve = False
                reply = await link.exchange(self._request())
                return self._read(reply)
            except WorkerLost as lost:
                if lost.sent:
                    raise
                self._sent = None  # It was already dead, so its successor may have the request.
            finally:
                self._pool.give_back(link, answered=reply is not None)

    def _check_still_eligible(self) -> None:
        """While we waited for a turn or a worker, a reload or another call may have barred it."""
        config = self._services.config
        provider = config.workers.get(self._provider.name, self._provider)
        skip = chain.why_skipped(config, provider, 0, self._services.standing(), 0)
        if not skip or skip.passes_in_s:  # The pacer deals with a rate limit.
            return
        if skip.reason is Reason.COOLDOWN and self._checkup.is_probe:
            return
        if self._sent:
            message = f"failed, and was not retried: {skip.why}"
            raise Failure(ErrorKind.TRANSIENT, message, Cause.DECLINED)
        _pass_over(skip.reason, skip.why)

    def _request(self) -> Request:
        left_s, allowed_s = self._ends - time.monotonic(), self._ends - self._started
        if self._provider.is_paid and left_s < min(_NEARLY_OVER_S, allowed_s / 5):
            raise TimeoutError  # Waiting took the time: this would be billed and never answered.
        self._sent = time.monotonic()
        reserved_usd = to_dollars(self._provider.cost_per_call)
        timeout_ms = max(1, int(left_s * 1000))
        return Request(new_id(), self._params, timeout_ms, reserved_usd, self._policy)

    def _read(self, reply: Reply) -> Result:
        self._answered = reply.error is None
        if outcome := reply.error or reply.search or reply.page:
            self._reported_usd = outcome.cost_usd
        if reply.error:
            raise reply.error.as_failure()
        if isinstance(self._params, SearchParams):
            if reply.search:
                return screening.screen_hits(reply.search, self._params, self._policy)
        elif reply.page:
            return screening.screen_page(reply.page, self._params, self._policy)
        message = f"its reply is no answer to a {self._params.capability} request"
        raise Failure(ErrorKind.UNKNOWN, message, cost_uncertain=True)

    def _record(self, outcome: Result | Failure) -> Attempt:
        provider, failure, result = self._provider, None, None
        verdict: Outcome = "error"
        if isinstance(outcome, Failure):
            failure = outcome.with_traceback(None)
            failure.message = redact(failure.message, provider.secrets)[:_MAX_ERROR_CHARS]
        else:
            result = replace(
                outcome, warnings=[redact(w, provider.secrets) for w in outcome.warnings]
            )
            verdict = "empty" if isinstance(result, Hits) and not result.hits else "won"
        uncertain = bool(failure and failure.cost_uncertain and self._sent and provider.is_paid)
        uncertain &= self._reported_usd is None
        billed = self._answered or uncertain or bool(self._reported_usd)
        cost = self._payment.settle(billed=billed, reported_usd=self._reported_usd)
        latency_ms = round((time.monotonic() - self._started) * 1000)
        if self._sent and not failure:
            self._checkup.succeeded((time.monotonic() - self._sent) * 1000)
        elif failure and not self._was_cut_short():
            self._checkup.failed(failure)
        else:
            self._checkup.inconclusive()
        error_kind = failure.kind.value if failure else ""
        who = (self._call.payer, provider.capability, provider.name)
        self._services.books.note(
            Entry(new_id(), time.time(), *who, verdict, error_kind, latency_ms, cost)
        )
        return Attempt(
            provider.name,
            provider.capability,
            verdict,
            latency_ms,
            cost,
            uncertain,
            failure,
            result,
        )

    def _was_cut_short(self) -> bool:
        """It ran out of time, but a queue or earlier attempts had taken most of that time."""
        fair_s = min(self._provider.timeout, self._tab.seconds) / 2
        return self._time_left() <= 0 and self._ends - (self._sent or self._ends) < fair_s

    def _time_left(self) -> float:
        return self._ends - _NEARLY_OVER_S - time.monotonic()


def _pass_over(reason: Reason, why: str) -> NoReturn:
    raise _PassedOver(reason, why)


def _params_for(params: Params, capability: str) -> Params:
    """A page may go to a reader of the other kind: by falling forward, or to its host's owner."""
    if isinstance(params, SearchParams) or params.capability == capability:
        return params
    return (BrowseParams if capability == "browse" else ExtractParams)(params.url, params.formats)
