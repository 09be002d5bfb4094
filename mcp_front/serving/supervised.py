"""A kernel that a process manager runs: HTTP, attached clients, warm workers and a drain."""

import asyncio
import gc
import logging
import sys
import time
from contextlib import suppress
from itertools import count

from kernel import Kernel
from kernel.config import Config
from mcp_front.serving.control import ControlServer, Fields
from mcp_front.serving.operations import Operator
from mcp_front.serving.process import Options
from mcp_front.serving.sockets import SUPERVISED
from mcp_front.serving.status import callable_providers, is_starting
from mcp_front.transports.http.access import Access
from mcp_front.transports.http.app import HttpApp
from mcp_front.transports.http.listener import HttpListener
from mcp_front.transports.server import Intake, build_server
from mcp_front.transports.streams import serve_stream

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.05
_WARM_EVERY_S = 0.25
_LAST_REPLIES_S = 2.0
_OPEN_FILES = 10_240  # the most that macOS grants
# At the default of 700, the collector walks every call in flight again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


async def serve(options: Options) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 3, 3)
    _allow_many_connections()
    await _Service(options).run()


def _allow_many_connections() -> None:
    """Each client takes a file descriptor, and the usual soft limit is 1,024 or less."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class _Service:
    def __init__(self, options: Options) -> None:
        assert options.address
        config = options.load_config()
        self._options = options
        self._host = options.address[0]
        access = Access(config, self._host, allow_anon=options.allow_anon)
        access.require_a_way_in()
        for warning in access.warnings:
            log.warning("%s", warning)
        self._kernel = Kernel(config, keep_warm=True)
        self._intake = Intake()
        self._app = HttpApp(self._kernel, access, self._intake, options.request_timeout)
        self._listener = HttpListener(self._app, options.address, options.request_timeout)
        self._attached: set[asyncio.StreamWriter] = set()
        self._attachments = count(1)
        self._asked_to_stop = asyncio.Event()
        self._drain_until = 0.0

    async def run(self) -> None:
        operator = Operator(self._kernel, self._options.load_config, self._apply, self._describe)
        operator.handle_signals(stop=self._stop)
        self._kernel.services.supervisor.listen()
        control = ControlServer(operator.commands | {"attach": self._admit}, self._serve_attached)
        await control.open(SUPERVISED)
        warming = asyncio.create_task(self._keep_warm())
        try:
            async with self._app.running(), self._listener.serving():
                log.info("listening on %s", self._listener.url)
                await self._asked_to_stop.wait()
                warming.cancel()
                await self._drain()
                await self._let_attached_go()
        finally:
            control.close()
            await self._kernel.close()

    def _apply(self, config: Config) -> list[str]:
        access = Access(config, self._host, allow_anon=self._options.allow_anon)
        self._kernel.reload(config)
        self._app.access = access
        return access.warnings

    def _describe(self) -> Fields:
        return {
            "transport": SUPERVISED,
            "url": self._listener.url,
            "attached": len(self._attached),
            "draining": not self._intake.is_open,
        }

    async def _keep_warm(self) -> None:
        supervisor = self._kernel.services.supervisor
        while True:
            for provider in callable_providers(self._kernel.config):
                supervisor.pool(provider.name).warm()
            # Once ready, always ready: a provider in trouble is for the chain to get around.
            self._app.is_warm |= not any(map(is_starting, supervisor.pools.values()))
            await asyncio.sleep(_WARM_EVERY_S if self._app.is_warm else _LOOK_EVERY_S)

    async def _admit(self, _request: Fields) -> Fields:
        return {} if self._intake.is_open else {"error": "it is stopping"}

    async def _serve_attached(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        caller = f"attached#{next(self._attachments)}"  # The bill keeps what is before the #.
        server = build_server(self._kernel, lambda _: caller, self._intake)
        self._attached.add(writer)
        try:
            await serve_stream(server, reader, writer)
        finally:
            self._attached.discard(writer)

    def _stop(self) -> None:
        """The first signal starts the drain, and a second one ends it."""
        is_first = self._intake.is_open
        self._intake.is_open = False
        longest_s = self._kernel.config.limits.call_timeout + _LAST_REPLIES_S
        self._drain_until = time.monotonic() + longest_s if is_first else 0
        self._asked_to_stop.set()

    async def _drain(self) -> None:
        log.info("stopping; calls in flight: %d", len(self._intake.running))
        while self._intake.running and time.monotonic() < self._drain_until:
            await asyncio.sleep(_LOOK_EVERY_S)
        if self._intake.running:
            log.warning("gave up on calls in flight: %d", len(self._intake.running))
            self._intake.abandon()

    async def _let_attached_go(self) -> None:
        await asyncio.sleep(_LOOK_EVERY_S)  # The SDK writes a reply some turns after its call.
        for writer in self._attached:
            writer.close()
        closing = (writer.wait_closed() for writer in self._attached)
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*closing, return_exceptions=True), _LAST_REPLIES_S
            )
