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
from mcp_front.serving.control import ControlServer, Json
from mcp_front.serving.operations import Operator
from mcp_front.serving.process import Options
from mcp_front.serving.sockets import SUPERVISED, has_hung_up
from mcp_front.toolbox import Toolbox
from mcp_front.transports.http.access import Access
from mcp_front.transports.http.app import HttpApp
from mcp_front.transports.http.listener import HttpListener
from mcp_front.transports.server import InFlightCalls, build_server
from mcp_front.transports.streams import serve_stream

log = logging.getLogger(__name__)

_POLL_S = 0.05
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
        access.require_token_or_anon()
        for warning in access.warnings:
            log.warning("%s", warning)
        self._kernel = Kernel(config, keep_warm=True)
        self._toolbox = Toolbox(self._kernel)
        self._calls = InFlightCalls()
        self._app = HttpApp(self._toolbox, access, self._calls, options.request_timeout)
        self._listener = HttpListener(self._app, options.address, options.request_timeout)
        self._attached: set[asyncio.StreamWriter] = set()
        self._attachments = count(1)
        self._asked_to_stop = asyncio.Event()
        self._drain_until = 0.0

    async def run(self) -> None:
        operator = Operator(self._kernel, self._options.load_config, self._apply, self._describe)
        operator.handle_signals(stop=self._stop)
        self._kernel.start()
        control = ControlServer(operator.commands | {"attach": self._admit}, self._serve_attached)
        await control.open(SUPERVISED)
        try:
            async with self._app.running(), self._listener.serving():
                log.info("listening on %s", self._listener.url)
                await self._asked_to_stop.wait()
                await self._drain()
                await self._close_attached()
        finally:
            control.close()
            await self._kernel.close()

    def _apply(self, config: Config) -> list[str]:
        access = Access(config, self._host, allow_anon=self._options.allow_anon)
        self._toolbox.reload(config)
        self._app.access = access
        return access.warnings

    def _describe(self) -> Json:
        return {
            "transport": SUPERVISED,
            "url": self._listener.url,
            "attached": len(self._attached),
            "draining": not self._calls.is_open,
        }

    async def _admit(self, _request: Json) -> Json:
        return {} if self._calls.is_open else {"error": "it is stopping"}

    async def _serve_attached(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        caller = f"attached#{next(self._attachments)}"  # The bill keeps what is before the #.
        server = build_server(self._toolbox, lambda _: caller, self._calls)
        self._attached.add(writer)
        try:
            await serve_stream(
                server,
                reader,
                writer.transport,
                lambda: has_hung_up(writer.get_extra_info("socket").fileno()),
            )
        finally:
            self._attached.discard(writer)

    def _stop(self) -> None:
        """The first signal starts the drain, and a second one ends it."""
        is_first = self._calls.is_open
        self._calls.is_open = False
        longest_s = self._kernel.config.limits.call_timeout + _LAST_REPLIES_S
        self._drain_until = time.monotonic() + longest_s if is_first else 0
        self._asked_to_stop.set()

    async def _drain(self) -> None:
        log.info("stopping; calls in flight: %d", len(self._calls.running))
        while self._calls.running and time.monotonic() < self._drain_until:
            await asyncio.sleep(_POLL_S)
        if self._calls.running:
            log.warning("gave up on calls in flight: %d", len(self._calls.running))
            self._calls.abandon()

    async def _close_attached(self) -> None:
        await asyncio.sleep(_POLL_S)  # The SDK writes a reply a few loop iterations later.
        for writer in self._attached:
            writer.close()
        closing = (writer.wait_closed() for writer in self._attached)
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*closing, return_exceptions=True), _LAST_REPLIES_S
            )
