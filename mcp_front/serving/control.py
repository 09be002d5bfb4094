"""The private socket on which every running kernel answers its owner.

A connection opens with one JSON line, `{"command": NAME, ...}`, and gets one JSON line back, which
holds `error` if the command failed. After `attach`, the same connection goes on as MCP's stdio.
After `call`, it goes on as `command_calls` describes.
"""

import asyncio
import hmac
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from mcp_front.serving import sockets

log = logging.getLogger(__name__)

Json = dict[str, Any]
ControlCommand = Callable[[Json], Awaitable[Json]]
StreamHandler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
# Entered for the life of a connection. It gives the reason to refuse the request, if there is one.
Admission = Callable[[Json], AbstractContextManager[str | None]]

_REQUEST_WAIT_S = 10.0


class ControlServer:
    """Each of `streams` takes over a connection once the command of its name has succeeded."""

    def __init__(
        self,
        commands: Mapping[str, ControlCommand],
        streams: Mapping[str, StreamHandler] | None = None,
        admitting: Admission = lambda _: nullcontext(),
    ) -> None:
        self._commands, self._streams = commands, streams or {}
        self._admitting = admitting
        self._listener: sockets.Listener | None = None

    async def open(self, kind: str) -> bool:
        """False if the socket cannot be made. The kernel may still serve its other clients."""
        try:
            self._listener = sockets.Listener(kind)
        except OSError as error:
            log.warning(
                "`frugal status`, `reload` and --attach will not find this kernel: %s", error
            )
            return False
        self._server = await asyncio.start_server(self._serve, sock=self._listener.socket)
        # Remove stale sockets later, since a client is waiting for the tool list.
        loop = asyncio.get_running_loop()
        loop.call_later(1, loop.run_in_executor, None, sockets.sweep)
        return True

    def close(self) -> None:
        if self._listener:
            self._listener.withdraw()
            self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            if not (request := await self._read_request(reader)):
                return
            name = str(request.get("command"))
            command = self._commands.get(name)
            with self._admitting(request) as refusal:
                if command and not refusal:
                    reply = await command(request)
                else:
                    reply = {"error": refusal or f"it does not know the command {name}"}
                writer.write(json.dumps(reply).encode() + b"\n")
                if name in self._streams and "error" not in reply:
                    await self._streams[name](reader, writer)
        finally:
            writer.close()

    async def _read_request(self, reader: asyncio.StreamReader) -> Json | None:
        assert self._listener
        secret = self._listener.secret
        with suppress(OSError, ValueError, RecursionError):
            line = await asyncio.wait_for(reader.readline(), _REQUEST_WAIT_S)
            if hmac.compare_digest(line[: len(secret)], secret):
                request = json.loads(line[len(secret) :])
                return request if isinstance(request, dict) else None
        return None
