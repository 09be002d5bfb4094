"""Finds a running kernel that this process may use. It never starts one."""

import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp_front.serving import settings, sockets

Accepted = tuple[socket.socket, dict[str, Any]]  # the open connection, and the kernel's reply

_TIMEOUT_S = 10.0


def connect(command: str, **arguments: object) -> Accepted | None:
    """Send a command to the shared kernel that has this process's settings, if one runs."""
    with suppress(OSError):
        if entries := sockets.entries(sockets.SHARED):
            request = {"command": command, "settings": settings.fingerprint(), **arguments}
            return _first_to_accept(entries, request)
    return None


def attach_to_any() -> Accepted | None:
    """A supervised kernel comes first, whatever its settings."""
    with suppress(OSError):
        if accepted := _first_to_accept(sockets.entries(sockets.SUPERVISED), {"command": "attach"}):
            return accepted
    return connect("attach")


def _first_to_accept(entries: list[Path], request: dict[str, Any]) -> Accepted | None:
    for entry in entries:
        connection = None
        with suppress(OSError, ValueError):  # It is suspended, or it exited just now.
            if connection := sockets.connect(entry, _TIMEOUT_S):
                connection.sendall(json.dumps(request).encode() + b"\n")
                with connection.makefile("rb") as replies:
                    reply = json.loads(replies.readline())
                if "error" not in reply:
                    connection.settimeout(None)
                    return connection, reply
        if connection:
            connection.close()
    return None
