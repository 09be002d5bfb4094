"""Kills, freezes, reloads, ledger locks and bad spells, dealt from a seeded deck."""

import asyncio
import random
import signal
import sqlite3
import time
from contextlib import closing, contextmanager, suppress
from functools import partial

import psutil

from tests.soak.evidence import Disturbance
from tests.soak.terms import HEARTBEAT_S, KERNELS, LOCAL, PROVIDERS, SITE
from tests.soak.world import FAULTS, Spell
from tests.support.frugal import is_alive

# Never disturbed, so that a worker that leaks has the whole run to show it.
SPARED = {("http", "searxng"), ("http", "readability")}

# The time that Frugal has to replace what stays frozen. A browser that is still starting has 25 s,
# which would hold the run up, so one that has had time to start is chosen.
_REPLACED_WITHIN_S = {"worker": HEARTBEAT_S + 2, "browser": 28, "driver": 28}
_BROWSER_STARTS_S = 4
_BURST_CALLS = 48
_SEARCH = [name for name, terms in PROVIDERS.items() if terms.capability == "search"]


class Chaos:
    def __init__(self, seed, stage, disturbances):
        self._stage, self._disturbances = stage, disturbances
        self._random = random.Random(f"{seed} chaos")
        self._running = []
        self._hand = []
        self.deck = [
            *(partial(self._kill, role) for role in ("worker", "worker", "reaper", "parser")),
            *(partial(self._kill, role) for role in ("browser", "renderer", "driver")),
            *(partial(self._freeze_for_good, role) for role in ("worker", "browser")),
            *(partial(self._freeze_briefly, role) for role in ("worker", "parser")),
            *(partial(self._spell, fault) for fault in FAULTS),
            *(self._blackout, self._limit_the_free),
            *(partial(self._lock_ledger, seconds) for seconds in (0.5, 3.5)),
            *(self._reload_routing, self._reload_routing, self._reload_worker),
            *(self._reload_rubbish, self._cooldown_from_the_future, self._outage, self._burst),
        ]

    def deal(self):
        if not self._hand:
            self._hand = self._random.sample(self.deck, len(self.deck))
        dice = random.Random(self._random.random())
        self._running.append(asyncio.create_task(self._hand.pop()(dice)))

    async def subside(self):
        while self._running:
            await self._running.pop()

    async def freeze_all(self):
        """For the end: what is frozen cannot leave by itself, so Frugal has to reap it."""
        for family in self._stage.families.values():
            for member in await asyncio.to_thread(family.living):
                if member.role in ("worker", "parser", "driver", "browser"):
                    _signal(member, signal.SIGSTOP)

    def _call(self, kernel, provider):
        """So that a call meets the fault, however seldom the provider is used."""
        self._running.append(asyncio.create_task(self._stage.call_pinned(kernel, provider)))

    @contextmanager
    def _noted(self, kind, kernel="", provider=""):
        disturbance = Disturbance(kind, time.monotonic(), kernel=kernel, provider=provider)
        self._disturbances.append(disturbance)
        yield disturbance
        disturbance.end = time.monotonic()

    async def _victim(self, role, dice, age_s=0):
        """A kernel and one of its processes in that role, or Nones if there is none just now."""
        for kernel in dice.sample(KERNELS, len(KERNELS)):
            living = await asyncio.to_thread(self._stage.families[kernel].living)
            members = [m for m in living if m.role == role and (kernel, m.provider) not in SPARED]
            members = [member for member in members if member.born_at < time.monotonic() - age_s]
            if role == "reaper":  # With its reaper dead, nobody is left to reap a frozen browser.
                members = [member for member in members if member.provider != "playwright"]
            if members:
                return kernel, dice.choice(sorted(members, key=lambda member: member.provider))
        return None, None

    async def _kill(self, role, dice):
        kernel, victim = await self._victim(role, dice)
        if victim:
            with self._noted(f"kill {role}", kernel, victim.provider):
                _signal(victim, signal.SIGKILL)

    async def _freeze_briefly(self, role, dice):
        kernel, victim = await self._victim(role, dice)
        if victim:
            with self._noted(f"pause {role}", kernel, victim.provider):
                _signal(victim, signal.SIGSTOP)
                await asyncio.sleep(dice.uniform(0.2, 2.5))
                _signal(victim, signal.SIGCONT)

    async def _freeze_for_good(self, role, dice):
        role = dice.choice(("browser", "driver")) if role == "browser" else role
        kernel, victim = await self._victim(role, dice, _BROWSER_STARTS_S * (role != "worker"))
        if not victim:
            return
        with self._noted(f"freeze {role}", kernel, victim.provider) as noted:
            _signal(victim, signal.SIGSTOP)
            self._call(kernel, victim.provider)
            limit = noted.start + _REPLACED_WITHIN_S[role]
            while is_alive(victim.process) and time.monotonic() < limit:
                await asyncio.sleep(0.1)

    async def _spell(self, fault, dice):
        name = dice.choice([SITE, *(name for name in PROVIDERS if name not in LOCAL)])
        await self._cast([name], Spell(fault, dice.choice((0.3, 1))), dice.uniform(0.3, 1.5))

    async def _blackout(self, _dice):
        """Every search provider hangs, so that calls reach the deadline."""
        await self._cast(_SEARCH[::-1], Spell("hang", 1), 0.4)

    async def _outage(self, _dice):
        """Every search provider fails at once, so that every circuit opens."""
        await self._cast(_SEARCH, Spell("outage", 1), 1.5)

    async def _burst(self, dice):
        """More reads of one site than the local reader has slots."""
        kernel = dice.choice(KERNELS)
        with self._noted("burst"):
            calls = [self._stage.workload.read_call(kernel) for _ in range(_BURST_CALLS)]
            await asyncio.gather(*map(self._stage.call, calls))

    async def _cooldown_from_the_future(self, dice):
        """As a kernel would record it whose clock is eight hours fast. It excuses nothing."""
        at = time.time() + 8 * 3600

        def write(account):
            with closing(sqlite3.connect(self._stage.ledger_path, timeout=30)) as ledger, ledger:
                row = (account, at + 60, at)
                ledger.execute("REPLACE INTO health VALUES (?, 1, 1, ?, 'quota', ?)", row)

        with self._noted("wrong clock"):
            await asyncio.to_thread(write, self._stage.account(dice.choice(list(PROVIDERS))))

    async def _limit_the_free(self, _dice):
        await self._cast(
            [n for n in _SEARCH if not PROVIDERS[n].price], Spell("rate_limit", 1), 0.4
        )

    async def _cast(self, names, spell, seconds):
        spells = self._stage.world.spells
        with self._noted(f"spell of {spell.fault}"):
            spells.update(dict.fromkeys(names, spell))
            for kernel in KERNELS:
                self._call(kernel, "readability" if SITE in names else names[0])
            await asyncio.sleep(seconds)
            for name in names:
                spells.pop(name, None)

    async def _lock_ledger(self, seconds, _dice):
        def hold():
            with closing(sqlite3.connect(self._stage.ledger_path, timeout=30)) as ledger:
                ledger.execute("BEGIN IMMEDIATE")
                time.sleep(seconds)

        with self._noted("lock ledger"):
            await asyncio.to_thread(hold)

    async def _reload_routing(self, dice):
        with self._noted("reload"):
            await self._stage.reload(
                cache=dice.random() < 0.7,
                strategy=dice.choice(("cheap", "cheap", "cheap", "fast", "premium")),
                deny=dice.choice(((), (), ("youcom-free",), ("serper",))),
            )

    async def _reload_worker(self, dice):
        """Twice, so that the second may catch the new workers as they start."""
        name = dice.choice([name for name in PROVIDERS if ("http", name) not in SPARED])
        with self._noted("reload with new workers"):
            for _ in range(2):
                await self._stage.reload(restart=name)
                await asyncio.sleep(dice.uniform(0.1, 0.8))

    async def _reload_rubbish(self, _dice):
        with self._noted("reload a broken file"):
            await self._stage.reload_rubbish()


def _signal(member, number):
    with suppress(psutil.NoSuchProcess):
        member.process.send_signal(number)
