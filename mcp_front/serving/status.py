"""A running kernel's workers, as `frugal status` shows them."""

from kernel import Kernel, health
from kernel.chain import Standing
from kernel.config import Config, Provider
from kernel.supervision.memory import Usage
from kernel.supervision.pool import Pool
from mcp_front.serving.control import Fields


def callable_providers(config: Config) -> list[Provider]:
    return [
        provider
        for provider in config.workers.values()
        if not provider.missing
        and provider.name not in config.routing.policy(provider.capability).deny
    ]


async def describe_workers(kernel: Kernel) -> list[Fields]:
    """Those that could be called, and those that a reload has turned off but are not done."""
    supervisor = kernel.services.supervisor
    await kernel.services.books.refresh()  # Rests are shared with other kernels.
    usage = await supervisor.usage()
    standing = kernel.services.standing()
    providers = {provider.name: provider for provider in callable_providers(kernel.config)}
    providers |= {name: pool.provider for name, pool in supervisor.pools.items() if pool.processes}
    return [
        _describe(provider, supervisor.pools.get(name), usage, standing)
        for name, provider in providers.items()
    ]


def _describe(
    provider: Provider, pool: Pool | None, usage: dict[int, Usage], standing: Standing
) -> Fields:
    processes = pool.processes if pool else []
    weighed = [usage[process.keeper_pid] for process in processes if process.keeper_pid in usage]
    local_links = [process.link for process in processes]
    state, rest_s, note = _activity(pool), 0.0, ""
    record = standing.health.get(provider.account)
    if pool and pool.parked_s:
        state, rest_s, note = "parked", pool.parked_s, pool.last_fault
    elif record and record.rest_until > standing.now:
        state, rest_s = "resting", record.rest_until - standing.now
        note = health.describe_rest(record, standing.now).rpartition(", ")[0]
    elif pool and pool.last_fault:
        note = f"last lost because {pool.last_fault}"
    return {
        "name": provider.name,
        "capability": provider.capability,
        "state": state,
        "pids": [each.worker_pid for each in weighed if each.worker_pid],
        "remote": sum(link not in local_links for link in pool.links) if pool else 0,
        "memory_bytes": sum(each.memory_bytes for each in weighed),
        "restarts": pool.restarts if pool else 0,
        "calls_in_flight": pool.calls if pool else 0,
        "rest_remaining_s": round(rest_s, 1),
        "note": note,
    }


def _activity(pool: Pool | None) -> str:
    if not pool or not (pool.links or pool.processes):
        return "stopped"
    if any(not link.retiring for link in pool.links):
        return "busy" if pool.calls else "ready"
    return "starting" if is_starting(pool) else "stopping"


def is_starting(pool: Pool) -> bool:
    return any(not process.link and not process.ended.done() for process in pool.processes)
