"""Serves one client over a stream of JSON lines: stdio, or the socket behind `--attach`.

The SDK does the protocol. It leaves three things undone that clients rely on, and they are done
here: an error for a line that is not JSON, the batches of revision 2025-03-26, and an
`initialize` that follows a `server/discover` probe.
"""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, cast

from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp_types import INVALID_REQUEST, PARSE_ERROR

MAX_LINE_BYTES = 4 * 1024 * 1024


async def serve_lines(
    server: Server[Any], lines: AsyncIterator[bytes], send: Callable[[bytes], Awaitable[None]]
) -> None:
    """Returns when `lines` ends. `send` is given whole lines."""
    connection = _Connection(lines, send)
    while True:
        # The SDK needs only to iterate over one and to write to the other.
        stdin, stdout = cast(Any, connection.read()), cast(Any, connection)
        async with stdio_server(stdin, stdout) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        if not connection.late_handshake:
            return


class _Connection:
    def __init__(
        self, lines: AsyncIterator[bytes], send: Callable[[bytes], Awaitable[None]]
    ) -> None:
        self._lines, self._send = lines, send
        self.late_handshake = ""
        self._batches: list[dict[Any, str | None]] = []  # each one's replies so far, by id

    async def read(self) -> AsyncIterator[str]:
        """Ends early at a late `initialize`, since an SDK session cannot change its revision."""
        if self.late_handshake:
            handshake, self.late_handshake = self.late_handshake, ""
            yield handshake
        probed = False
        async for raw in self._lines:
            if not (line := raw.decode("utf-8-sig", errors="replace").strip()):
                continue
            try:
                if len(raw) > MAX_LINE_BYTES:
                    raise ValueError(f"a line may hold at most {MAX_LINE_BYTES:,} bytes")
                message = json.loads(line)
            except (ValueError, RecursionError) as error:
                await self._refuse(PARSE_ERROR, f"Parse error: {error}")
                continue
            if isinstance(message, dict):
                if probed and message.get("method") == "initialize":
                    self.late_handshake = line
                    return
                probed |= message.get("method") == "server/discover"
                await self._note_cancel(message)
                yield line
                continue
            members = message if isinstance(message, list) else []
            parts = [member for member in members if isinstance(member, dict)]
            if not parts or len(parts) < len(members):
                await self._refuse(INVALID_REQUEST, "Invalid request")
            if ids := [part["id"] for part in parts if _gets_a_reply(part)]:
                self._batches.append(dict.fromkeys(ids))
            for part in parts:
                await self._note_cancel(part)
                yield json.dumps(part)

    async def write(self, line: str) -> None:
        reply_id = json.loads(line).get("id") if self._batches else None
        if batch := next((batch for batch in self._batches if reply_id in batch), None):
            batch[reply_id] = line.rstrip()
            await self._send_if_whole(batch)
        else:
            await self._send(line.encode())

    async def _note_cancel(self, message: dict[str, Any]) -> None:
        """A cancelled request gets no reply, so the rest of its batch must not wait for one."""
        params = message.get("params")
        if message.get("method") == "notifications/cancelled" and isinstance(params, dict):
            cancelled = params.get("requestId")
            for batch in list(self._batches):
                if isinstance(cancelled, int | str) and batch.get(cancelled, "") is None:
                    del batch[cancelled]
                    await self._send_if_whole(batch)

    async def _send_if_whole(self, batch: dict[Any, str | None]) -> None:
        if all(batch.values()):
            self._batches.remove(batch)
            if batch:
                await self._send(f"[{','.join(filter(None, batch.values()))}]\n".encode())

    async def flush(self) -> None:
        """`write` has already sent it."""

    async def _refuse(self, code: int, message: str) -> None:
        reply = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
        await self._send(json.dumps(reply).encode() + b"\n")


def _gets_a_reply(message: dict[str, Any]) -> bool:
    """The SDK takes a message with `error` for a reply, and cannot echo a lone surrogate."""
    request_id = message.get("id")
    is_text = type(request_id) is str and not re.search("[\ud800-\udfff]", request_id)
    return "method" in message and "error" not in message and (is_text or type(request_id) is int)
