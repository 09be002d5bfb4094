"""Several `--attach` windows, whose shared kernel is killed or frozen with paid calls in flight."""

import asyncio
import random
import signal
from contextlib import suppress
from functools import partial

import psutil

from tests.soak.checks import money, takeover
from tests.soak.clients import StdioCaller
from tests.soak.config import PAID, PROVIDERS, Budgets, ConfigVersion
from tests.soak.kernels import Home, comes_true
from tests.soak.processes import ProcessTree
from tests.soak.records import RunRecord, Takeover
from tests.support.frugal import is_alive
from tests.support.shared_kernel import shared_kernels

CHECKS = {"takeover": takeover.check, "money": money.check}

_WINDOWS = [f"window {number}" for number in range(1, 5)]
_CALLS_PER_CYCLE = 10_000  # `--calls` sizes the mixed scenario, and this one in proportion.
_BETWEEN_CALLS_S = 0.06
_MOST_IN_FLIGHT = 24
_GIVE_UP_S = 60  # A window may wait out a frozen kernel, and then a new one's start.
_RECOVERED_WITHIN_S = 90


async def run(calls, seed, say):
    cycles = max(1, calls // _CALLS_PER_CYCLE)
    # Serper's runs out. The other's only makes each request wait for its reservation.
    requests = {"serper": 20 * cycles, "mcp-http": 10**6}
    budgets = Budgets({name: n * PROVIDERS[name].price for name, n in requests.items()}, {})
    record = RunRecord("windows", seed, budgets)
    with Home(record, ConfigVersion(cache=False)) as home:
        windows = _Windows(home, record)
        measuring = asyncio.create_task(record.delay.measure({}))
        try:
            await windows.open_all()
            for number in range(1, cycles + 1):
                await windows.inject_each_fault()
                say(f"windows, cycle {number} of {cycles}: {len(record.calls):,} calls")
            await windows.close_all()
        finally:
            measuring.cancel()
            await windows.clear_up()
    return record


class _Windows:
    def __init__(self, home, run):
        self._home, self._run = home, run
        self._random = random.Random(f"{run.seed} windows")
        self._processes, self._trees = {}, {}  # by window, and by the kernel's pid
        self._in_flight = {}  # each call, by the task that makes it
        self._closed = set()

    async def open_all(self):
        await asyncio.gather(*map(self._open, _WINDOWS))
        with self._run.injecting("open the windows at once") as opening:
            await self._until_all_are_served()
        kernels = self._kernels()
        self._run.takeovers.append(Takeover(opening, kernels[0].pid, [k.pid for k in kernels]))

    async def inject_each_fault(self):
        if not await comes_true(lambda: len(self._kernels()) == 1):  # A resumed one takes 10 s.
            self._run.unrecovered.append(f"not one kernel, but {self._kernels()}")
        faults = [self._kill, partial(self._kill, frozen_s=1.5), self._pause, self._kill_window]
        for fault in [*self._random.sample(faults, len(faults)), self._freeze_for_good]:
            if len(kernels := self._kernels()) != 1 or self._run.unrecovered:
                return  # It has been recorded, and each further fault would only repeat it.
            calling = asyncio.create_task(self._keep_calling())
            try:
                await self._until_a_paid_call_is_in_flight()
                self._kernels()  # So that the workers started since are known.
                injection = await fault(kernels[0])
                await asyncio.sleep(0.3)  # Every window has calls for the next kernel.
            finally:
                calling.cancel()
            await asyncio.gather(*self._in_flight)
            await self._until_all_are_served()
            serving = [kernel.pid for kernel in self._kernels()]
            if injection.kind == "freeze kernel":
                serving = [pid for pid in serving if pid != kernels[0].pid]
                kernels[0].resume()  # It wakes to requests that its windows have given up on.
            self._run.takeovers.append(Takeover(injection, kernels[0].pid, serving))

    async def close_all(self):
        self._kernels()
        for caller in self._home.callers.values():
            caller.close()
        await comes_true(lambda: not self._still_there())
        self._run.leftovers += self._still_there()

    async def clear_up(self):
        self._kernels()
        for window in self._processes.values():
            with suppress(ProcessLookupError):
                window.kill()
            await window.wait()
        for tree in self._trees.values():
            tree.kill()
        self._run.logs = {window: self._home.log(window) for window in self._processes}
        for log in (self._home.path / "run").glob("shared.log*"):
            self._run.logs[log.name.replace(".log", "")] = log.read_text(
                encoding="utf-8", errors="replace"
            )

    async def _kill(self, kernel, frozen_s=0):
        kind = "freeze, then kill kernel" if frozen_s else "kill kernel"
        with self._run.injecting(kind, ends_kernel=True) as injection:
            if frozen_s:
                kernel.send_signal(signal.SIGSTOP)
                await asyncio.sleep(frozen_s)
            kernel.kill()
            await comes_true(lambda: _has_ended(kernel))
        return injection

    async def _pause(self, kernel):
        with self._run.injecting("pause kernel") as injection:
            kernel.send_signal(signal.SIGSTOP)
            await asyncio.sleep(self._random.uniform(0.5, 3))
            kernel.send_signal(signal.SIGCONT)
        return injection

    async def _freeze_for_good(self, kernel):
        with self._run.injecting("freeze kernel", ends_kernel=True) as injection:
            kernel.send_signal(signal.SIGSTOP)
            await self._until_all_are_served()
        return injection

    async def _kill_window(self, _kernel):
        window = self._random.choice(_WINDOWS)
        with self._run.injecting("kill window", window) as injection:
            self._closed.add(window)
            for call in self._in_flight.values():
                call.cancelled |= call.kernel == window
            self._processes[window].kill()
            await self._processes[window].wait()
            await self._open(window)
            self._closed.remove(window)
        return injection

    async def _open(self, window):
        process = self._processes[window] = await self._home.start(window, "--attach")
        caller = StdioCaller(self._run.protocol_errors, process, give_up_s=_GIVE_UP_S)
        await caller.open()
        self._home.callers[window] = caller

    async def _keep_calling(self):
        while True:
            window = self._random.choice([w for w in _WINDOWS if w not in self._closed])
            if len(self._in_flight) < _MOST_IN_FLIGHT:
                call = self._home.workload.window_call(window)
                task = asyncio.create_task(self._home.call(call))
                self._in_flight[task] = call
                task.add_done_callback(self._in_flight.pop)
            await asyncio.sleep(_BETWEEN_CALLS_S)

    async def _until_a_paid_call_is_in_flight(self):
        requests, seen = self._run.requests, len(self._run.requests)
        # The first few start the workers, so that there are some to leave behind.
        await comes_true(lambda: sum(r.provider in PAID for r in requests[seen:]) >= 10)

    async def _until_all_are_served(self):
        serve = partial(self._home.until_served, provider="searxng", within_s=_RECOVERED_WITHIN_S)
        await asyncio.gather(*map(serve, _WINDOWS))

    def _kernels(self):
        """The shared ones, and any private one to which a window fell back."""
        kernels = shared_kernels(self._home.path)
        for window in self._processes.values():
            with suppress(psutil.NoSuchProcess):
                children = (
                    psutil.Process(window.pid).children() if window.returncode is None else ()
                )
                kernels += [c for c in children if c.cmdline()[-1:] == ["frugal_cli.entry"]]
        for kernel in kernels:
            with suppress(psutil.NoSuchProcess):
                self._trees.setdefault(kernel.pid, ProcessTree(kernel.pid)).living()
        return kernels

    def _still_there(self):
        left = [window for window, process in self._processes.items() if process.returncode is None]
        for pid, tree in self._trees.items():
            left += [f"kernel {pid}"] if is_alive(tree.kernel) else []
            left += [f"kernel {pid}'s {each.role} of {each.provider}" for each in tree.living()]
        return left + self._home.leftover_files()


def _has_ended(process):
    try:  # Its first thread is a zombie while the others still hold its sockets open.
        return not is_alive(process) and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True
