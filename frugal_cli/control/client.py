"""Asks this FRUGAL_HOME's running kernels to report, reload or restart a worker."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from mcp_front.serving import sockets
from protocol import __version__

HOW_TO_RESTART = "restart that kernel, or the MCP client that started it"

_TIMEOUT_S = 10.0


class KernelReply(NamedTuple):
    kernel: str  # such as "kernel 4312 (http)"
    reply: dict[str, Any]

    @property
    def failed(self) -> bool:
        return "error" in self.reply

    @property
    def line(self) -> str:
        return f"{self.kernel}: {self.reply.get('error') or self.reply['outcome']}"

    @property
    def version_mismatch(self) -> str | None:
        """For a reply to `status`. An upgrade replaces the files that a running kernel needs."""
        if (version := self.reply.get("version", __version__)) == __version__:
            return None
        return f"it runs Frugal {version}, but {__version__} is installed"


def ask_all(command: str, **arguments: str) -> list[KernelReply]:
    """One answer for each running kernel. Raises OSError if they cannot be looked for."""
    with ThreadPoolExecutor(16) as threads:  # A frozen kernel must not hold up the others.
        answers = threads.map(lambda entry: ask(entry, command, **arguments), sockets.entries())
    return [answer for answer in answers if answer]


def reload_kernels() -> list[str]:
    """One line of outcome for each running kernel. Never raises."""
    try:
        return [answer.line for answer in ask_all("reload")]
    except OSError as error:
        return [f"running kernels were not reloaded: {error}"]


def ask(entry: Path, command: str, **arguments: str) -> KernelReply | None:
    """None if that kernel is gone."""
    request = json.dumps({"command": command, **arguments}).encode() + b"\n"
    try:
        if not (connection := sockets.connect(entry, _TIMEOUT_S)):
            return None
        with connection, connection.makefile("rb") as replies:
            connection.sendall(request)
            reply = json.loads(replies.readline())
    except TimeoutError:
        reply = {"error": f"no answer within {_TIMEOUT_S:g} s; is it suspended?"}
    except (OSError, ValueError) as error:
        if not entry.exists():  # It exited while we were asking.
            return None
        reply = {"error": str(error) if isinstance(error, OSError) else "it closed the connection"}
    else:
        # Another version blames the config for keys that it does not know, even built-in ones.
        status = ask(entry, "status") if "error" in reply and command == "reload" else None
        if status and status.version_mismatch:
            reply["error"] = f"kept the old config: {status.version_mismatch}; {HOW_TO_RESTART}"
    return KernelReply(sockets.describe(entry), reply)
