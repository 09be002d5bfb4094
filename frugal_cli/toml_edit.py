"""Edits one value in TOML, keeping comments and layout.

tomlkit files the comments above a header under the table before it. Left to itself it would put a
new table or key between those comments and their header, and delete them with a removed table.
"""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from kernel.config import overlay


def put(text: str, path: Sequence[str], value: Any) -> str:
    """Raises ValueError unless the edit changes that value and no other."""
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return put(text.replace("\r\n", "\n"), path, value).replace("\n", "\r\n")
    wanted = overlay(tomllib.loads(text), nested(path, value))
    for edit in (_append_table, _edit_in_place):
        with suppress(ValueError, TOMLKitError):
            if tomllib.loads(edited := edit(text, path, value)) == wanted:
                return edited
    raise ValueError(f"{'.'.join(path)} cannot be set here")


def remove(text: str, path: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    for key in path[:-1]:
        table = table[key]
    del table[path[-1]]
    edited = _with_comments_of(text, tomlkit.dumps(document))
    # Also drop the blank line before a table that was last in the file.
    return edited[:-1] if edited.endswith("\n\n") and not text.endswith("\n\n") else edited


def nested(path: Sequence[str], value: Any) -> dict[str, Any]:
    return {path[0]: nested(path[1:], value) if path[1:] else value}


def as_toml(value: Any) -> str:
    """The value as TOML, on one line."""
    if not isinstance(value, dict):
        return str(tomlkit.item(value).as_string())
    return f"{{ {', '.join(_assignments(value))} }}"


def _assignments(table: dict[str, Any]) -> list[str]:
    return [f"{tomlkit.key(name).as_string()} = {as_toml(value)}" for name, value in table.items()]


def _append_table(text: str, path: Sequence[str], value: Any) -> str:
    """Gives invalid TOML if the file already has the table. Deeper tables are written inline."""
    if not isinstance(value, dict) or len(path) > 2:
        path, value = path[:-1], {path[-1]: value}
    if not path:
        raise ValueError("a top-level value needs no header")
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    return text + gap + "\n".join([f"[{tomlkit.key(path).as_string()}]", *_assignments(value), ""])


def _edit_in_place(text: str, path: Sequence[str], value: Any) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    while path[1:] and path[0] in table:
        table, path = table[path[0]], path[1:]
    rest = nested(path, value)[path[0]]
    table[path[0]] = tomlkit.value(as_toml(rest)) if isinstance(rest, dict) else rest
    return _above_next_comment(text, tomlkit.dumps(document))


def _above_next_comment(original: str, edited: str) -> str:
    """Move a line that was added at a table's end above the comments of the next header."""
    old, new = original.splitlines(keepends=True), edited.splitlines(keepends=True)
    at = next((n for n, pair in enumerate(zip(old, new, strict=False)) if len(set(pair)) > 1), 0)
    following = "".join(old[at:]).lstrip()
    if not following.startswith("[") or "".join(new[at + 1 :]).lstrip() != following:
        return edited
    to = at
    if not old[at].isspace():  # A comment that a blank line parts from the header is not its own.
        while to and old[to - 1].lstrip().startswith("#"):
            to -= 1
        while to and old[to - 1].isspace():
            to -= 1
    return "".join([*old[:to], new[at], *old[to:]])


def _with_comments_of(original: str, edited: str) -> str:
    """Put back the comment lines that a deletion of whole lines took with it."""
    remaining = edited.splitlines(keepends=True)[::-1]
    lines = []
    in_comment = False
    for line in original.splitlines(keepends=True):
        if remaining and line == remaining[-1]:
            lines.append(remaining.pop())
            in_comment = False
        elif in_comment := line.lstrip().startswith("#") or (in_comment and line.isspace()):
            lines.append(line)
    return edited if remaining else "".join(lines)
