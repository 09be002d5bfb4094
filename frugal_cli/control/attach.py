"""`frugal-kernel --attach`: copies bytes between stdio and the supervised kernel, and no more."""

import os
import socket
import sys
import threading
import time
from contextlib import suppress

from mcp_front.serving import sockets

_REQUEST, _WELCOME = b'{"command": "attach"}\n', b"{}\n"
_TIMEOUT_S = 10.0
_CHUNK_BYTES = 1 << 16


def attach() -> int:
    """Returns the exit code: 0 only if it was the client that left."""
    try:
        kernel = _join()
    except OSError as error:
        return _fail(f"could not attach: {error}")
    if not kernel:
        return _fail(
            f"no supervised kernel is running for {sockets.run_folder().parent}; "
            "start one with `frugal-kernel --http`, or leave out --attach"
        )
    client_left = threading.Event()
    threading.Thread(target=_copy_requests, args=(kernel, client_left), daemon=True).start()
    replies = _Replies()
    threading.Thread(target=replies.exit_if_abandoned, daemon=True).start()
    try:
        replies.copy(kernel)
    except (BrokenPipeError, KeyboardInterrupt):
        return 0
    if client_left.is_set():
        return 0
    return _fail("the kernel went away; calls in flight are lost and were not sent again")


class _Replies:
    def __init__(self) -> None:
        self._writing_since: float | None = None

    def copy(self, kernel: socket.socket) -> None:
        with suppress(ConnectionResetError), open(1, "wb", closefd=False) as stdout:
            while chunk := kernel.recv(_CHUNK_BYTES):
                self._writing_since = time.monotonic()
                stdout.write(chunk)
                stdout.flush()
                self._writing_since = None

    def exit_if_abandoned(self) -> None:
        """A client that stops reading and then closes stdin leaves both copies stuck in a write."""
        while True:
            time.sleep(sockets.STALLED_S / 2)
            since = self._writing_since
            if since and time.monotonic() - since > sockets.STALLED_S and sockets.has_hung_up(0):
                os._exit(0)


def _join() -> socket.socket | None:
    for entry in sockets.entries(sockets.SUPERVISED):
        if kernel := sockets.connect(entry, _TIMEOUT_S):
            kernel.sendall(_REQUEST)
            if kernel.recv(_CHUNK_BYTES) == _WELCOME:  # A kernel that is stopping refuses.
                kernel.settimeout(None)
                return kernel
            kernel.close()
    return None


def _copy_requests(kernel: socket.socket, client_left: threading.Event) -> None:
    with suppress(OSError):
        while chunk := os.read(0, _CHUNK_BYTES):
            kernel.sendall(chunk)
        client_left.set()
        kernel.shutdown(socket.SHUT_WR)


def _fail(why: str) -> int:
    print(f"frugal-kernel: {why}", file=sys.stderr)
    return 1
