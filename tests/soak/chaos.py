"""Kills, freezes, reloads, ledger locks, bursts and providers' faults, in a seeded order."""

import asyncio
import random
import signal
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial

import psutil

from tests.soak.config import (
    HEARTBEAT_S,
    KERNELS,
    LOCAL,
    PROVIDERS,
    READER_SLOTS,
    SEARCH_SLOTS,
    SITE,
)
from tests.soak.servers import FAULTS, FaultRate
from tests.support.frugal import is_alive

# Never disturbed, so that a worker that leaks has the whole run to show it.
_LEFT_ALONE = {("http", "searxng"), ("http", "readability")}

# The time that Frugal has to replace what stays frozen. A browser that is still starting has 25 s,
# which would hold the run up, so one that has had time to start is chosen.
_REPLACED_WITHIN_S = {"worker": HEARTBEAT_S + 2, "browser": 28, "driver": 28}
_BROWSER_STARTS_S = 4
# More calls than there are slots. Some of those for the hung site never get one.
_BURSTS = {"slow_read": 2 * READER_SLOTS, "slow_search": 2 * SEARCH_SLOTS, "hung": 80}
_SEARCH = [name for name, spec in PROVIDERS.items() if spec.capability == "search"]


class Chaos:
    def __init__(self, kernels, run):
        self._kernels, self._home, self._run = kernels, kernels.home, run
        self._random = random.Random(f"{run.seed} chaos")
        self._running = []
        self._queue = []
        self.faults = [
            *(partial(self._kill, role) for role in ("worker", "worker", "reaper", "parser")),
            *(partial(self._kill, role) for role in ("browser", "renderer", "driver", "server")),
            *(partial(self._freeze_for_good, role) for role in ("worker", "browser")),
            *(partial(self._freeze_briefly, role) for role in ("worker", "parser")),
            *(partial(self._fail_one, fault) for fault in FAULTS),
            *(self._hang_all, self._rate_limit_the_free),
            *(partial(self._lock_ledger, seconds) for seconds in (0.5, 3.5)),
            *(self._reload_routing, self._reload_routing, self._reload_worker),
            *(self._reload_rubbish, self._cooldown_from_the_future, self._outage),
            *(partial(self._burst, *burst) for burst in _BURSTS.items()),
        ]

    def inject_next(self):
        if not self._queue:
            self._queue = self._random.sample(self.faults, len(self.faults))
        rng = random.Random(self._random.random())
        self._running.append(asyncio.create_task(self._queue.pop()(rng)))

    async def wait(self):
        while self._running:
            await self._running.pop()

    async def freeze_all(self):
        """For the end: what is frozen cannot leave by itself, so Frugal has to reap it."""
        for tree in self._kernels.trees.values():
            for member in await asyncio.to_thread(tree.living):
                if member.role in ("worker", "parser", "driver", "browser", "server"):
                    _signal(member, signal.SIGSTOP)

    def _call(self, kernel, provider):
        """So that a call meets the fault, however seldom the provider is used."""
        self._running.append(asyncio.create_task(self._home.call_pinned(kernel, provider)))

    async def _choose_process(self, role, rng, age_s=0):
        """A kernel and one of its processes in that role, or Nones if there is none just now."""
        for kernel in rng.sample(KERNELS, len(KERNELS)):
            living = await asyncio.to_thread(self._kernels.trees[kernel].living)
            members = [
                m for m in living if m.role == role and (kernel, m.provider) not in _LEFT_ALONE
            ]
            members = [member for member in members if member.started_at < time.monotonic() - age_s]
            if role == "reaper":  # With its reaper dead, nobody is left to reap a frozen browser.
                members = [member for member in members if member.provider != "playwright"]
            if members:
                return kernel, rng.choice(sorted(members, key=lambda member: member.provider))
        return None, None

    async def _kill(self, role, rng):
        kernel, target = await self._choose_process(role, rng)
        if target:
            with self._run.injecting(f"kill {role}", kernel, target.provider):
                _signal(target, signal.SIGKILL)

    async def _freeze_briefly(self, role, rng):
        kernel, target = await self._choose_process(role, rng)
        if target:
            with self._run.injecting(f"pause {role}", kernel, target.provider):
                _signal(target, signal.SIGSTOP)
                await asyncio.sleep(rng.uniform(0.2, 2.5))
                _signal(target, signal.SIGCONT)

    async def _freeze_for_good(self, role, rng):
        role = rng.choice(("browser", "driver")) if role == "browser" else role
        kernel, target = await self._choose_process(
            role, rng, _BROWSER_STARTS_S * (role != "worker")
        )
        if not target:
            return
        with self._run.injecting(f"freeze {role}", kernel, target.provider) as injection:
            _signal(target, signal.SIGSTOP)
            self._call(kernel, target.provider)
            limit = injection.start + _REPLACED_WITHIN_S[role]
            while is_alive(target.process) and time.monotonic() < limit:
                await asyncio.sleep(0.1)

    async def _fail_one(self, fault, rng):
        name = rng.choice([SITE, *(name for name in PROVIDERS if name not in LOCAL)])
        await self._misbehave([name], FaultRate(fault, rng.choice((0.3, 1))), rng.uniform(0.3, 1.5))

    async def _hang_all(self, _dice):
        """Every search provider hangs, so that calls reach the deadline."""
        await self._misbehave(_SEARCH[::-1], FaultRate("hang", 1), 0.4)

    async def _outage(self, _dice):
        """Every search provider fails at once, so that every circuit opens."""
        await self._misbehave(_SEARCH, FaultRate("outage", 1), 1.5)

    async def _burst(self, kind, count, rng):
        # No fault touches the HTTP kernel's reader, so the hung site sees only one worker.
        kernel = "http" if kind == "hung" else rng.choice(KERNELS)
        with self._run.injecting(f"burst of {kind}"):
            calls = [self._home.workload.call(kernel, kind) for _ in range(count)]
            await asyncio.gather(*map(self._home.call, calls))

    async def _cooldown_from_the_future(self, rng):
        """As a kernel would record it whose clock is eight hours fast. It excuses nothing."""
        at = time.time() + 8 * 3600

        def write(account):
            with closing(sqlite3.connect(self._home.ledger_path, timeout=30)) as ledger, ledger:
                row = (account, at + 60, at)
                ledger.execute("REPLACE INTO health VALUES (?, 1, 1, ?, 'quota', ?)", row)

        with self._run.injecting("wrong clock"):
            await asyncio.to_thread(write, self._home.accounts[rng.choice(list(PROVIDERS))])

    async def _rate_limit_the_free(self, _dice):
        await self._misbehave(
            [n for n in _SEARCH if not PROVIDERS[n].price], FaultRate("rate_limit", 1), 0.4
        )

    async def _misbehave(self, names, rate, seconds):
        fault_rates = self._home.servers.fault_rates
        with self._run.injecting(f"serve {rate.fault}"):
            fault_rates.update(dict.fromkeys(names, rate))
            for kernel in KERNELS:
                self._call(kernel, "readability" if SITE in names else names[0])
            await asyncio.sleep(seconds)
            for name in names:
                fault_rates.pop(name, None)

    async def _lock_ledger(self, seconds, _dice):
        def hold():
            with closing(sqlite3.connect(self._home.ledger_path, timeout=30)) as ledger:
                ledger.execute("BEGIN IMMEDIATE")
                time.sleep(seconds)

        with self._run.injecting("lock ledger"):
            await asyncio.to_thread(hold)

    async def _reload_routing(self, rng):
        with self._run.injecting("reload"):
            await self._kernels.reload(
                cache=rng.random() < 0.7,
                strategy=rng.choice(("cheap", "cheap", "cheap", "fast", "premium")),
                deny=rng.choice(((), (), ("youcom-free",), ("serper",))),
            )

    async def _reload_worker(self, rng):
        """Twice, so that the second may catch the new workers as they start."""
        name = rng.choice([name for name in PROVIDERS if ("http", name) not in _LEFT_ALONE])
        with self._run.injecting("reload with new workers"):
            for _ in range(2):
                await self._kernels.reload(restart=name)
                await asyncio.sleep(rng.uniform(0.1, 0.8))

    async def _reload_rubbish(self, _dice):
        with self._run.injecting("reload a broken file"):
            await self._kernels.reload_rubbish()


def _signal(member, number):
    with suppress(psutil.NoSuchProcess):
        member.process.send_signal(number)
