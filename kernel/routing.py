"""The loop that takes one call down its chain. It owns the clock; `chain` and `steps` decide."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from kernel import chain, explain, screening, steps
from kernel.attempt import AttemptRunner
from kernel.billing.money import Nanos
from kernel.call import Attempt, Call, CallBudget, RouteResult
from kernel.chain import Candidate
from kernel.health.circuit_breaker import CircuitBreaker
from kernel.reasons import Problem, Reason, Skip
from kernel.services import Services
from protocol.errors import Cause, ErrorCode, Failure

Progress = Callable[[str], None]


class Router:
    def __init__(
        self, services: Services, call: Call, budget: CallBudget, progress: Progress
    ) -> None:
        self._services, self._call, self._budget, self._progress = services, call, budget, progress
        self._host: str | None = None
        self._running: list[AttemptRunner] = []
        self._attempts: list[Attempt] = []
        self._skips: dict[str, Skip] = {}
        # Keyed with the price: a provider whose free calls just ran out may be tried as paid.
        self._skipped_late: set[tuple[str, Nanos]] = set()
        self._answer: tuple[Attempt, Candidate] | None = None
        self._fatal: Attempt | None = None
        self._busy: Problem | None = None
        self._open_circuits: list[Candidate] = []  # among which this call has probed one

    async def run(self) -> RouteResult:
        try:
            self._host = screening.checked_host(self._services.config, self._call)
        except Failure as refusal:
            return RouteResult(problem=explain.refused(refusal))
        await self._services.ledger.refresh(self._budget.time_left / 2)
        try:
            await self._follow_chain()
        finally:
            self._abandon_the_rest()
        self._allow_for_outage()
        result = self._conclude()
        if any(attempt.failure for attempt in result.attempts):
            await self._services.ledger.settled(self._budget.time_left)
        url, problem = self._call.params.target_url, result.problem
        if url and problem and problem.code is ErrorCode.GONE:
            copy = await screening.archive_url(self._services.config, url, self._budget.time_left)
            return replace(result, problem=replace(problem, archive_url=copy))
        return result

    async def _follow_chain(self) -> None:
        while self._running or self._budget.time_left > 0:
            if not self._running and not await self._start_next():
                return
            await self._wait_and_hedge()
            # Take all that finished: abandoning one would record it twice.
            finished = [runner for runner in self._running if runner.task.done()]
            if any([self._take(runner) for runner in finished]):  # noqa: C419
                return

    async def _start_next(self) -> bool:
        may_wait_to_probe = not self._call.pin
        while True:
            untried = self._untried()
            for candidate in untried:
                if not candidate.skip:
                    self._start(candidate)
                    return True
                self._skips[candidate.provider.name] = candidate.skip
            wait_s = steps.cooldown_worth_waiting(untried, self._budget.time_left)
            if wait_s is None and not self._attempts and not self._open_circuits:
                wait_s = self._probe_early(untried)
                if self._running or not may_wait_to_probe:
                    return bool(self._running)
                may_wait_to_probe = False
            if wait_s is None or wait_s > self._budget.time_left:
                return False
            await asyncio.sleep(wait_s)

    def _probe_early(self, untried: list[Candidate]) -> float | None:
        """With no other provider left, probe one in cooldown, or say how soon one may be."""
        snapshot, probed_at = self._services.snapshot(), self._services.probed_at
        if not (circuits := steps.open_circuits(untried, snapshot)):
            return None
        capability = self._call.params.capability
        if wait_s := steps.wait_before_probe(circuits, snapshot, probed_at.get(capability, 0)):
            return wait_s
        self._open_circuits, probed_at[capability] = circuits, snapshot.now
        self._start(circuits[0])
        return None

    def _allow_for_outage(self) -> None:
        """Forget failures that had one cause: this machine is offline, or an answer shows it was.

        On connections that were already open, being offline shows only as time-outs.
        """
        names, tried = set(), {attempt.provider for attempt in self._attempts}
        together = self._services.failed_together[self._call.params.capability]
        if self._answer:
            names = {candidate.provider.name for candidate in self._open_circuits[1:]}
            if self._answer[0].provider in together:
                names |= together - tried
                together.clear()
        elif steps.shows_outage(self._attempts):
            names = tried
        else:
            together |= steps.failed_together(self._attempts)
        for name in names:
            if provider := self._services.config.workers.get(name):
                CircuitBreaker(self._services, provider).forget_failures()

    async def _wait_and_hedge(self) -> None:
        newest, tasks = self._running[-1], [runner.task for runner in self._running]
        while self._services.config.routing.hedge_after and (timeout := newest.late_in_s) > 0:
            done, _ = await asyncio.wait(tasks, timeout=timeout, return_when="FIRST_COMPLETED")
            if done:
                return
        may_hedge = self._services.config.routing.hedge_after and self._budget.time_left > 0
        if may_hedge and (hedge := steps.hedge_for(newest.candidate, self._untried())):
            self._start(hedge)
        else:
            await asyncio.wait(tasks, return_when="FIRST_COMPLETED")

    def _start(self, candidate: Candidate) -> None:
        name = candidate.provider.name
        if self._running:
            self._progress(f"{self._running[-1].provider.name} is slow; also trying {name}")
        elif self._attempts:
            last = self._attempts[-1]
            self._progress(f"{last.provider} {last.ending}; trying {name}")
        self._skips.pop(name, None)
        runner = AttemptRunner(self._services, self._call, self._budget, candidate)
        runner.start()
        self._running.append(runner)

    def _take(self, runner: AttemptRunner) -> bool:
        """Record how an attempt ended, and return whether that ends the chain."""
        self._running.remove(runner)
        outcome, candidate = runner.task.result(), runner.candidate
        if isinstance(outcome, Skip):
            self._skips[outcome.provider] = outcome
            self._skipped_late.add((outcome.provider, candidate.price))
            if outcome.reason is Reason.BUSY:
                self._busy = _busy(outcome.provider, outcome.why)
            return bool(self._busy) and not self._running
        self._attempts.append(outcome)
        ends_chain = steps.ends_chain(outcome, candidate.provider)
        if not outcome.failure:
            if not self._answer or steps.replaces(outcome, self._answer[0]):
                self._answer = outcome, candidate
        elif outcome.failure.cause is Cause.BUSY:
            self._busy = _busy(outcome.provider, outcome.failure.message)
        elif ends_chain:
            self._fatal = outcome
        return ends_chain or (bool(self._busy) and not self._running)

    def _abandon_the_rest(self) -> None:
        winner = self._answer[0] if self._answer and self._answer[0].outcome == "won" else None
        for runner in list(self._running):
            if runner.task.done():
                self._take(runner)
            elif winner:
                lost = runner.abandon(
                    f"cancelled: {winner.provider} answered first", overtaken=True
                )
                self._attempts.insert(self._attempts.index(winner), lost)
            else:
                self._attempts.append(runner.abandon("cancelled"))

    def _untried(self) -> list[Candidate]:
        tried = {attempt.provider for attempt in self._attempts}
        tried |= {runner.provider.name for runner in self._running}
        config, snapshot = self._services.config, self._services.snapshot()
        if any(skip.reason is Reason.LEDGER for skip in self._skips.values()):
            # A ledger that was only slow reports no error, yet free allowances cannot be checked.
            snapshot = replace(snapshot, spend=None)
        call, host = self._call, self._host
        providers = chain.providers_for(config, call, [call.params.capability], host)
        if any(attempt.needs_js for attempt in self._attempts):
            providers += [p for p in chain.fallback_for(config, call, host) if p not in providers]
        # Name the many providers that have no key only if there is no other.
        providers = [provider for provider in providers if not provider.missing] or providers
        providers = [provider for provider in providers if provider.name not in tried]
        candidates = chain.plan(config, call, providers, snapshot, self._budget.money_left)
        return [c for c in candidates if (c.provider.name, c.price) not in self._skipped_late]

    def _conclude(self) -> RouteResult:
        config, snapshot = self._services.config, self._services.snapshot()
        attempts, skips = tuple(self._attempts), tuple(self._skips.values())
        if self._answer:
            answer, candidate = self._answer
            warnings = explain.answer_notices(config, self._call, candidate, attempts, snapshot)
            about_money = explain.budget_notices(
                config, self._call, candidate.provider, skips, snapshot
            )
            return RouteResult(answer, None, attempts, skips, warnings, about_money)
        if self._busy and not self._fatal:
            problem = self._busy
        elif self._budget.time_left <= 0 and not self._fatal:
            problem = explain.deadline_exceeded(self._budget)
        elif attempts:
            browsers = chain.browsers_for(config, self._call, self._host)
            problem = explain.all_failed(attempts, self._fatal, browsers)
        else:
            problem = explain.nobody_to_ask(config, self._call, skips, self._host)
        return RouteResult(None, problem, attempts, skips)


def _busy(provider: str, why: str) -> Problem:
    return Problem(Reason.BUSY, f"busy: this machine is too loaded to run {provider}: {why}")
