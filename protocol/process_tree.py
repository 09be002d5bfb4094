"""Finding a process's descendants, and no stranger among them."""

import sys
from collections.abc import Iterable
from contextlib import suppress

import psutil


def descendants(root: psutil.Process) -> list[psutil.Process]:
    """Parents come before their children. Raises psutil.Error if `root` is gone."""
    found = root.children(recursive=True)
    return without_strangers(root, found) if sys.platform == "win32" else found


def without_strangers(
    root: psutil.Process, found: Iterable[psutil.Process]
) -> list[psutil.Process]:
    """On Windows an orphan keeps its dead parent's id, which one of ours may have been given since.

    Such an orphan is older than its supposed parent. psutil compares it only with the root.
    """
    family = {root.pid: root}
    for process in found:
        with suppress(psutil.Error, OSError):
            parent = family.get(process.ppid())
            if parent and parent.create_time() <= process.create_time():
                family[process.pid] = process
    return list(family.values())[1:]
