"""A FRUGAL_HOME with its mock servers, and the kernels that run on it."""

import asyncio
import operator
import re
import signal
import tempfile
import time
from asyncio.subprocess import PIPE
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import tomlkit

from kernel.config import load_config
from tests.soak.clients import HttpCaller, StdioCaller
from tests.soak.config import config_for
from tests.soak.ledger import read_ledger
from tests.soak.processes import ProcessTree
from tests.soak.records import ProcessStart
from tests.soak.servers import MockServers
from tests.soak.workload import Workload
from tests.support.frugal import FRUGAL_KERNEL, environment, eventually
from tests.support.http_kernel import TOKEN
from workers.browser.find import find_browser

_WAIT_S = 45
_TRACK_EVERY_S = 1.0


class Home(ExitStack):
    """On leaving it, the ledger is read into the run's record."""

    def __init__(self, run, version):
        super().__init__()
        self._run, self.version = run, version
        # A short path, since workers' sockets go in it.
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.path, self._scratch = self._folder / "home", self._folder / "t"
        self.ledger_path = self.path / "ledger.db"
        self.servers = self.enter_context(MockServers(run))
        self.workload = Workload(run.seed, self.servers)
        self.callers = {}  # by the name of the kernel or window
        self.environment = environment(
            self.path,
            FRUGAL_LOG_LEVEL="info",
            FRUGAL_AUTH_TOKEN=TOKEN,
            TMPDIR=str(self._scratch),
            **self.servers.keys,
        )
        self.path.mkdir()
        self._scratch.mkdir()
        self.write_config()
        workers = load_config(self.path / "supervisor.toml", self.environment).workers
        self.accounts = {name: provider.account for name, provider in workers.items()}
        run.versions.append((0, 0, version))
        self.callback(self._finish_record)

    def write_config(self, text=None):
        config = config_for(self.version, self._run.budgets, self.servers)
        # The kernels' HOME is not the one in which Playwright may have installed it.
        config["workers"]["playwright"]["options"] = {"executable": str(find_browser() or "")}
        (self.path / "supervisor.toml").write_text(text or tomlkit.dumps(config), encoding="utf-8")

    async def start(self, name, *arguments):
        with (self._folder / f"{name}.log").open("ab") as log:
            return await asyncio.create_subprocess_exec(
                FRUGAL_KERNEL,
                *arguments,
                stdin=PIPE,
                stdout=PIPE,
                stderr=log,
                env=self.environment,
                limit=2**22,
                start_new_session=True,  # Linux shares the CPU out by session.
            )

    def log(self, name):
        return (self._folder / f"{name}.log").read_text(encoding="utf-8", errors="replace")

    async def call(self, call):
        self._run.calls.append(call)
        await self.callers[call.kernel].make(call)
        return call

    async def call_pinned(self, kernel, provider):
        return await self.call(self.workload.pinned_call(kernel, provider))

    async def until_served(self, kernel, provider, within_s=_WAIT_S):
        """Records it if the provider stays down."""
        limit = time.monotonic() + within_s
        while time.monotonic() < limit:
            answer = (call := await self.call_pinned(kernel, provider)).answer
            if answer and (not answer.is_error or "budget reached" in answer.text):
                return
            await asyncio.sleep(0.3)
        self._run.unrecovered.append(f"{provider} stays down: {call}: {answer and answer.text}")

    def leftover_files(self):
        files = (*self._scratch.iterdir(), *self.path.rglob("*.sock"))
        return [f"the file {path}" for path in files]

    def _finish_record(self):
        if self.ledger_path.exists():
            self._run.ledger = read_ledger(self.ledger_path)
        self._run.seconds = time.monotonic() - self._run.started_at


