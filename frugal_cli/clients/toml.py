"""Edits one value in TOML, keeping comments and layout.

tomlkit files the comments above a header under the table before it. Left to itself it would put a
new table between those comments and their header, and delete them along with a removed table.
"""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit


def put(text: str, path: Sequence[str], value: Any) -> str:
    if isinstance(value, dict) and len(path) == 2:
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        body = tomlkit.dumps({key: _inline(inner) for key, inner in value.items()})
        appended = f"{text}{gap}[{'.'.join(path)}]\n{body}"
        with suppress(tomllib.TOMLDecodeError):  # An inline parent cannot be added to from outside.
            tomllib.loads(appended)
            return appended
    document = tomlkit.parse(text)
    _parent(document, path)[path[-1]] = _inline(value)
    return tomlkit.dumps(document)


def remove(text: str, path: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    del _parent(document, path)[path[-1]]
    edited = _with_comments_of(text, tomlkit.dumps(document))
    # Without the blank line that set a last table apart.
    return edited[:-1] if edited.endswith("\n\n") and not text.endswith("\n\n") else edited


def _parent(table: Any, path: Sequence[str]) -> Any:
    for key in path[:-1]:
        table = table[key]
    return table


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(inner) for key, inner in value.items()})
    return table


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
