"""A running kernel and its workers, as values for `frugal status` and the metrics."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from kernel.config import Config, Provider
from kernel.health.cooldowns import describe_cause
from kernel.ledger.records import Health
from kernel.supervision.memory import MemoryUsage
from kernel.supervision.pool import Pool


class WorkerStatus(NamedTuple):
    name: str
    capability: str
    state: str  # stopped, starting, ready, busy, stopping, resting or parked
    pids: list[int]
    remote: int
    connected: int  # local and remote
    memory_bytes: int
    restarts: int
    calls_in_flight: int
    cooldown_s: float
    note: str | None


class Status(NamedTuple):
    calls_in_flight: int
    ledger_error: str | None
    is_warm: bool
    workers: list[WorkerStatus]


def describe_workers(
    config: Config,
    pools: Mapping[str, Pool],
    health: Mapping[str, Health],
    usage: dict[int, MemoryUsage],
) -> list[WorkerStatus]:
    """Those that could be called, and those that a reload has turned off but are not done."""
    providers = {provider.name: provider for provider in config.callable_providers()}
    providers |= {name: pool.provider for name, pool in pools.items() if pool.processes}
    return [
        _describe(p, pools.get(name) or Pool(p, config), health.get(p.account, Health()), usage)
        for name, p in providers.items()
    ]


def _describe(
    provider: Provider, pool: Pool, health: Health, usage: dict[int, MemoryUsage]
) -> WorkerStatus:
    measured = [usage[p.reaper_pid] for p in pool.processes if p.reaper_pid in usage]
    local = [process.connection for process in pool.processes]
    cooldown_s = max(0.0, health.cooldown_until - time.time())
    state, note = _activity(pool), pool.last_fault and f"last failed because {pool.last_fault}"
    if pool.parked_s:
        state, cooldown_s = "parked", pool.parked_s
        note = f"paused because it keeps crashing ({pool.last_fault})"
    elif cooldown_s:
        state, note = "resting", describe_cause(health)
    return WorkerStatus(
        name=provider.name,
        capability=provider.capability,
        state=state,
        pids=[each.worker_pid for each in measured if each.worker_pid],
        remote=sum(connection not in local for connection in pool.connections),
        connected=len(pool.connections),
        memory_bytes=sum(each.memory_bytes for each in measured),
        restarts=pool.restarts,
        calls_in_flight=pool.calls,
        cooldown_s=cooldown_s,
        note=note,
    )


def _activity(pool: Pool) -> str:
    if not (pool.connections or pool.processes):
        return "stopped"
    if any(not connection.retiring for connection in pool.connections):
        return "busy" if pool.calls else "ready"
    return "starting" if pool.is_starting else "stopping"
