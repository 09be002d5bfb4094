"""Where the plugin's files are, and how they are read, locked and replaced."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

PLUGIN_ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_WINDOWS_LOCK_TIMEOUT_S = 10


def in_plugin(*names: str) -> str:
    return os.path.join(PLUGIN_ROOT, *names)


def in_config(*names: str) -> str:
    folder = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    return os.path.abspath(os.path.join(folder, *names))


def in_project(*names: str) -> str:
    """A path in the folder where Claude Code was started, wherever its shell has since gone."""
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or "."
    return os.path.abspath(os.path.join(folder, *map(os.path.expanduser, names)))


def metrics_path() -> str:
    chosen = os.environ.get("FRUGAL_METRICS_PATH")
    return in_project(chosen) if chosen else in_config("frugal", "metrics.jsonl")


def size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0


def read_bytes(path: str) -> bytes:
    """A file's content, which is empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def read_text(path: str) -> str:
    return read_bytes(path).decode("utf-8", "surrogateescape").lstrip("\ufeff")


def lines(path: str, offset: int = 0) -> Iterator[tuple[bytes, int]]:
    """Each JSON line from `offset` on, with its end. One still being written is left for later."""
    from .fastjson import parse_object

    if size(path) <= offset:
        return
    with open(path, "rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n") and parse_object(line) is None:
                return
            offset += len(line)
            yield line, offset


def open_locked(path: str) -> BinaryIO:
    """Open a private file, creating it if need be. Others wait until it is closed."""
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, flags, 0o600)
    if sys.platform == "win32":
        import msvcrt
        import time

        # Windows locks keep readers out too, so lock a byte far beyond the content.
        os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)
        # Not LK_LOCK: it tries once a second, so ten parallel hooks would take ten seconds.
        deadline = time.monotonic() + _WINDOWS_LOCK_TIMEOUT_S
        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
                break
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.002)
        os.lseek(descriptor, 0, os.SEEK_SET)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)
    return open(descriptor, "r+b")


def append_line(path: str, line: str) -> None:
    with open_locked(path) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        # A line cut short by a crash must not swallow this one.
        lead = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(lead + line.encode() + b"\n")


def replace(path: str, content: bytes) -> None:
    """Swap in new content all at once, keeping the file's mode and any link to it."""
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.getpid()}.tmp"
    with open(draft, "wb") as file:
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        file.write(content)
    os.replace(draft, path)


def remove(path: str) -> None:
    if os.path.exists(path):
        os.unlink(path)


def find(folder: str, suffix: str) -> list[str]:
    """The files below a folder whose names end in `suffix`."""
    return sorted(
        os.path.join(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if name.endswith(suffix)
    )


def find_upwards(starts: list[str], *names: str) -> list[str]:
    """Every `names` path that exists in one of the `starts` or in a folder above it."""
    found = {}
    for folder in map(os.path.abspath, starts):
        while True:
            path = os.path.join(folder, *names)
            found[path] = os.path.lexists(path)
            folder, left = os.path.split(folder)
            if not left:
                break
    return [path for path, exists in found.items() if exists]


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def modified_at(path: str) -> float:
    return os.stat(path).st_mtime


def fingerprint(text: str) -> str:
    """Sixteen hex digits that stand for `text`: its remainder by the largest 64-bit prime."""
    return f"{int.from_bytes(text.encode('utf-8', 'replace'), 'big') % (2**64 - 59):016x}"
