"""`/frugal:setup-statusline`: puts the badge in the user's status line."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from . import files


def command(typed: str) -> str:
    if typed.lower() not in ("", "append"):
        raise ValueError(f"the only option is `append`, not {typed!r}")
    path = Path(files.in_config("settings.json"))
    launcher = Path(files.in_config("frugal", "statusline.py"))
    starter = launcher.with_name("start.ps1")
    arguments = f"{_quote(launcher)} {_quote(Path(files.PLUGIN_ROOT))}"
    badge = f". {_quote(starter)}; frugal_python {arguments}"
    text = path.read_bytes().decode() if path.exists() else ""
    settings = _parse(text, path)
    existing = settings.get("statusLine")
    old = existing.get("command") if isinstance(existing, dict) else None
    if "statusLine" in settings and not isinstance(old, str):
        raise ValueError(f"the statusLine in {path} has no command")

    if old is None:
        edited = _with_new_status_line(text, badge)
        outcome = f"Created a status line with the badge in {path}."
    elif "frugal/statusline.py" in old:
        edited = text
        outcome = "The badge is already in your status line."
    elif os.environ.get("FRUGAL_SHELL") == "powershell":
        raise ValueError("the badge can be added to an existing status line only with Git Bash")
    elif typed:
        edited = _with_command(text, settings, _chain(old, badge), path)
        outcome = f"Added the badge after your status line in {path}."
    else:
        return (
            f"You already have a status line, and nothing was changed. Its command is:\n  {old}\n"
            f"To show the badge after it, run `/frugal:setup-statusline append`, which changes"
            f" only that command, to:\n  {_chain(old, badge)}"
        )
    files.replace(str(launcher), files.read_bytes(files.in_plugin("ladder", "badge_launcher.py")))
    files.replace(str(starter), files.read_bytes(files.in_plugin(starter.name)))
    if edited != text:
        files.replace(str(path), edited.encode())
    return "\n".join([outcome, *_shadowing_notes()])


def _chain(old: str, badge: str) -> str:
    """Both commands get the status JSON, and the old one still runs in the user's shell."""
    return (
        f'frugal=$(cat); printf "%s " "$(printf %s "$frugal" | eval {shlex.quote(old)})";'
        f' printf %s "$frugal" | {{ {badge}; }}'
    )


def _quote(path: Path) -> str:
    """Single quotes mean the same in sh and PowerShell, which escape an apostrophe differently."""
    apostrophe = "''" if os.environ.get("FRUGAL_SHELL") == "powershell" else "'\\''"
    return "'" + path.as_posix().replace("'", apostrophe) + "'"


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(text.lstrip("\ufeff").strip() or "{}")
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} does not hold a JSON object")
    return settings


def _with_new_status_line(text: str, badge: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    before, _, after = (text if "{" in text else "{}\n").partition("{")
    entry = f'{newline}  "statusLine": {json.dumps({"type": "command", "command": badge})}'
    return before + "{" + entry + (newline if after.lstrip().startswith("}") else ",") + after


def _with_command(text: str, settings: dict[str, Any], new: str, path: Path) -> str:
    """Change one string of the file, leaving every other byte as the user wrote it."""
    wanted = {**settings, "statusLine": {**settings["statusLine"], "command": new}}
    for match in re.finditer(r'"command"\s*:\s*("(?:[^"\\]|\\.)*")', text):
        edited = text[: match.start(1)] + json.dumps(new, ensure_ascii=False) + text[match.end(1) :]
        if _parse(edited, path) == wanted:
            return edited
    raise ValueError(f"the status line's command could not be found in {path}")


def _shadowing_notes() -> list[str]:
    paths = [files.in_project(".claude", name) for name in ("settings.json", "settings.local.json")]
    return [
        f"In this project, the status line in {path} is shown instead."
        for path in paths
        if path != files.in_config("settings.json") and b'"statusLine"' in files.read_bytes(path)
    ]
