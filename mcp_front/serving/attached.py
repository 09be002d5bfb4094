"""What the supervised and the shared kernel have in common: attached clients, and a drain."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import count

from mcp_front.serving.control import Json
from mcp_front.serving.sockets import has_hung_up
from mcp_front.toolbox import Toolbox
from mcp_front.transports.server import InFlightCalls, build_server
from mcp_front.transports.streams import serve_stream

log = logging.getLogger(__name__)

_POLL_S = 0.05
_LAST_REPLIES_S = 2.0


class AttachedClients:
    def __init__(self, toolbox: Toolbox, calls: InFlightCalls) -> None:
        self._toolbox, self._calls = toolbox, calls
        self._writers: set[asyncio.StreamWriter] = set()
        self._numbers = count(1)
        self._drain_until = 0.0
        self.asked_to_stop = asyncio.Event()

    def describe(self) -> Json:
        return {"attached": len(self._writers), "draining": not self._calls.is_open}

    async def admit(self, _request: Json) -> Json:
        return {} if self._calls.is_open else {"error": "it is stopping"}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller = f"attached#{next(self._numbers)}"  # The bill keeps what is before the #.
        server = build_server(self._toolbox, lambda _: caller, self._calls)
        self._writers.add(writer)
        try:
            await serve_stream(
                server,
                reader,
                writer.transport,
                lambda: has_hung_up(writer.get_extra_info("socket").fileno()),
            )
        finally:
            self._writers.discard(writer)

    def stop(self) -> None:
        """The first signal starts the drain, and a second one ends it."""
        is_first = self._calls.is_open
        self._calls.is_open = False
        longest_s = self._toolbox.kernel.config.limits.call_timeout + _LAST_REPLIES_S
        self._drain_until = time.monotonic() + longest_s if is_first else 0
        self.asked_to_stop.set()

    async def drain(self) -> None:
        """Finish the calls in flight, then close every connection."""
        log.info("stopping; calls in flight: %d", len(self._calls.running))
        while self._calls.running and time.monotonic() < self._drain_until:
            await asyncio.sleep(_POLL_S)
        if self._calls.running:
            log.warning(
                "stopped without finishing the calls in flight: %d", len(self._calls.running)
            )
            self._calls.abandon()
        await asyncio.sleep(_POLL_S)  # The SDK writes a reply a few loop iterations later.
        for writer in self._writers:
            writer.close()
        closing = (writer.wait_closed() for writer in self._writers)
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*closing, return_exceptions=True), _LAST_REPLIES_S
            )
