"""Finds a running kernel that this process may use. It never starts one."""

import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcp_front.serving import settings, sockets

_TIMEOUT_S = 10.0
_frozen: set[Path] = set()  # Each has cost this process a whole time-out, so it is not asked again.


class Accepted(NamedTuple):
    connection: socket.socket
    reply: dict[str, Any]
    entry: Path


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


def is_frozen(entry: Path) -> bool:
    """Whether this kernel is suspended or stuck. No kernel has the command; a refusal will do."""
    _first_to_accept([entry], {"command": "ping"})
    return entry in _frozen


def _first_to_accept(entries: list[Path], request: dict[str, Any]) -> Accepted | None:
    for entry in entries:
        if entry in _frozen:
            continue
        connection = None
        try:
            if connection := sockets.connect(entry, _TIMEOUT_S):
                connection.sendall(json.dumps(request).encode() + b"\n")
                with connection.makefile("rb") as replies:
                    reply = json.loads(replies.readline())
                if "error" not in reply:
                    connection.settimeout(None)
                    return Accepted(connection, reply, entry)
        except TimeoutError:
            _frozen.add(entry)
        except (OSError, ValueError):  # It exited just now.
            pass
        if connection:
            connection.close()
    return None
