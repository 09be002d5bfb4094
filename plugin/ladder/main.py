"""Runs one hook, loading only the module that handles it."""

from __future__ import annotations

import gc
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
    "tool": ("inline_budget", "on_tool_call"),
    "spawn": ("spawn", "on_spawn"),
    "delegated": ("inline_budget", "on_delegated"),
    "worker-stop": ("meter", "on_worker_stop"),
    "turn-end": ("meter", "on_turn_end"),
    "command": ("commands", "on_command"),
    "session-end": ("meter", "on_session_end"),
    "badge": ("badge", "badge"),
}
# Claude Code shows the message and lets the action go ahead. It is not 1, so that start.ps1 can
# tell a failed hook from a Python that does not start.
FAILED = 3


def main(arguments: list[str]) -> None:
    gc.disable()  # The process is over in milliseconds.
    name = arguments[0] if arguments else ""
    if name not in HANDLERS:
        sys.exit("Claude Code runs this. Type /frugal: there to see the commands.")
    try:
        output = _run_handler(name, fastjson.parse_object(sys.stdin.buffer.read()) or {})
    except Exception as error:
        print(f"frugal: {name} failed: {type(error).__name__}: {error}", file=sys.stderr)
        sys.exit(FAILED)
    if output:
        text = output if isinstance(output, str) else fastjson.dumps(output)
        sys.stdout.buffer.write(text.encode("utf-8", "replace") + b"\n")
        sys.stdout.buffer.flush()
    os._exit(0)  # Every file is closed by now, and an orderly exit is a tenth of a hook's time.


def _run_handler(name: str, event: Json) -> Any:
    if not os.environ.get("CLAUDE_PROJECT_DIR"):
        workspace = event.get("workspace") or {}
        os.environ["CLAUDE_PROJECT_DIR"] = workspace.get("project_dir") or event.get("cwd") or ""
    return load(*HANDLERS[name])(event)


def load(module: str, function: str) -> Any:
    return getattr(__import__(module, globals(), level=1), function)
