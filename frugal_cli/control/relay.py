"""Copies lines between a client's stdio and a kernel, unchanged.

It remembers just enough to outlive the kernel: which requests are unanswered, so that it can fail
them, and the handshake, so that the next kernel knows the client. No other line is sent twice.
"""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Lock, Thread
from typing import IO, Any, NoReturn, TypeGuard

from mcp_front.serving import sockets

Message = dict[str, Any]
Unanswered = dict[int | str, object]  # each request's id, and its batch if it came in one

_LONGEST_LINE_BYTES = 8 * 2**20  # A kernel refuses far less, so the rest of a line can be dropped.
_LAST_REPLIES_S = 10.0  # A suspended kernel must not keep us after our client.
_PING_EVERY_S = 2.0  # while the client waits for the kernel
_INTERNAL_ERROR = -32603
_LOST = (
    "Frugal's kernel stopped before it answered. The call may have been made, and was not sent "
    "again. The next call will reach a new kernel."
)


class NoKernel(Exception):
    """No kernel can serve the client now, for the reason given."""


class Connection:
    def __init__(
        self,
        replies: IO[bytes],
        send: Callable[[bytes], None],
        end_input: Callable[[], None],
        close_if_frozen: Callable[[], None] = lambda: None,
    ) -> None:
        self.replies, self.send, self.end_input = replies, send, end_input
        self.close_if_frozen = close_if_frozen
        self.unanswered: Unanswered = {}
        self.is_open = True
        self.sending = Lock()  # A request is either sent before the end, or left for the next.


class Relay:
    """`reconnect` may raise NoKernel or OSError."""

    def __init__(self, connection: Connection, reconnect: Callable[[], Connection]) -> None:
        self._reconnect = reconnect
        self._asked_handshake: Message | None = None
        self._handshake: Message | None = None  # the `initialize` that a kernel accepted
        self._stdout = open(1, "wb", closefd=False)  # noqa: SIM115
        self._writing = Lock()
        self._writing_since: float | None = None
        self._has_client_left = False
        self._greeting: Connection | None = None  # a new kernel, until it answers the handshake
        self._use(connection)

    def run(self) -> NoReturn:
        Thread(target=self._exit_if_abandoned, daemon=True).start()
        Thread(target=self._leave_frozen_kernels, daemon=True).start()
        with suppress(OSError):
            for line in _client_lines():
                self._forward(line)
        self._has_client_left = True
        with suppress(OSError):
            self._connection.end_input()
        self._copying.join(_LAST_REPLIES_S)
        while self._writing_since:
            self._copying.join(_LAST_REPLIES_S)
        os._exit(0)

    def _use(self, connection: Connection) -> None:
        self._connection = connection
        self._copying = Thread(target=self._copy_replies, args=(connection,), daemon=True)
        self._copying.start()

    def _forward(self, line: bytes) -> None:
        messages, is_batch = _parse(line)
        batch = object() if is_batch else None
        requests: Unanswered = {}
        for message in messages:
            method, params = message.get("method"), message.get("params")
            if method and _is_id(message.get("id")):
                requests[message["id"]] = batch
                if method == "initialize":
                    self._asked_handshake = message
            elif method == "notifications/cancelled" and isinstance(params, dict):
                cancelled = params.get("requestId")
                if _is_id(cancelled):
                    self._connection.unanswered.pop(cancelled, None)
        if self._send(line, requests) or not requests:  # A notification starts no kernel.
            return
        try:
            self._use(self._greeted(self._reconnect()))
            if not self._send(line, requests):
                raise NoKernel("The restarted kernel stopped too.")
        except (NoKernel, OSError) as error:
            self._fail(
                requests, f"The call was not made, because Frugal's kernel is not running. {error}"
            )

    def _send(self, line: bytes, requests: Unanswered) -> bool:
        """False if the kernel cannot have had the line."""
        connection = self._connection
        with connection.sending:
            if connection.is_open:
                connection.unanswered.update(requests)
                try:
                    connection.send(line)
                except OSError:
                    connection.is_open = False
                    for request_id in requests:
                        connection.unanswered.pop(request_id, None)
            return connection.is_open

    def _greeted(self, connection: Connection) -> Connection:
        """A 2026 client has no handshake: each of its requests says who it is."""
        if self._handshake:
            self._greeting = connection
            try:
                connection.send(_line(self._handshake))
                if not connection.replies.readline():
                    raise NoKernel("The restarted kernel stopped too.")
            finally:
                self._greeting = None
            connection.send(_line({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        return connection

    def _copy_replies(self, connection: Connection) -> None:
        with suppress(OSError), connection.replies as replies:
            while (line := replies.readline()).endswith(b"\n"):  # Half a reply is no reply.
                for reply in _parse(line)[0]:
                    if "method" not in reply and _is_id(reply.get("id")):
                        connection.unanswered.pop(reply["id"], None)
                        if (asked := self._asked_handshake) and asked["id"] == reply["id"]:
                            self._handshake = asked if "result" in reply else self._handshake
                            self._asked_handshake = None
                self._write(line)
        with connection.sending:
            connection.is_open = False
        if not self._has_client_left:
            self._fail(connection.unanswered.copy(), _LOST)

    def _fail(self, requests: Unanswered, why: str) -> None:
        batches: dict[object, list[Message]] = {}
        for request_id, batch in requests.items():
            error = {"code": _INTERNAL_ERROR, "message": why}
            reply = {"jsonrpc": "2.0", "id": request_id, "error": error}
            if batch:
                batches.setdefault(batch, []).append(reply)
            else:
                self._write(_line(reply))
        for replies in batches.values():
            self._write(_line(replies))

    def _write(self, line: bytes) -> None:
        with self._writing:
            try:
                for start in range(0, len(line), 1 << 16):  # A slow reader is not a stalled one.
                    self._writing_since = time.monotonic()
                    self._stdout.write(line[start : start + (1 << 16)])
                self._stdout.flush()
            except OSError:  # The client has gone.
                os._exit(0)
            self._writing_since = None

    def _leave_frozen_kernels(self) -> None:
        """Deadlines are the kernel's to keep, so a frozen one would keep every window waiting."""
        while True:
            time.sleep(_PING_EVERY_S)
            current = self._connection
            is_awaited = current.is_open and current.unanswered
            if connection := self._greeting or (current if is_awaited else None):
                with suppress(OSError):
                    connection.close_if_frozen()

    def _exit_if_abandoned(self) -> None:
        """A client that stops reading and then closes stdin leaves both copies stuck in a write."""
        while True:
            time.sleep(sockets.STALLED_S / 2)
            since = self._writing_since
            if since and time.monotonic() - since > sockets.STALLED_S and sockets.has_hung_up(0):
                os._exit(0)


def _client_lines() -> Iterator[bytes]:
    with open(0, "rb", closefd=False) as stdin:
        while line := stdin.readline(_LONGEST_LINE_BYTES):
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = stdin.readline(_LONGEST_LINE_BYTES)
            yield line if line.endswith(b"\n") else line + b"\n"


def _parse(line: bytes) -> tuple[list[Message], bool]:
    """The messages, and whether they are a batch. It is for the kernel to refuse a bad line."""
    try:
        parsed = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return [], False
    is_batch = isinstance(parsed, list)
    return [part for part in (parsed if is_batch else [parsed]) if isinstance(part, dict)], is_batch


def _is_id(value: object) -> TypeGuard[int | str]:
    return type(value) in (int, str)


def _line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"