class Kernels:
    """The kernels named "stdio" and "http", or one of them. They run inside `async with`."""

    def __init__(self, home, run, names):
        self.home, self.trees = home, {}
        self._run, self._names = run, names
        self._processes, self._watchers = {}, []
        self._reloading = asyncio.Lock()

    async def __aenter__(self):
        try:
            await self._start()
        except BaseException:
            await self._clear_up()
            raise
        return self

    async def __aexit__(self, error, *_):
        try:
            if not error:
                await self._stop()
        finally:
            await self._clear_up()

    async def reload(self, restart=None, **changes):
        home = self.home
        async with self._reloading:
            if restart:
                changes["restarted"] = (*home.version.restarted, restart)
            home.version, written_at = home.version._replace(**changes), time.monotonic()
            await self._publish(None, "reloaded ")
            self._run.versions.append((written_at, time.monotonic(), home.version))

    async def reload_rubbish(self):
        async with self._reloading:
            await self._publish("[limits\n", "kept the old config")

    async def let_retired_workers_go(self):
        """Notes any that stay: with no call in flight, a provider needs one worker at most."""

        def doubled():
            return [
                f"{kernel}: {count} workers of {provider}, with no call in flight"
                for kernel, tree in self.trees.items()
                for provider, count in Counter(
                    member.provider for member in tree.living() if member.role == "worker"
                ).items()
                if count > 1
            ]

        if not await comes_true(lambda: not doubled()):
            self._run.leftovers += doubled()

    async def _start(self):
        home, errors = self.home, self._run.protocol_errors
        for name in self._names:
            arguments = ["--http", "127.0.0.1:0"] if name == "http" else []
            self._processes[name] = await home.start(name, *arguments)
            self.trees[name] = ProcessTree(self._processes[name].pid)
        home.callers["stdio"] = StdioCaller(errors, self._processes["stdio"])
        await home.callers["stdio"].open()
        if "http" in self._names:
            address = await eventually(
                lambda: re.search(r"listening on (http://[\d.]+:\d+)", home.log("http")), _WAIT_S
            )
            home.callers["http"] = HttpCaller(errors, f"{address[1]}/mcp")
        pids = {name: process.pid for name, process in self._processes.items()}
        self._watchers += map(asyncio.create_task, (self._run.delay.measure(pids), self._track()))

    async def _track(self):
        while True:
            await asyncio.sleep(_TRACK_EVERY_S)
            for tree in self.trees.values():
                await asyncio.to_thread(tree.living)

    async def _stop(self):
        """As a client and a service manager would."""
        for caller in self.home.callers.values():
            caller.close()
        if "http" in self._names:
            self._signal("http", signal.SIGTERM)
        await comes_true(lambda: not self._still_there())
        codes = {kernel: process.returncode for kernel, process in self._processes.items()}
        self._run.leftovers += self._still_there()
        self._run.leftovers += [
            f"the {name} kernel's exit code {n}" for name, n in codes.items() if n
        ]

    async def _clear_up(self):
        """End whatever a failed run has left of the processes that it started."""
        for watcher in self._watchers:
            watcher.cancel()
        for name, tree in self.trees.items():
            tree.kill()
            await self._processes[name].wait()
            self._run.logs[name] = self.home.log(name)
            self._run.process_starts += [
                ProcessStart(each.started_at, name, each.provider, each.role)
                for each in tree.members.values()
            ]

    def _still_there(self):
        left = [f"the {name} kernel" for name, p in self._processes.items() if p.returncode is None]
        for kernel, tree in self.trees.items():
            left += [f"{kernel}: a {m.role} process of {m.provider}" for m in tree.living()]
        return left + self.home.leftover_files()

    async def _publish(self, text, sign_in_log):
        def counts():
            return [self.home.log(name).count(sign_in_log) for name in self._names]

        before = counts()
        self.home.write_config(text)
        for name in self._names:
            self._signal(name, signal.SIGHUP)
        if not await comes_true(lambda: all(map(operator.gt, counts(), before))):
            self._run.unrecovered.append("a kernel did not answer SIGHUP")

    def _signal(self, kernel, number):
        with suppress(ProcessLookupError):
            self._processes[kernel].send_signal(number)


async def comes_true(condition):
    with suppress(AssertionError):
        return await eventually(condition, _WAIT_S)
    return False
