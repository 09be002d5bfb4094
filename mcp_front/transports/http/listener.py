"""The listening socket, and uvicorn on it. Signals and draining are handled by the caller."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from kernel.config import ConfigError
from mcp_front.serving.sockets import STALLED_S
from mcp_front.transports.output import MAX_UNREAD_BYTES

_BACKLOG = 2048
_MAX_HEAD_BYTES = 64 * 1024
# Longer than load balancers keep an idle connection, or we could close one as it is reused.
_KEEP_ALIVE_S = 75
_LAST_REPLIES_S = 2


class HttpListener:
    """Binds at once. Raises ConfigError."""

    def __init__(self, app: ASGIApp, address: tuple[str, int], head_wait_s: float) -> None:
        host, port = address
        is_ipv6 = ":" in host
        shown = f"[{host}]" if is_ipv6 else host
        try:
            family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
            self._socket = socket.create_server(address, family=family, backlog=_BACKLOG)
        except OSError as error:
            why = (error.strerror or str(error)).partition(" (while")[0]  # Python adds the address.
            raise ConfigError(f"cannot listen on {shown}:{port}: {why}") from None
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}/mcp"
        config = uvicorn.Config(
            app,
            http=type("Protocol", (_BoundedProtocol,), {"head_wait_s": head_wait_s, "unread": {}}),
            ws="none",
            lifespan="off",
            interface="asgi3",
            backlog=_BACKLOG,
            log_config=None,
            log_level="error",  # Anyone could fill the log with its warnings.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=_LAST_REPLIES_S,
        )
        self._server = _ServerWithoutSignals(config)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._server.serve([self._socket]))
        try:
            yield
        finally:
            self._server.should_exit = True
            await task


class _ServerWithoutSignals(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()


class _BoundedProtocol(HttpToolsProtocol):
    """Limits a request's head, and the replies that nobody reads, which uvicorn does not."""

    head_wait_s: float
    unread: dict["_BoundedProtocol", int]  # bytes, for all connections that have a reply waiting
    _head_bytes = 0
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self.unread.pop(self, None)
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        if self not in self.unread:
            self.unread[self] = self.transport.get_write_buffer_size()
            self.loop.call_later(STALLED_S, self._check_reading, STALLED_S)

    def _check_reading(self, stalled_s: float) -> None:
        """Drop a client that has stopped reading: soon if replies are piling up, else later."""
        if self not in self.unread:
            return
        before, self.unread[self] = self.unread[self], self.transport.get_write_buffer_size()
        if not self.unread[self]:
            del self.unread[self]
        elif self.unread[self] != before:
            self.loop.call_later(STALLED_S, self._check_reading, STALLED_S)
        elif stalled_s < self.head_wait_s and sum(self.unread.values()) <= MAX_UNREAD_BYTES:
            self.loop.call_later(STALLED_S, self._check_reading, stalled_s + STALLED_S)
        else:
            del self.unread[self]
            self.transport.abort()

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        if not self.cycle or self.cycle.response_complete:  # A head, or a body that was refused.
            self._start_timer()
        super().data_received(data)
        if self._head_bytes > _MAX_HEAD_BYTES:
            self.send_400_response("The request's headers are too large.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        self._stop_timer()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0  # Trailers are counted from here.
        super().on_body(body)

    def _start_timer(self) -> None:
        if not self._timer:
            self._timer = self.loop.call_later(self.head_wait_s, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
