"""Runs one hook or command. Each loads only its own module."""

from __future__ import annotations

import os
import sys

from . import fastjson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .fastjson import Json

# Each takes the JSON object on stdin, and returns what to print: an object, text or None.
HANDLERS = {
    "session-start": ("policy", "on_session_start"),
    "prompt": ("policy", "on_prompt"),
    "search": ("inline", "on_search"),
    "spawn": ("spawn", "on_spawn"),
    "delegated": ("inline", "on_delegated"),
    "worker-stop": ("meter", "on_worker_stop"),
    "session-end": ("meter", "on_session_end"),
    "badge": ("badge", "badge"),
}
# Each takes the words typed after the slash command, and returns text for the user.
COMMANDS = {
    "models": ("overrides", "command"),
    "router-stats": ("bill", "command"),
    "setup-statusline": ("statusline", "command"),
}


def main(arguments: list[str]) -> None:
    name = arguments[0] if arguments else ""
    if name not in HANDLERS and name not in COMMANDS:
        sys.exit(f"Claude Code runs this. Use the commands /frugal:{', /frugal:'.join(COMMANDS)}.")
    try:
        given = sys.stdin.buffer.read()
        if name in COMMANDS:
            output = _run_command(name, *given.decode("utf-8", "replace").split("\n", 1))
        else:
            output = _run_handler(name, fastjson.parse_object(given) or {})
    except Exception as error:
        # Exit status 1 shows the message and lets the action go ahead.
        sys.exit(f"frugal: {name} failed: {type(error).__name__}: {error}")
    if output:
        text = output if isinstance(output, str) else fastjson.dumps(output)
        sys.stdout.buffer.write(text.encode("utf-8", "replace") + b"\n")


def _run_handler(name: str, event: Json) -> Any:
    if not os.environ.get("CLAUDE_PROJECT_DIR"):
        workspace = event.get("workspace") or {}
        os.environ["CLAUDE_PROJECT_DIR"] = workspace.get("project_dir") or event.get("cwd") or ""
    return _load(*HANDLERS[name])(event)


def _run_command(name: str, project: str, typed: str = "") -> Any:
    """Both come on stdin, the project's folder first, so that no shell expands either."""
    if project:
        os.environ["CLAUDE_PROJECT_DIR"] = project
    try:
        return _load(*COMMANDS[name])(typed.strip())
    except (ValueError, OSError) as error:
        return f"Nothing was changed: {error}"


def _load(module: str, function: str) -> Any:
    return getattr(__import__(module, globals(), level=1), function)
