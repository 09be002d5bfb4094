"""One pool for each provider, and the watchdog over all of them."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kernel.config import Config
from kernel.supervision.memory import MemoryUsage, measure_memory
from kernel.supervision.pool import Pool
from kernel.tasks import repeat, surviving

if TYPE_CHECKING:
    from kernel.supervision.remote import RemoteListener

# Workers' clocks count ticks, not time. So when a laptop sleeps, or the kernel is held up, no
# time passes for them and no worker is killed for it.
_TICK_S = 0.2
_MEASURE_BUSY_EVERY_S = 1.0
_MEASURE_IDLE_EVERY_S = 10.0
_STOP_WAIT_S = 2.0


class Supervisor:
    def __init__(self, config: Config, *, keep_warm: bool = False) -> None:
        self.pools: dict[str, Pool] = {}
        self._config = config
        self._keep_warm = keep_warm
        self._started = self._was_warm = False
        self._remote: RemoteListener | None = None
        self._watching: list[asyncio.Task[None]] = []

    def pool(self, name: str) -> Pool:
        if not self._watching:
            self._watching = [
                repeat("the watchdog", _TICK_S, self._tick),
                repeat("the memory watchdog", 0, self._limit_memory),
            ]
        if name not in self.pools:
            self.pools[name] = Pool(self._config.workers[name], self._config)
        return self.pools[name]

    def start(self) -> None:
        """Let remote workers join, if the config asks for it. Raises ConfigError."""
        if self._config.remote.listen:
            from kernel.supervision.remote import RemoteListener

            self._remote = RemoteListener(self._config, self.pool)
        self._started = True
        self._warm()

    async def load(self) -> None:
        """Import what starting a worker needs, off the loop, so that no client waits for it."""
        await asyncio.to_thread(import_module, "kernel.supervision.process")

    def is_warm(self) -> bool:
        """Stays true once it is: the chain gets around a provider that fails later."""
        if self._started and not any(pool.is_starting for pool in self.pools.values()):
            self._was_warm = True
        return self._was_warm

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for name, pool in self.pools.items():
            provider = config.workers.get(name) or replace(pool.provider, enabled=False)
            pool.reconfigure(provider, config)
        if self._remote:
            self._remote.reconfigure(config)
        self._warm()

    async def usage(self) -> dict[int, MemoryUsage]:
        """By reaper's pid."""
        pids = [process.reaper_pid for pool in self.pools.values() for process in pool.processes]
        if not pids:
            return {}
        return await asyncio.to_thread(measure_memory, pids)

    async def close(self) -> None:
        for task in self._watching:
            task.cancel()
        for pool in self.pools.values():
            pool.close()
        if exits := [process.exited for pool in self.pools.values() for process in pool.processes]:
            await asyncio.wait(exits, timeout=_STOP_WAIT_S)
        if self._remote:
            self._remote.close()

    def _tick(self) -> None:
        for name, pool in self.pools.items():
            with surviving(f"the watchdog of {name}"):  # One pool's fault must not stop the rest.
                pool.tick(_TICK_S, keep_warm=self._keep_warm)
        self.is_warm()
        self._warm()

    def _warm(self) -> None:
        if self._started and self._keep_warm:
            for provider in self._config.callable_providers():
                self.pool(provider.name).warm()

    async def _limit_memory(self) -> None:
        await self._until_worth_measuring()
        usage = await self.usage()
        for pool in self.pools.values():
            limit_mb = pool.provider.memory_limit_mb
            for process in pool.processes:
                used = usage.get(process.reaper_pid)
                if used and 0 < limit_mb * 2**20 < used.memory_bytes:
                    pool.end_for_memory(process, f"it exceeded its memory limit of {limit_mb} MB")

    async def _until_worth_measuring(self) -> None:
        """Measuring reads the whole process table, so do it seldom while nothing happens."""
        for _ in range(int(_MEASURE_IDLE_EVERY_S / _MEASURE_BUSY_EVERY_S)):
            await asyncio.sleep(_MEASURE_BUSY_EVERY_S)
            connections = (
                connection for pool in self.pools.values() for connection in pool.connections
            )
            if any(connection.idle_s <= _MEASURE_BUSY_EVERY_S for connection in connections):
                return
