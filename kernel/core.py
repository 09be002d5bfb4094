"""The kernel as its front sees it. A call goes: cache, loop guard, then `Route`."""

import asyncio
import time
from collections.abc import Hashable

from msgspec.structs import replace

from kernel import chain, explain, screening
from kernel.call import Attempt, Call, CallBudget, Problem, Reason, RouteResult
from kernel.chain import Candidate
from kernel.config import Config, ConfigError
from kernel.ledger.records import Entry, Health, new_id
from kernel.money import Nanos
from kernel.reuse.loop_guard import LoopGuard
from kernel.reuse.sharing import Flight
from kernel.reuse.shelf import Kept, Shelf
from kernel.routing import Progress, Route
from kernel.services import Services
from kernel.supervision.supervisor import Supervisor
from protocol.params import SearchParams
from protocol.results import Page

# A page that was cut is kept for a while, cache or no cache, so that its parts line up.
_COPY_TTL_S = 600
_MAX_COPIES = 256
_MAX_COPIES_MB = 128


class Kernel:
    """Starts nothing until it is used. Make it inside the running loop, and close it there."""

    def __init__(self, config: Config, *, keep_warm: bool = False) -> None:
        self.services = Services(config, Supervisor(config, keep_warm=keep_warm))
        self.calls_in_flight = 0
        self._cache, self._copies = Shelf(), Shelf()
        self._flights: dict[Hashable, Flight] = {}
        self._loop_guard = LoopGuard()

    @property
    def config(self) -> Config:
        return self.services.config

    def new_budget(self, ceiling: Nanos | None = None) -> CallBudget:
        return CallBudget(self.config.limits.call_timeout, ceiling)

    async def route(
        self, call: Call, tab: CallBudget, progress: Progress = lambda _: None
    ) -> RouteResult:
        if self.calls_in_flight >= self.config.limits.max_calls:
            message = f"{self.calls_in_flight} calls are already in flight (limits.max_calls)"
            return RouteResult(problem=Problem(Reason.BUSY, message))
        if call.pin and (pinned := self.config.provider(call.pin)):
            call = replace(call, pin=pinned.name)
        self.calls_in_flight += 1
        try:
            if self.config.cache.ttl(call.params.capability) and not call.strategy:
                return await self._route_through_cache(call, tab, progress)
            return self._guard(call) or await Route(self.services, call, tab, progress).run()
        finally:
            self.calls_in_flight -= 1

    async def plan(self, call: Call, ceiling: Nanos | None = None) -> list[Candidate]:
        """The chain as it would run now, calling nobody. Raises a Failure for a refused URL."""
        await self.services.books.refresh()
        providers = chain.candidates(
            self.config, call, [call.params.capability], screening.checked_host(self.config, call)
        )
        money_left = self.new_budget(ceiling).money_left
        return chain.plan(self.config, call, providers, self.services.standing(), money_left)

    def keep_copy(self, call: Call, routed: RouteResult) -> None:
        assert routed.answer and isinstance(routed.result, Page)
        assert not isinstance(call.params, SearchParams)
        for url in {call.params.url, routed.result.url}:
            for capability in {call.params.capability, routed.answer.capability}:
                key = (call.caller, capability, url, call.params.formats)
                self._copies.put(key, call, routed, time.monotonic(), _MAX_COPIES, _MAX_COPIES_MB)
        asyncio.get_running_loop().call_later(_COPY_TTL_S + 1, self._drop_old_copies)

    def copy_for(self, call: Call) -> RouteResult | None:
        """The page as this caller last saw it, for its next part."""
        assert not isinstance(call.params, SearchParams)
        key = (call.caller, call.params.capability, call.params.url, call.params.formats)
        kept = self._copies.get(key, _COPY_TTL_S, time.monotonic())
        if not kept or not kept.routed.answer:
            return None
        pinned = self.config.provider(call.pin)
        fits = not call.pin or (pinned and pinned.name == kept.routed.answer.provider)
        return _from_shelf(kept) if fits else None

    def record_trimmed(self, call: Call, answer: Attempt, chars: int) -> None:
        """For the bill: characters that the agent was spared, or was handed after all."""
        who = (call.payer, answer.capability, answer.provider)
        self.services.books.note(
            Entry(new_id(), time.time(), *who, "trimmed", chars_kept_out=chars)
        )

    def restart(self, name: str) -> None:
        """Replace a provider's workers and end its rest."""
        self.services.supervisor.pool(name).retire()
        self.services.books.note_health(
            self.config.workers[name].account, Health(changed_at=time.time())
        )

    def reload(self, config: Config) -> None:
        """Raises ConfigError, with the old config still in force."""
        old = self.config
        if (config.ledger, config.remote) != (old.ledger, old.remote):
            raise ConfigError(f"{config.path}: a change to [ledger] or [remote] needs a restart")
        self.services.config = config
        self.services.supervisor.reconfigure(config)
        for shelf in (self._cache, self._copies):
            shelf.keep_only(
                lambda kept: screening.still_allowed(config, old, kept.call, kept.routed)
            )
        self._cache.shrink(config.cache.max_entries * config.cache.enabled, config.cache.max_mb)

    async def close(self) -> None:
        await self.services.supervisor.close()
        await self.services.books.close()

    async def _route_through_cache(
        self, call: Call, tab: CallBudget, progress: Progress
    ) -> RouteResult:
        key = (call.params, call.pin)
        while tab.time_left > 0:
            ttl_s = self.config.cache.ttl(call.params.capability)
            if kept := self._cache.get(key, ttl_s, time.monotonic()):
                self._note_hit(call, kept.routed)
                return _from_shelf(kept)
            flight = self._flights.get(key)
            if not flight or not flight.is_open:
                if refusal := self._guard(call):
                    return refusal
                flight = self._flights[key] = Flight(self._fly(key, call, tab, progress), tab)
                flight.task.add_done_callback(lambda _: self._forget_landed(key))
            if routed := await flight.wait(call, tab):
                if routed.cache_age_s is not None:
                    self._note_hit(call, flight.task.result())
                return routed
        return RouteResult(problem=explain.deadline_exceeded(tab))

    async def _fly(
        self, key: Hashable, call: Call, tab: CallBudget, progress: Progress
    ) -> RouteResult:
        config = self.config
        routed = await Route(self.services, call, tab, progress).run()
        answer, cache = routed.answer, self.config.cache
        is_whole = (
            answer and answer.outcome == "won" and answer.capability == call.params.capability
        )
        if is_whole and screening.still_allowed(self.config, config, call, routed):
            self._cache.put(key, call, routed, time.monotonic(), cache.max_entries, cache.max_mb)
        return routed

    def _drop_old_copies(self) -> None:
        now = time.monotonic()
        self._copies.keep_only(lambda kept: now - kept.at < _COPY_TTL_S)

    def _forget_landed(self, key: Hashable) -> None:
        if key in self._flights and self._flights[key].task.done():
            del self._flights[key]

    def _guard(self, call: Call) -> RouteResult | None:
        limit, window_s = self.config.routing.loop_limit, self.config.routing.loop_window
        key = (call.caller, call.loop_key)
        if call.loop_key is None or self._loop_guard.admits(key, limit, window_s, time.monotonic()):
            return None
        message = f"loop guard: this same call was made {limit} times in {window_s:g} s"
        return RouteResult(problem=Problem(Reason.LOOP, message))

    def _note_hit(self, call: Call, original: RouteResult) -> None:
        assert original.answer
        who = (call.payer, call.params.capability, original.answer.provider)
        self.services.books.note(
            Entry(new_id(), time.time(), *who, "cached", saved=original.answer.cost)
        )


def _from_shelf(kept: Kept) -> RouteResult:
    age_s = time.monotonic() - kept.at
    return RouteResult(kept.routed.answer, warnings=kept.routed.warnings, cache_age_s=age_s)
