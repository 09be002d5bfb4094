"""The loop that takes one call down its chain. It owns the clock; `chain` and `steps` decide."""

import asyncio
import time
from collections.abc import Callable

from kernel import chain, explain, screening, steps
from kernel.call import Attempt, Call, CallBudget, Problem, Reason, RouteResult, Skip
from kernel.chain import Candidate
from kernel.money import Nanos
from kernel.services import Services
from kernel.trial import Trial
from protocol.errors import Cause, Failure

Progress = Callable[[str], None]


class Route:
    def __init__(self, services: Services, call: Call, tab: CallBudget, progress: Progress) -> None:
        self._services, self._call, self._tab, self._progress = services, call, tab, progress
        self._capabilities = [call.params.capability]
        self._host = ""
        self._running: list[Trial] = []
        self._attempts: list[Attempt] = []
        self._skips: dict[str, Skip] = {}
        # With the price, since one whose free calls have just run out may be offered again.
        self._passed_over: set[tuple[str, Nanos]] = set()
        self._answer: tuple[Attempt, Candidate] | None = None
        self._fatal: Attempt | None = None

    async def run(self) -> RouteResult:
        try:
            self._host = screening.checked_host(self._services.config, self._call)
        except Failure as refusal:
            return RouteResult(problem=Problem(Reason.UNFIXABLE, refusal.message))
        await self._services.books.refresh(self._tab.time_left / 2)
        try:
            await self._follow_chain()
        finally:
            self._abandon_the_rest()
        routed = self._conclude()
        if any(attempt.failure for attempt in routed.attempts):
            await self._services.books.settled(self._tab.time_left)
        return routed

    async def _follow_chain(self) -> None:
        while self._running or self._tab.time_left > 0:
            if not self._running and not await self._start_next():
                return
            await self._wait_and_hedge()
            # Take every finished trial, so that none is abandoned after it made its record.
            finished = [trial for trial in self._running if trial.task.done()]
            if any([self._take(trial) for trial in finished]):  # noqa: C419
                return

    async def _start_next(self) -> bool:
        while True:
            untried = self._untried()
            for offer in untried:
                if not offer.skip:
                    self._start(offer)
                    return True
                self._skips[offer.provider.name] = offer.skip
            wait_s = steps.rest_worth_waiting(untried, self._tab.time_left)
            if wait_s is None:
                return False
            await asyncio.sleep(wait_s)

    async def _wait_and_hedge(self) -> None:
        newest, tasks = self._running[-1], [trial.task for trial in self._running]
        while self._services.config.routing.hedge_after and time.monotonic() < newest.late_at:
            timeout = newest.late_at - time.monotonic()
            done, _ = await asyncio.wait(tasks, timeout=timeout, return_when="FIRST_COMPLETED")
            if done:
                return
        may_hedge = self._services.config.routing.hedge_after and self._tab.time_left > 0
        if may_hedge and (hedge := steps.hedge_for(newest.offer, self._untried())):
            self._start(hedge)
        else:
            await asyncio.wait(tasks, return_when="FIRST_COMPLETED")

    def _start(self, offer: Candidate) -> None:
        name = offer.provider.name
        if self._running:
            self._progress(f"{self._running[-1].offer.provider.name} is slow; also trying {name}")
        elif self._attempts:
            last = self._attempts[-1]
            ending = "failed" if last.failure else "found nothing"
            self._progress(f"{last.provider} {ending}; trying {name}")
        self._skips.pop(name, None)
        self._running.append(Trial(self._services, self._call, self._tab, offer))

    def _take(self, trial: Trial) -> bool:
        """Note how a trial ended, and return whether that ends the chain."""
        self._running.remove(trial)
        outcome, offer = trial.task.result(), trial.offer
        if isinstance(outcome, Skip):
            self._skips[outcome.provider] = outcome
            self._passed_over.add((outcome.provider, offer.price))
            return False
        self._attempts.append(outcome)
        ends_chain = steps.ends_chain(outcome, offer.provider)
        if not outcome.failure:
            if not self._answer or self._answer[0].outcome != "won":
                self._answer = outcome, offer
        elif ends_chain:
            self._fatal = outcome
        elif outcome.failure.cause is Cause.NEEDS_JS and self._call.falls_forward:
            self._capabilities = ["extract", "browse"]
        return ends_chain

    def _abandon_the_rest(self) -> None:
        winner = self._answer[0] if self._answer and self._answer[0].outcome == "won" else None
        for trial in list(self._running):
            if trial.task.done():
                self._take(trial)
            elif winner:
                lost = trial.abandon(f"cancelled: {winner.provider} answered first", too_slow=True)
                self._attempts.insert(self._attempts.index(winner), lost)
            else:
                self._attempts.append(trial.abandon("cancelled"))

    def _untried(self) -> list[Candidate]:
        tried = {attempt.provider for attempt in self._attempts}
        tried |= {trial.offer.provider.name for trial in self._running}
        config, standing = self._services.config, self._services.standing()
        providers = chain.candidates(config, self._call, self._capabilities, self._host)
        # Those with no key are many, and worth naming only if there is nobody else.
        providers = [provider for provider in providers if not provider.missing] or providers
        providers = [provider for provider in providers if provider.name not in tried]
        offers = chain.plan(config, self._call, providers, standing, self._tab.money_left)
        return [o for o in offers if (o.provider.name, o.price) not in self._passed_over]

    def _conclude(self) -> RouteResult:
        config, standing = self._services.config, self._services.standing()
        attempts, skips = tuple(self._attempts), tuple(self._skips.values())
        if self._answer:
            answer, offer = self._answer
            warnings = explain.answer_warnings(config, self._call, offer, attempts, standing)
            budget = explain.budget_warnings(config, offer.provider, skips, standing)
            return RouteResult(answer, None, attempts, skips, warnings, budget)
        if self._tab.time_left <= 0 and not self._fatal:
            problem = explain.deadline_exceeded(self._tab)
        elif attempts:
            problem = explain.all_failed(attempts, self._fatal)
        else:
            problem = explain.nobody_to_ask(config, self._call, skips, self._host)
        return RouteResult(None, problem, attempts, skips)
