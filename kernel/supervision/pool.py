"""One provider's workers: lending them to calls, restarting them, stopping idle ones."""

import asyncio
import logging
import time
from collections import deque
from functools import partial
from typing import TYPE_CHECKING

from kernel.config import Config, Provider
from kernel.supervision.launch import Launch
from kernel.supervision.link import Link, WorkerLost

if TYPE_CHECKING:
    from kernel.supervision.process import WorkerProcess

log = logging.getLogger(__name__)

# The wait before a restart, by crashes in a row. One crash more parks the provider.
_BACKOFF_S = (0.0, 0.1, 0.3, 0.9)


class Pool:
    def __init__(self, provider: Provider, config: Config) -> None:
        self.provider = provider
        self.processes: list[WorkerProcess] = []  # until they have exited
        self.links: list[Link] = []  # local and remote
        self.restarts = 0
        self.last_fault = ""
        self._config = config
        self._launch = Launch.of(provider, config.environment)
        self._waiting: deque[asyncio.Future[Link]] = deque()
        self._crashes = 0
        self._next_start = 0.0

    @property
    def calls(self) -> int:
        return sum(link.load for link in self.links) + sum(not w.done() for w in self._waiting)

    @property
    def parked_s(self) -> float:
        """How long it will stay parked after a crash loop."""
        parked = self._crashes > len(_BACKOFF_S) and not self.links
        return max(0, self._next_start - time.monotonic()) if parked else 0

    @property
    def is_starting(self) -> bool:
        return any(not process.link and not process.ended.done() for process in self.processes)

    async def check(self) -> str | None:
        """Why no worker starts, if none does."""
        try:
            self.give_back(await self.borrow())
        except WorkerLost as lost:
            return str(lost)
        return None

    async def borrow(self) -> Link:
        """Wait for a worker with room, starting one if need be. Raises WorkerLost."""
        turn: asyncio.Future[Link] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._lend()
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and not turn.exception():
                self.give_back(turn.result())
            raise

    def give_back(self, link: Link, *, answered: bool = False) -> None:
        link.load -= 1
        link.idle_s = 0
        if answered:
            self._crashes = 0
        self._lend()

    def add(self, link: Link) -> None:
        self.links.append(link)
        link.closed.add_done_callback(lambda _: self._forget(link))
        self._lend()

    def reconfigure(self, provider: Provider, config: Config) -> None:
        before, self._launch = self._launch, Launch.of(provider, config.environment)
        fewer = provider.processes < self.provider.processes
        self.provider, self._config = provider, config
        if before != self._launch or fewer or provider.missing:
            self.retire()

    def retire(self) -> None:
        """Replace the local workers: each finishes its calls, and new calls get a new one."""
        self._crashes, self._next_start = 0, 0.0
        for process in self.processes:
            if process.link:
                process.link.retiring = True
            else:
                process.stop()
        self._lend()

    def restart(self) -> bool:
        """As an operator asks. Returns whether a worker was running."""
        was_running = bool(self.processes)
        self.retire()
        if was_running:
            self.restarts += 1
            self.warm()
        return was_running

    def warm(self) -> None:
        """Start a worker ahead of need, unless there are enough or one has just crashed."""
        if len(self._serving()) < self.provider.processes:
            self._start()

    def tick(self, passed_s: float, *, keep_warm: bool) -> None:
        rules = self._config.supervision
        for link in self.links:
            link.tick(passed_s, rules.heartbeat_timeout)
        idle_limit_s = 0 if keep_warm else self.provider.idle_timeout
        for process in self.processes:
            if not process.link:
                process.starting_s += passed_s
                if process.starting_s > rules.start_timeout:
                    process.end(f"it sent no hello within {rules.start_timeout:g} s")
            elif not process.link.load and (
                process.link.retiring or 0 < idle_limit_s < process.link.idle_s
            ):
                process.stop()
        self._lend()

    def close(self) -> None:
        self._turn_away("the kernel is stopping")
        for process in self.processes:
            process.stop()
        for link in self.links:
            link.stop()

    def _lend(self) -> None:
        while self._waiting:
            if self._waiting[0].done():  # It gave up waiting.
                self._waiting.popleft()
                continue
            usable = [link for link in self.links if not link.retiring and not link.closed.done()]
            link = min(usable, key=lambda link: link.load, default=None)
            if not link and self.provider.missing:  # A reload has turned it off: start no other.
                self._turn_away(self.provider.missing)
                return
            if not link or link.load:
                self._grow()
            if link and link.load < self.provider.max_concurrency:
                link.load += 1
                self._waiting.popleft().set_result(link)
            elif not link and not self.provider.command:
                self._turn_away("no remote worker is connected")
            elif not link and self.parked_s:
                self._turn_away(self.last_fault)
            else:
                return

    def _serving(self) -> list["WorkerProcess"]:
        return [
            p for p in self.processes if not p.ended.done() and not (p.link and p.link.retiring)
        ]

    def _grow(self) -> None:
        serving = self._serving()
        if len(serving) < self.provider.processes and all(process.link for process in serving):
            self._start()

    def _start(self) -> None:
        if not self.provider.command or time.monotonic() < self._next_start:
            return
        try:
            # Imported late: a client waits for the tool list, which needs no ZeroMQ.
            from kernel.supervision.process import WorkerProcess

            process = WorkerProcess(self._launch, self.add)
        except Exception as error:  # Running out of descriptors or threads takes many forms.
            self._crashed(f"it could not be started: {error}", started=False)
            return
        log.debug("started a %s worker under pid %d", self.provider.name, process.keeper_pid)
        self.processes.append(process)
        process.ended.add_done_callback(partial(self._ended, process))
        process.exited.add_done_callback(lambda _: self.processes.remove(process))

    def _ended(self, process: "WorkerProcess", ended: asyncio.Future[str]) -> None:
        if fault := ended.result():
            self._crashed(fault, started=bool(process.link))
        self._lend()

    def _crashed(self, fault: str, *, started: bool) -> None:
        self.restarts += 1
        self._crashes += 1
        self.last_fault = fault
        parks = self._crashes > len(_BACKOFF_S)
        wait_s = max(self._config.routing.cooldown, 1) if parks else _BACKOFF_S[self._crashes - 1]
        self._next_start = time.monotonic() + wait_s
        then = f"; it keeps crashing, so it is parked for {wait_s:g} s" * parks
        log.warning("lost a %s worker: %s%s", self.provider.name, fault, then)
        if not started and not self.links:
            self._turn_away(fault)

    def _forget(self, link: Link) -> None:
        self.links.remove(link)
        self._lend()

    def _turn_away(self, reason: str) -> None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_exception(WorkerLost(reason))
