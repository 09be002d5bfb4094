"""The two kernels on one FRUGAL_HOME: starting, calling, reloading and stopping them."""

import asyncio
import os
import re
import signal
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections import Counter
from contextlib import suppress

import psutil
import tomlkit

from kernel.config import load_config
from tests.soak.clients import HttpClient, StdioClient
from tests.soak.processes import Family
from tests.soak.terms import KERNELS, Variant, config_for
from tests.soak.workload import Workload
from tests.support.frugal import FRUGAL_KERNEL, environment, eventually
from tests.support.http_kernel import TOKEN
from workers.browser.find import find_browser

_PATIENCE_S = 30


class Stage:
    def __init__(self, folder, world, evidence):
        self.world, self.workload = world, Workload(evidence.seed, world.site)
        self.ledger_path = folder / "home" / "ledger.db"
        self.clients, self.families = {}, {}
        self._folder, self._evidence = folder, evidence
        self._home, self._scratch = folder / "home", folder / "t"
        self._processes = {}
        self._variant = Variant()
        self._reloading = asyncio.Lock()

    async def start(self):
        self._home.mkdir()
        self._scratch.mkdir()
        self._write(self._config())
        (self._folder / "first.toml").write_text(self._config(), encoding="utf-8")
        self._evidence.variants.append((0, 0, self._variant))
        variables = self.world.keys | {"FRUGAL_AUTH_TOKEN": TOKEN, "TMPDIR": str(self._scratch)}
        for kernel, arguments in {"stdio": [], "http": ["--http", "127.0.0.1:0"]}.items():
            wire = PIPE if kernel == "stdio" else DEVNULL
            with (self._folder / f"{kernel}.log").open("wb") as log:
                process = self._processes[kernel] = await asyncio.create_subprocess_exec(
                    FRUGAL_KERNEL,
                    *arguments,
                    stdin=wire,
                    stdout=wire,
                    stderr=log,
                    env=environment(self._home, FRUGAL_LOG_LEVEL="info", **variables),
                    limit=2**22,
                    start_new_session=True,  # Linux shares the CPU out by session.
                )
            self.families[kernel] = Family(process.pid)
        strays = self._evidence.strays
        self.clients["stdio"] = StdioClient(strays, self._processes["stdio"])
        await self.clients["stdio"].open()
        address = await eventually(
            lambda: re.search(r"listening on http://[\d.]+:(\d+)", self.log("http")), _PATIENCE_S
        )
        self.clients["http"] = HttpClient(strays, int(address[1]))

    def log(self, kernel):
        return (self._folder / f"{kernel}.log").read_text(encoding="utf-8", errors="replace")

    def account(self, provider):
        variables = environment(self._home, **self.world.keys)
        return load_config(self._folder / "first.toml", variables).workers[provider].account

    async def call(self, call):
        self._evidence.calls.append(call)
        await self.clients[call.kernel].make(call)
        return call

    async def call_pinned(self, kernel, provider):
        return await self.call(self.workload.pinned_call(kernel, provider))

    async def reload(self, restart=None, **changes):
        async with self._reloading:
            if restart:
                changes["restarted"] = (*self._variant.restarted, restart)
            self._variant, written_at = self._variant._replace(**changes), time.monotonic()
            await self._publish(self._config(), "reloaded ")
            self._evidence.variants.append((written_at, time.monotonic(), self._variant))

    async def reload_rubbish(self):
        async with self._reloading:
            await self._publish("[limits\n", "kept the old config")

    async def let_retired_workers_go(self):
        """Notes any that stay: with no call in flight, a provider needs one worker at most."""

        def doubled():
            return [
                f"{kernel}: {count} workers of {provider}, with no call in flight"
                for kernel, family in self.families.items()
                for provider, count in Counter(
                    member.provider for member in family.living() if member.role == "worker"
                ).items()
                if count > 1
            ]

        if not await _within_patience(lambda: not doubled()):
            self._evidence.leftovers += doubled()

    async def stop(self):
        """As a client and a service manager would. Returns what is left afterwards."""
        for client in self.clients.values():
            client.close()
        self._signal("http", signal.SIGTERM)
        await _within_patience(lambda: not self._still_there())
        codes = {kernel: process.returncode for kernel, process in self._processes.items()}
        failed = [f"the {kernel} kernel's exit code {n}" for kernel, n in codes.items() if n]
        return self._still_there() + failed

    async def clear_up(self):
        """End whatever a failed run has left of the processes that it started."""
        for kernel, family in self.families.items():
            members = family.living()
            self._signal(kernel, signal.SIGKILL)
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    member.process.kill()
            await self._processes[kernel].wait()

    def _still_there(self):
        left = [f"the {name} kernel" for name, p in self._processes.items() if p.returncode is None]
        for kernel, family in self.families.items():
            left += [f"{kernel}: a {m.role} process of {m.provider}" for m in family.living()]
        files = (*self._scratch.iterdir(), *self._home.rglob("*.sock"))
        return left + [f"the file {path}" for path in files]

    def _config(self):
        config = config_for(self._variant, self._evidence.budgets, self.world)
        # The kernels' HOME is not the one in which Playwright may have installed it.
        config["workers"]["playwright"]["options"] = {"executable": str(find_browser() or "")}
        return tomlkit.dumps(config)

    def _write(self, text):
        (self._home / "supervisor.toml").write_text(text, encoding="utf-8")

    async def _publish(self, text, sign_in_log):
        before = {kernel: self.log(kernel).count(sign_in_log) for kernel in KERNELS}
        self._write(text)
        for kernel in KERNELS:
            self._signal(kernel, signal.SIGHUP)
        if not await _within_patience(
            lambda: all(self.log(kernel).count(sign_in_log) > before[kernel] for kernel in KERNELS)
        ):
            self._evidence.unrecovered.append("a kernel did not answer SIGHUP")

    def _signal(self, kernel, number):
        if self._processes[kernel].returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._processes[kernel].pid, number)


async def _within_patience(condition):
    with suppress(AssertionError):
        return await eventually(condition, _PATIENCE_S)
    return False
