"""What a client has been sent and has not read. It may read slowly, but cannot fill our memory."""

import asyncio
import json
import time
from collections.abc import Callable
from typing import Any

from mcp_types import INTERNAL_ERROR

from mcp_front.serving.sockets import STALLED_S

MAX_UNREAD_BYTES = 64 * 2**20

_PAUSE_ABOVE_BYTES = 2**20
_SMALL_REPLY_BYTES = 1024
_POLL_S = 0.01


class Output:
    """Replies wait in the transport's buffer, so that the SDK is never stuck on a write."""

    def __init__(self, transport: asyncio.WriteTransport) -> None:
        self._transport = transport
        self._written = self._taken = 0
        self._moved_at = time.monotonic()

    async def send(self, line: bytes) -> None:
        await self._wait_while_reading(MAX_UNREAD_BYTES)
        if self._unread() > MAX_UNREAD_BYTES and len(line) > _SMALL_REPLY_BYTES:
            line = _dropped(line)
        if not self._transport.is_closing():  # If the client has gone, its input will end too.
            self._written += len(line)
            self._transport.write(line)

    async def wait_for_room(self, has_hung_up: Callable[[], bool]) -> bool:
        """False if the client has closed its input and stopped reading."""
        while self._unread() > _PAUSE_ABOVE_BYTES:
            if self._is_stalled() and has_hung_up():
                return False
            await asyncio.sleep(10 * _POLL_S if self._is_stalled() else _POLL_S)
        return True

    async def finish(self) -> None:
        await self._wait_while_reading(0)
        if self._unread():
            self._transport.abort()

    async def _wait_while_reading(self, down_to_bytes: int) -> None:
        while self._unread() > down_to_bytes and not self._is_stalled():
            await asyncio.sleep(_POLL_S)

    def _unread(self) -> int:
        unread = 0 if self._transport.is_closing() else self._transport.get_write_buffer_size()
        if not unread or self._written - unread > self._taken:
            self._taken, self._moved_at = self._written - unread, time.monotonic()
        return unread

    def _is_stalled(self) -> bool:
        return time.monotonic() - self._moved_at > STALLED_S


def _dropped(line: bytes) -> bytes:
    """An error in place of each reply on the line."""
    why = f"The reply was dropped: the client left over {MAX_UNREAD_BYTES >> 20} MiB unread"

    def error(reply: dict[str, Any]) -> dict[str, Any]:
        if "result" not in reply:
            return reply
        return {
            "jsonrpc": "2.0",
            "id": reply["id"],
            "error": {"code": INTERNAL_ERROR, "message": why},
        }

    sent = json.loads(line)
    errors = [error(reply) for reply in sent] if isinstance(sent, list) else error(sent)
    return json.dumps(errors).encode() + b"\n"
