"""Providers drop packets, and the machine goes offline, under a kernel with real cooldowns.

It runs in a process of its own, in a new network namespace if the system allows one. There, going
offline is taking the loopback device down. The kernel is on stdio, so it can still be called.
"""

import asyncio
import json
import os
import pickle
import random
import sys
import time
from asyncio.subprocess import PIPE
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.soak.checks import money, recovery
from tests.soak.config import OUTAGE_COOLDOWN_S, PROVIDERS, Budgets, ConfigVersion
from tests.soak.kernels import Home, Kernels
from tests.soak.records import RunRecord
from tests.soak.servers import dropping_packets
from tests.support.frugal import FRUGAL
from tests.support.namespaces import Machine, unshare
from tests.support.needs import ROOT, program

CHECKS = {"recovery": recovery.check, "money": money.check}

_CHAIN = ("searxng", "youcom-free", "serper")
_CALLS_PER_CYCLE = 15_000  # `--calls` sizes the mixed scenario, and this one in proportion.
_RECOVERED_WITHIN_S = 2 * OUTAGE_COOLDOWN_S + 10  # A failed probe doubles the cooldown.


async def run(calls, seed, say):
    try:
        program("ip", "iproute2")
        prefix = unshare()
    except pytest.skip.Exception as why:
        say(f"outages: the machine will not go offline; {why}")
        prefix = []
    arguments = [str(max(1, calls // _CALLS_PER_CYCLE)), str(seed), _network()]
    command = [*prefix, sys.executable, "-c", f"import {__name__} as it; it.main()", *arguments]
    child = await asyncio.create_subprocess_exec(*command, cwd=ROOT, stdout=PIPE)
    return pickle.loads((await child.communicate())[0])


def main():
    cycles, seed, outer_network = sys.argv[1:]
    # The device is touched only in a namespace that is ours alone.
    machine = Machine(os.getpid(), "127.0.0.1", []) if _network() != outer_network else None
    if machine:
        machine.ip("link set lo up")
    pickle.dump(asyncio.run(_run_here(int(cycles), int(seed), machine)), sys.stdout.buffer)


def _network():
    return str(Path("/proc/self/ns/net").readlink())


async def _run_here(cycles, seed, machine):
    record = RunRecord("outages", seed, Budgets({}, {}))
    others = tuple(n for n, spec in PROVIDERS.items() if spec.capability == "search")
    deny = tuple(name for name in others if name not in _CHAIN)
    with Home(record, ConfigVersion(cache=False, deny=deny, cooldown_s=OUTAGE_COOLDOWN_S)) as home:
        async with Kernels(home, record, ["stdio"]):
            outages = _Outages(home, record, machine)
            for _ in range(cycles):
                await outages.inject_each()
    return record


class _Outages:
    def __init__(self, home, run, machine):
        self._home, self._run, self._machine = home, run, machine
        self._random = random.Random(f"{run.seed} outages")

    async def inject_each(self):
        if self._machine:
            await self._inject("offline", self._offline(), self._random.uniform(3, 8))
        await self._inject("all drop packets", self._dropping(_CHAIN), self._random.uniform(2, 6))
        await self._inject("drop packets", self._dropping(_CHAIN[:1]), 10, _CHAIN[0])

    async def _inject(self, kind, outage, seconds, provider=None):
        await self._open_connections()
        # Frequent calls use up the open connections, and then meet the outage as they connect.
        between_calls_s = 0.25 if provider else self._random.choice((0.25, 0.25, 1))
        with outage, self._run.injecting(kind, provider=provider) as injection:
            async with asyncio.TaskGroup() as calling:
                while time.monotonic() < injection.start + seconds:
                    calling.create_task(self._search())
                    await asyncio.sleep(between_calls_s)
        injection.end = time.monotonic()
        await self._search_until_won(injection, [provider] if provider else _CHAIN)
        if not provider:
            self._run.cooling_after.append((injection, await self._cooling()))

    async def _search_until_won(self, injection, providers):
        while time.monotonic() < injection.end + _RECOVERED_WITHIN_S:
            call = await self._search()
            if call.won_by in providers:
                return
            await asyncio.sleep(0.25)
        self._run.unrecovered.append(f"no answer from {providers} after {injection}: {call}")

    async def _open_connections(self):
        """Some stay in each worker's pool, and an outage leaves them looking alive."""
        for name in _CHAIN:
            await self._home.until_served("stdio", name)
        workload = self._home.workload
        calls = [workload.call("stdio", "slow_search", provider=name) for name in _CHAIN * 6]
        await asyncio.gather(*map(self._home.call, calls))

    async def _search(self):
        return await self._home.call(self._home.workload.call("stdio", "search"))

    async def _cooling(self):
        """The seconds of cooldown left, by provider, as the user would see them."""
        status = await asyncio.create_subprocess_exec(
            FRUGAL, "status", "--json", stdout=PIPE, env=self._home.environment
        )
        (kernel,) = json.loads((await status.communicate())[0])["kernels"]
        return {
            each["name"]: each["rest_remaining_s"]
            for each in kernel["workers"]
            if each["rest_remaining_s"]
        }

    @contextmanager
    def _offline(self):
        self._machine.ip("link set lo down")
        yield
        self._machine.ip("link set lo up")

    @contextmanager
    def _dropping(self, names):
        with ExitStack() as stack:
            for name in names:
                stack.enter_context(dropping_packets(self._home.servers.mocks[name]))
            yield
