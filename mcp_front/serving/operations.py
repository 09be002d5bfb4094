"""What an operator can do to a running kernel, by signal or over the control socket."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable

from kernel import Kernel, WorkerStatus
from kernel.config import Config, ConfigError, nearest
from mcp_front.serving.control import ControlCommand, Json
from protocol import __version__

log = logging.getLogger(__name__)


class Operator:
    """`apply` puts a config in force and may return warnings. On a ConfigError nothing changed."""

    def __init__(
        self,
        kernel: Kernel,
        load: Callable[[], Config],
        apply: Callable[[Config], list[str] | None],
        describe_transport: Callable[[], Json],
    ) -> None:
        self._kernel, self._load, self._apply = kernel, load, apply
        self._describe_transport = describe_transport
        self._started = time.monotonic()
        self._refused_reload: str | None = None
        _log_warnings(kernel.config.warnings)

    @property
    def commands(self) -> dict[str, ControlCommand]:
        return {"status": self._status, "reload": self._reload, "restart": self._restart}

    def handle_signals(self, stop: Callable[[], object]) -> None:
        loop = asyncio.get_running_loop()
        if sys.platform == "win32":
            for number in (signal.SIGINT, signal.SIGBREAK):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        else:
            loop.add_signal_handler(signal.SIGINT, stop)
            loop.add_signal_handler(signal.SIGTERM, stop)
            loop.add_signal_handler(signal.SIGHUP, self.reload)

    def reload(self) -> Json:
        try:
            config = self._load()
            warnings = [*map(str, config.warnings), *(self._apply(config) or ())]
        except ConfigError as error:
            self._refused_reload = str(error)
            log.error("kept the old config: %s", error)
            return {"error": f"kept the old config: {error}"}
        self._refused_reload = None
        _log_warnings(warnings)
        log.info("reloaded %s", config.path)
        return {"outcome": f"reloaded {config.path}", "warnings": warnings}

    async def _reload(self, _request: Json) -> Json:
        return self.reload()

    async def _status(self, _request: Json) -> Json:
        status = await self._kernel.measured_status()
        return {
            "pid": os.getpid(),
            "version": __version__,
            **self._describe_transport(),
            "config": str(self._kernel.config.path),
            "refused_reload": self._refused_reload or "",
            "ledger_trouble": status.ledger_error or "",
            "uptime_s": round(time.monotonic() - self._started),
            "calls_in_flight": status.calls_in_flight,
            "workers": [_describe(worker) for worker in status.workers],
        }

    async def _restart(self, request: Json) -> Json:
        config, name = self._kernel.config, str(request.get("worker"))
        if not (provider := config.provider(name)):
            return {"error": f'no worker is called "{name}"{nearest(name, config.workers)}'}
        if provider.missing:
            return {"error": f"{provider.name} is off: {provider.missing}"}
        if not self._kernel.restart(provider.name):
            return {
                "outcome": f"{provider.name} was not running; its cooldown, if any, was cleared"
            }
        log.info("restarting %s, as asked", provider.name)
        return {"outcome": f"restarted {provider.name}"}


def _describe(worker: WorkerStatus) -> Json:
    names = ("name", "capability", "state", "pids", "remote", "memory_bytes", "restarts")
    return {name: getattr(worker, name) for name in names} | {
        "calls_in_flight": worker.calls_in_flight,
        "rest_remaining_s": round(worker.cooldown_s, 1),
        "note": worker.note or "",
    }


def _log_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        log.warning("%s", warning)
