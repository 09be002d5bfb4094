"""A kernel that `--attach` starts. It serves windows with its own settings, and ends after them.

Its stdout is a pipe to the window that started it. It writes there an empty line once it listens,
or else a config error.
"""

import asyncio
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kernel import Kernel, repeat
from kernel.config import Config
from mcp_front.serving import logs, settings
from mcp_front.serving.attached import AttachedClients
from mcp_front.serving.command_calls import serve_call
from mcp_front.serving.control import ControlServer, Json
from mcp_front.serving.operations import Operator
from mcp_front.serving.process import Options, allow_many_connections
from mcp_front.serving.sockets import SHARED
from mcp_front.toolbox import Toolbox
from mcp_front.transports.server import InFlightCalls, KernelStopping

log = logging.getLogger(__name__)

_LINGER_S = 10.0  # long enough for an editor to restart
_CHECK_S = 0.5
_CLOSE_S = 10.0


async def serve(options: Options) -> None:
    allow_many_connections()
    await _SharedKernel(options).run()


class _SharedKernel:
    def __init__(self, options: Options) -> None:
        self._options = options
        config = self._load()
        self._fingerprint: str | None = self._loaded_fingerprint  # None once it is retiring
        self._kernel = Kernel(config)
        self._toolbox = Toolbox(self._kernel)
        self._calls = InFlightCalls()
        self._clients = AttachedClients(self._toolbox, self._calls)
        self._connections = 0
        self._last_used = time.monotonic()

    async def run(self) -> None:
        operator = Operator(self._kernel, self._load, self._apply, self._describe)
        operator.handle_signals(stop=self._clients.stop)
        commands = operator.commands | {"attach": self._welcome, "call": self._clients.admit}
        streams = {"attach": self._clients.serve, "call": self._serve_call}
        control = ControlServer(commands, streams, self._admitting)
        checking = repeat("the idle check", _CHECK_S, self._check)
        try:
            if await control.open(SHARED):
                log.info("kernel %d is ready", os.getpid())
                with suppress(OSError):  # That window may have gone, while others wait.
                    os.write(1, b"\n")
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                await self._clients.asked_to_stop.wait()
                await self._clients.drain()
        finally:
            checking.cancel()
            control.close()
            with suppress(TimeoutError):  # The reapers end whatever is left.
                await asyncio.wait_for(self._kernel.close(), _CLOSE_S)

    def _load(self) -> Config:
        """Reads again if a file changed meanwhile, so that the fingerprint is this config's."""
        while True:
            self._loaded_fingerprint = settings.fingerprint()
            config = self._options.load_config()
            if settings.fingerprint() == self._loaded_fingerprint:
                return config

    def _apply(self, config: Config) -> None:
        # The windows may differ in a variable that is new to the config, and we were not given it.
        # So we stop at the next quiet moment, and each of them finds its own kernel.
        must_retire = not _variables_named(config) <= _variables_named(self._kernel.config)
        self._toolbox.reload(config)
        if self._fingerprint:
            self._fingerprint = None if must_retire else self._loaded_fingerprint

    def _describe(self) -> Json:
        return {"transport": SHARED, **self._clients.describe()}

    @contextmanager
    def _admitting(self, request: Json) -> Iterator[str | None]:
        """This and the idle check run on one loop, so no window joins a kernel that is ending."""
        if "settings" not in request and request.get("command") in ("status", "reload", "restart"):
            yield None
        elif not self._calls.is_open or not self._fingerprint:
            yield "it is stopping"
        elif request.get("settings") != self._fingerprint:
            yield "it has other settings"
        else:
            self._connections += 1
            try:
                yield None
            finally:
                self._connections -= 1
                self._last_used = time.monotonic()

    async def _welcome(self, _request: Json) -> Json:
        return {"warnings": [*map(str, self._kernel.config.warnings)]}

    async def _serve_call(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(KernelStopping):  # The command reports the closed connection.
            await self._calls.run(lambda: serve_call(self._toolbox, reader, writer))

    def _check(self) -> None:
        is_unused = not self._connections and time.monotonic() - self._last_used > _LINGER_S
        can_retire = not self._fingerprint and not self._calls.running
        if self._calls.is_open and (is_unused or can_retire):
            self._clients.stop()
        logs.rotate_shared_log()


def _variables_named(config: Config) -> set[str]:
    return {name for p in config.workers.values() for name in (p.api_key_env, p.base_url_env)}
