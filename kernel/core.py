"""The kernel as other packages see it. A call goes: cache, loop guard, then `Router`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable

from msgspec.structs import replace

from kernel import chain, explain, screening
from kernel.billing.budgets import Meter, all_meters
from kernel.billing.money import Nanos
from kernel.cache.loop_guard import LoopGuard
from kernel.cache.single_flight import SingleFlight
from kernel.cache.ttl_cache import CacheEntry, TtlCache
from kernel.call import Attempt, Call, CallBudget, RouteResult
from kernel.chain import Plan
from kernel.config import Config, ConfigError, Provider
from kernel.ledger.records import Entry, Health, new_id
from kernel.reasons import Problem, Reason
from kernel.routing import Progress, Router
from kernel.services import Services
from kernel.supervision.memory import MemoryUsage
from kernel.supervision.status import Status, describe_workers
from kernel.supervision.supervisor import Supervisor
from kernel.tasks import watched
from protocol.capabilities import CAPABILITIES
from protocol.errors import Failure


class Kernel:
    """Starts nothing until it is used. Make it inside the running loop, and close it there."""

    def __init__(self, config: Config, *, keep_warm: bool = False) -> None:
        self.on_entry: Callable[[Entry], None] = lambda _: None  # called with each ledger entry
        self._services = Services(config, Supervisor(config, keep_warm=keep_warm))
        self._services.ledger.on_entry = lambda entry: self.on_entry(entry)
        self.calls_in_flight = 0
        self._cache = TtlCache()
        self._flights: dict[Hashable, SingleFlight] = {}
        self._loop_guard = LoopGuard()
        self._warming: asyncio.Task[None] | None = None

    @property
    def config(self) -> Config:
        return self._services.config

    def start(self) -> None:
        """For a server: admit remote workers, and warm the local ones. Raises ConfigError."""
        self._services.supervisor.start()

    def warm_up(self, after_s: float) -> None:
        """Get ready for a first call: read the ledger, and start each chain's first worker."""
        if not self._warming or self._warming.done():
            self._warming = watched("warming up", self._warm_up(after_s))

    def new_budget(self, ceiling: Nanos | None = None) -> CallBudget:
        return CallBudget(self.config.limits.call_timeout, ceiling)

    async def route(
        self, call: Call, budget: CallBudget, progress: Progress = lambda _: None
    ) -> RouteResult:
        if self.calls_in_flight >= self.config.limits.max_calls:
            message = f"{self.calls_in_flight} calls are already in flight (limits.max_calls)"
            return RouteResult(problem=Problem(Reason.BUSY, message))
        if call.pin and (pinned := self.config.provider(call.pin)):
            call = replace(call, pin=pinned.name)
        self.calls_in_flight += 1
        try:
            if self.config.cache.ttl(call.params.capability) and not call.strategy:
                return await self._route_through_cache(call, budget, progress)
            return await self._route_guarded(call, budget, progress)
        finally:
            self.calls_in_flight -= 1

    async def plan(self, call: Call | str, ceiling: Nanos | None = None) -> Plan:
        """The chain as it would run now. Given a capability's name, it lists all its providers."""
        await self._services.ledger.refresh_fully()
        config, error, host = self.config, self._services.ledger.last_error, None
        snapshot = replace(self._services.snapshot(), ledger_error=error)
        meters = tuple(meter for meter in self._meters() if not meter.provider)
        fallback = []
        if isinstance(call, str):
            call = Call(CAPABILITIES[call].make_params(""))
            candidates = chain.overview(config, call, snapshot)
        else:
            try:
                host = screening.checked_host(config, call)
            except Failure as refusal:
                return Plan([], explain.refused(refusal), meters, error)
            providers = chain.providers_for(config, call, [call.params.capability], host)
            money_left = self.new_budget(ceiling).money_left
            candidates = chain.plan(config, call, providers, snapshot, money_left)
            browsers = chain.fallback_for(config, call, host)
            fallback = chain.plan(config, call, browsers, snapshot, money_left)
        skips = [candidate.skip for candidate in candidates if candidate.skip]
        is_blocked = len(skips) == len(candidates)
        problem = explain.nobody_to_ask(config, call, skips, host) if is_blocked else None
        return Plan(candidates, problem, meters, error, fallback)

    async def budgets(self) -> list[Meter]:
        """Every budget and what was spent of it. Empty while the ledger cannot be used."""
        await self._services.ledger.refresh_fully()
        return self._meters()

    def status(self) -> Status:
        """From memory, so without pids or memory use."""
        return self._status({})

    async def measured_status(self) -> Status:
        await self._services.ledger.refresh()  # Cooldowns are shared with other kernels.
        return self._status(await self._services.supervisor.usage())

    async def check_worker(self, name: str) -> str | None:
        """Start a provider's worker, and return the fault if it does not start."""
        return await self._services.supervisor.pool(name).check()

    def restart(self, name: str) -> bool:
        """Replace a provider's workers and end its cooldown. Returns whether any was running."""
        account = self.config.workers[name].account
        self._services.ledger.record_health(account, Health(changed_at=time.time()))
        return self._services.supervisor.pool(name).restart()

    def reload(self, config: Config) -> None:
        """Raises ConfigError, with the old config still in force."""
        if (config.ledger, config.remote) != (self.config.ledger, self.config.remote):
            raise ConfigError(f"{config.path}: a change to [ledger] or [remote] needs a restart")
        self._services.config = config
        self._services.supervisor.reconfigure(config)
        self._cache.keep_only(self.still_allows)
        self._cache.shrink(config.cache.max_entries * config.cache.enabled, config.cache.max_mb)

    def still_allows(self, entry: CacheEntry) -> bool:
        """Whether a kept answer may be served under the config now in force."""
        assert entry.result.answer
        return screening.still_allowed(self.config, entry.config, entry.call, entry.result.answer)

    def record_trimmed(self, call: Call, answer: Attempt, chars: int) -> None:
        """For the bill: characters that paging or focus left out, or later handed over."""
        who = (call.payer, answer.capability, answer.provider)
        self._services.ledger.record(
            Entry(new_id(), time.time(), *who, "trimmed", chars_kept_out=chars)
        )

    async def flush(self) -> None:
        """Wait briefly until the calls so far are in the ledger."""
        await self._services.ledger.flush()

    async def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        await self._services.supervisor.close()
        await self._services.ledger.close()

    async def _warm_up(self, after_s: float) -> None:
        await asyncio.sleep(after_s)
        supervisor = self._services.supervisor
        # The ledger comes first, since cooldowns and budgets decide who leads a chain.
        await asyncio.gather(self._services.ledger.refresh(), supervisor.load())
        config, snapshot = self.config, self._services.snapshot()
        for capability in CAPABILITIES.values():
            candidates = chain.overview(config, Call(capability.make_params("")), snapshot)
            first = next((each.provider for each in candidates if not each.skip), None)
            if first and _may_start_unasked(first):
                supervisor.pool(first.name).warm_if_cold()

    def _meters(self) -> list[Meter]:
        spend = self._services.snapshot().spend
        return all_meters(self.config, spend) if spend else []

    def _status(self, usage: dict[int, MemoryUsage]) -> Status:
        supervisor, ledger = self._services.supervisor, self._services.ledger
        workers = describe_workers(self.config, supervisor.pools, ledger.health, usage)
        return Status(self.calls_in_flight, ledger.last_error, supervisor.is_warm(), workers)

    async def _route_through_cache(
        self, call: Call, budget: CallBudget, progress: Progress
    ) -> RouteResult:
        key = (call.params, call.pin or None)
        while budget.time_left > 0:
            ttl_s = self.config.cache.ttl(call.params.capability)
            entry = self._cache.get(key, ttl_s, time.monotonic())
            cached = entry.result.result if entry else None
            if entry and cached and (not call.reuse_if or call.reuse_if(cached)):
                self._record_hit(call, entry.result)
                return entry.replay()
            flight = self._flights.get(key)
            if not flight or not flight.is_open:
                route = self._route_and_cache(key, call, budget, progress)
                flight = self._flights[key] = SingleFlight(route, budget, call.payer)
                flight.task.add_done_callback(lambda _: self._forget_finished(key))
            if result := await flight.wait(call, budget):
                if result.cache_age_s is not None:
                    self._record_hit(call, flight.task.result())
                return result
        return RouteResult(problem=explain.deadline_exceeded(budget))

    async def _route_and_cache(
        self, key: Hashable, call: Call, budget: CallBudget, progress: Progress
    ) -> RouteResult:
        config = self.config
        result = await self._route_guarded(call, budget, progress)
        answer, entry = result.answer, CacheEntry(call, result, config, time.monotonic())
        won = answer and answer.outcome == "won" and answer.capability == call.params.capability
        if won and self.still_allows(entry):
            self._cache.put(key, entry, self.config.cache.max_entries, self.config.cache.max_mb)
        return result

    def _forget_finished(self, key: Hashable) -> None:
        if key in self._flights and self._flights[key].task.done():
            del self._flights[key]

    async def _route_guarded(
        self, call: Call, budget: CallBudget, progress: Progress
    ) -> RouteResult:
        def route() -> Awaitable[RouteResult]:
            return Router(self._services, call, budget, progress).run()

        limit, window_s = self.config.routing.loop_limit, self.config.routing.loop_window
        if not limit or call.loop_key is None:
            return await route()
        key = (call.caller, call.loop_key)
        result = await self._loop_guard.run(key, limit, window_s, budget, route)
        return result or RouteResult(problem=explain.deadline_exceeded(budget))

    def _record_hit(self, call: Call, original: RouteResult) -> None:
        assert original.answer
        who = (call.payer, call.params.capability, original.answer.provider)
        self._services.ledger.record(
            Entry(new_id(), time.time(), *who, "cached", saved=original.answer.cost)
        )


def _may_start_unasked(provider: Provider) -> bool:
    """A browser is too heavy, and to start another MCP server is to call it."""
    is_browser = provider.capability == "browse" and not provider.is_hosted
    mcp = provider.options.get("mcp")
    return not is_browser and not (isinstance(mcp, dict) and mcp.get("command"))
