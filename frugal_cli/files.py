"""Replaces a user's file without ever leaving it half written."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kernel.config import home_folder

OWNER_ONLY = 0o600


@contextmanager
def edit_lock() -> Iterator[None]:
    """Hold this from reading the config or the keys to writing them, or an edit may be lost."""
    from filelock import FileLock  # Slow to import, and few commands edit.

    home = home_folder(os.environ)
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(home / ".editing", mode=OWNER_ONLY):
        yield


def write_atomically(
    path: Path, text: str, *, backup: bool = True, mode: int | None = None
) -> Path | None:
    """Write `text` as UTF-8, line endings untouched, and return the backup if one was made.

    A symlink stays a symlink: the file behind it is what changes. An existing file keeps its
    owner and, unless `mode` is given, its permissions. A new file is private to its owner.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    before = target.stat() if target.exists() else None
    if mode is None:
        mode = stat.S_IMODE(before.st_mode) if before else OWNER_ONLY
    copy = None
    if backup and before:
        # Beside the link, not its target, which often lies in a repository of dotfiles.
        copy = path.with_name(f"{path.name}.frugal.bak")
        _replace(copy, target.read_bytes(), OWNER_ONLY, before)
    _replace(target, text.encode(), mode, before)
    return copy


def _replace(path: Path, content: bytes, mode: int, owner: os.stat_result | None) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if sys.platform != "win32" and owner and os.geteuid() == 0:
            os.chown(draft, owner.st_uid, owner.st_gid)  # Keep the owner under sudo.
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
