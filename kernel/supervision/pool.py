"""One provider's workers: lending them to calls, restarting them, stopping idle ones."""

import asyncio
import logging
import os
import time
from collections.abc import Hashable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from kernel.config import Config, Provider
from kernel.supervision.connection import MachineBusy, WorkerBroken, WorkerConnection, WorkerLost
from kernel.supervision.fair_queue import FairQueue
from kernel.supervision.launch import Launch
from protocol.errors import is_shortage

if TYPE_CHECKING:
    from kernel.supervision.process import WorkerProcess

log = logging.getLogger(__name__)

# The wait before a restart, by crashes in a row. One crash more parks the provider.
_BACKOFF_S = (0.0, 0.1, 0.3, 0.9)
_DESCRIPTORS_TO_START = 20


class Pool:
    def __init__(self, provider: Provider, config: Config) -> None:
        self.provider = provider
        self.processes: list[WorkerProcess] = []  # until they have exited
        self.connections: list[WorkerConnection] = []  # local and remote
        self.restarts = 0
        self.last_fault: str | None = None
        self.full_at = 0.0  # when a call was last left waiting for a slot
        self._config = config
        self._launch = Launch.of(provider, config.environment)
        self._waiting: FairQueue[WorkerConnection] = FairQueue()
        self._crashes = 0
        self._last_loss = WorkerLost  # what `last_fault` is raised as
        self._next_start = 0.0
        self._fewer_slots, self._fewer_until = 0, 0.0  # in each worker, after a burst killed one

    @property
    def calls(self) -> int:
        return sum(connection.load for connection in self.connections) + len(self._waiting)

    @property
    def parked_s(self) -> float:
        """How long it will stay parked after a crash loop."""
        parked = self._crashes > len(_BACKOFF_S) and not self.connections
        return max(0, self._next_start - time.monotonic()) if parked else 0

    @property
    def is_starting(self) -> bool:
        return any(
            not process.connection and not process.ended.done() for process in self.processes
        )

    async def check(self) -> str | None:
        """Why no worker starts, if none does."""
        try:
            self.give_back(await self.borrow())
        except WorkerLost as lost:
            return str(lost)
        return None

    async def borrow(self, site: Hashable = None) -> WorkerConnection:
        """Wait for a slot in a worker, starting one if need be. Raises WorkerLost."""
        waiter = self._waiting.join(site)
        self._lend()
        try:
            return await waiter
        except asyncio.CancelledError:
            self._waiting.leave(site, waiter)
            if waiter.done() and not waiter.cancelled() and not waiter.exception():
                self.give_back(waiter.result(), site)
            raise

    def give_back(
        self, connection: WorkerConnection, site: Hashable = None, *, answered: bool = False
    ) -> None:
        self._waiting.release(site)
        connection.load -= 1
        connection.idle_s = 0
        if answered:
            self._crashes = 0
        self._lend()

    def add(self, connection: WorkerConnection) -> None:
        self.connections.append(connection)
        connection.closed.add_done_callback(lambda _: self._forget(connection))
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
            if process.connection:
                process.connection.retiring = True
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

    def end_for_memory(self, process: "WorkerProcess", fault: str) -> None:
        """Calls that were too much together go again, half as many at once."""
        if (connection := process.connection) and connection.load > 1:
            self._fewer_slots, self._crashes = connection.load // 2, 0
            self._fewer_until = time.monotonic() + self._config.limits.call_timeout
            connection.close(fault, MachineBusy)
        process.end(fault)

    def warm(self) -> None:
        """Start a worker ahead of need, unless there are enough or one has just crashed."""
        if len(self._serving()) < self.provider.processes:
            self._start()

    def warm_if_cold(self) -> None:
        if not self._serving() and not self.connections:
            self._start()

    def tick(self, passed_s: float, *, keep_warm: bool) -> None:
        rules = self._config.supervision
        for connection in self.connections:
            connection.tick(passed_s, rules.heartbeat_timeout)
        if time.monotonic() > self._fewer_until:
            self._fewer_slots = 0
        idle_limit_s = 0 if keep_warm else self.provider.idle_timeout
        for process in self.processes:
            if not process.connection:
                process.starting_s += passed_s
                if process.starting_s > rules.start_timeout:
                    process.end(
                        f"it started, but sent no `hello` message within {rules.start_timeout:g} s"
                    )
            elif not process.connection.load and (
                process.connection.retiring or 0 < idle_limit_s < process.connection.idle_s
            ):
                process.stop()
        self._lend()

    def close(self) -> None:
        self._fail_waiters("the kernel is stopping")
        for process in self.processes:
            process.stop()
        for connection in self.connections:
            connection.stop()

    def _lend(self) -> None:
        while self._waiting:
            usable = [
                connection
                for connection in self.connections
                if not connection.retiring and not connection.closed.done()
            ]
            connection = min(usable, key=lambda connection: connection.load, default=None)
            if not connection and self.provider.missing:  # A reload has disabled it.
                self._fail_waiters(self.provider.missing)
                return
            if not connection or connection.load:
                self._grow()
            if connection:
                each = self._fewer_slots or self.provider.max_concurrency
                free = sum(max(0, each - other.load) for other in usable)
                if not self._waiting.grant(connection, free, each * len(usable)):
                    self.full_at = time.monotonic()
                    return
                connection.load += 1
            elif not self.provider.command:
                self._fail_waiters("no remote worker is connected")
            elif self.parked_s and self.last_fault:
                self._waiting.fail_all(self._last_loss, self.last_fault)
            else:
                return

    def _serving(self) -> list["WorkerProcess"]:
        return [
            p
            for p in self.processes
            if not p.ended.done() and not (p.connection and p.connection.retiring)
        ]

    def _grow(self) -> None:
        serving = self._serving()
        if len(serving) < self.provider.processes and all(
            process.connection for process in serving
        ):
            self._start()

    def _start(self) -> None:
        if not self.provider.command or time.monotonic() < self._next_start:
            return
        try:
            _check_descriptors()
            # Imported late: a client waits for the tool list, which needs no ZeroMQ.
            from kernel.supervision.process import WorkerProcess

            process = WorkerProcess(self._launch, self.add)
        except Exception as error:  # Running out of descriptors or threads takes many forms.
            if not is_shortage(error):
                self._crashed(f"it could not be started: {error}", WorkerBroken, started=False)
            elif not self._serving() and all(each.retiring for each in self.connections):
                reason = getattr(error, "strerror", error)
                self._waiting.fail_all(MachineBusy, f"its worker cannot be started: {reason}")
            return
        log.debug("started a %s worker under pid %d", self.provider.name, process.reaper_pid)
        self.processes.append(process)
        process.ended.add_done_callback(partial(self._ended, process))
        process.exited.add_done_callback(lambda _: self.processes.remove(process))

    def _ended(self, process: "WorkerProcess", ended: asyncio.Future[str | None]) -> None:
        if fault := ended.result():
            lost = WorkerBroken if process.is_broken else WorkerLost
            self._crashed(fault, lost, started=bool(process.connection))
        self._lend()

    def _crashed(self, fault: str, lost: type[WorkerLost], *, started: bool) -> None:
        self.restarts += 1
        self._crashes += 1
        self.last_fault, self._last_loss = fault, lost
        parks = self._crashes > len(_BACKOFF_S)
        wait_s = max(self._config.routing.cooldown, 1) if parks else _BACKOFF_S[self._crashes - 1]
        self._next_start = time.monotonic() + wait_s
        then = f"; it keeps crashing, so its next start is in {wait_s:g} s" if parks else ""
        log.warning("a %s worker failed: %s%s", self.provider.name, fault, then)
        if not started and not self.connections:
            self._waiting.fail_all(lost, fault)

    def _forget(self, connection: WorkerConnection) -> None:
        self.connections.remove(connection)
        self._lend()

    def _fail_waiters(self, reason: str) -> None:
        self._waiting.fail_all(WorkerLost, reason)


def _check_descriptors() -> None:
    """Raises OSError if too few are left. libzmq would abort the whole process instead."""
    with ExitStack() as opened:
        for _ in range(_DESCRIPTORS_TO_START):
            opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
