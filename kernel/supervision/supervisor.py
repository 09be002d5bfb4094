"""One pool for each provider, and the watchdog that keeps time for all of them."""

import asyncio
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kernel.config import Config
from kernel.supervision.memory import Usage, measure
from kernel.supervision.pool import Pool

if TYPE_CHECKING:
    from kernel.supervision.remote import RemotePort

# Workers' clocks count ticks, not time. So when a laptop sleeps, or the kernel is held up, no
# time passes for them and nobody is killed for it.
_TICK_S = 0.2
_WEIGH_BUSY_EVERY_S = 1.0
_WEIGH_IDLE_EVERY_S = 10.0
_STOP_WAIT_S = 2.0


class Supervisor:
    def __init__(self, config: Config, *, keep_warm: bool = False) -> None:
        self.pools: dict[str, Pool] = {}
        self._config = config
        self._keep_warm = keep_warm
        self._remote: RemotePort | None = None
        self._watching: list[asyncio.Task[None]] = []

    def pool(self, name: str) -> Pool:
        if not self._watching:
            self._watching = [asyncio.create_task(w) for w in (self._tick(), self._limit_memory())]
        if name not in self.pools:
            self.pools[name] = Pool(self._config.workers[name], self._config)
        return self.pools[name]

    def listen(self) -> None:
        """Let remote workers join, if the config asks for it. Raises ConfigError."""
        if self._config.remote.listen:
            from kernel.supervision.remote import RemotePort

            self._remote = RemotePort(self._config, self.pool)

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for name, pool in self.pools.items():
            provider = config.workers.get(name) or replace(pool.provider, enabled=False)
            pool.reconfigure(provider, config)
        if self._remote:
            self._remote.reconfigure(config)

    async def usage(self) -> dict[int, Usage]:
        """By keeper's pid."""
        pids = [process.keeper_pid for pool in self.pools.values() for process in pool.processes]
        if not pids:
            return {}
        return await asyncio.to_thread(measure, pids)

    async def close(self) -> None:
        for task in self._watching:
            task.cancel()
        for pool in self.pools.values():
            pool.close()
        if exits := [process.exited for pool in self.pools.values() for process in pool.processes]:
            await asyncio.wait(exits, timeout=_STOP_WAIT_S)
        if self._remote:
            self._remote.close()

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_S)
            for pool in self.pools.values():
                pool.tick(_TICK_S, keep_warm=self._keep_warm)

    async def _limit_memory(self) -> None:
        while True:
            await self._until_worth_weighing()
            usage = await self.usage()
            for pool in self.pools.values():
                limit_mb = pool.provider.memory_limit_mb
                for process in pool.processes:
                    used = usage.get(process.keeper_pid)
                    if used and 0 < limit_mb * 2**20 < used.memory_bytes:
                        process.end(f"it passed its memory limit of {limit_mb} MB")

    async def _until_worth_weighing(self) -> None:
        """Weighing reads the whole process table, so do it seldom while nothing happens."""
        for _ in range(int(_WEIGH_IDLE_EVERY_S / _WEIGH_BUSY_EVERY_S)):
            await asyncio.sleep(_WEIGH_BUSY_EVERY_S)
            links = (link for pool in self.pools.values() for link in pool.links)
            if any(link.idle_s <= _WEIGH_BUSY_EVERY_S for link in links):
                return
