"""Starts the shared kernel, detached from the window. Windows that start at once take turns."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from frugal_cli.control.shared import Accepted, attach_to_any
from mcp_front.serving import settings, sockets

KERNEL_COMMAND = (sys.executable, "-E", "-P", "-m", "frugal_cli.entry")

_START_S = 20.0  # Clients commonly wait 30 s for a server, and ours may yet have to serve itself.
_POLL_S = 0.01


class BadConfig(Exception):
    """Holds the error as a private kernel prints it."""


def start_and_attach() -> Accepted:
    """Raises BadConfig, or OSError if no shared kernel can start."""
    deadline = time.monotonic() + _START_S
    folder = sockets.make_run_folder()
    tried = None
    while (wanted := settings.fingerprint()) != tried:  # Again if the config was saved meanwhile.
        # Two digits give away no key, and windows with other settings seldom wait for each other.
        with _locked(folder / f"start-{wanted[:2]}.lock", deadline):
            if accepted := attach_to_any():
                return accepted
            _start(deadline)
        if accepted := attach_to_any():
            return accepted
        tried = wanted
    raise OSError(f"see {folder / sockets.SHARED_LOG}")


def _start(deadline: float) -> None:
    """Returns once the kernel listens or has exited."""
    said: SimpleQueue[bytes] = SimpleQueue()
    go_between = _spawn_detached([*KERNEL_COMMAND, "--shared"])

    def listen() -> None:
        with go_between:
            assert go_between.stdout
            # Not the pipe's end: on Windows a venv's python.exe keeps it open.
            first = go_between.stdout.readline()
            said.put(first + go_between.stdout.read() if first.strip() else b"")

    Thread(target=listen, daemon=True).start()  # Windows cannot wait on a pipe with a time limit.
    try:
        config_error = said.get(timeout=max(0, deadline - time.monotonic()))
    except Empty:
        raise TimeoutError(f"it was not ready in {_START_S:g} s") from None
    if config_error:
        raise BadConfig(config_error.decode(errors="replace").strip())


def _spawn_detached(command: list[str]) -> "subprocess.Popen[bytes]":
    """Through a process that exits at once, since some clients kill all that descends from us."""

    def spawn(code: str, flags: int = 0) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", code, *command],
            env=settings.variables(),
            cwd=Path(sys.executable).anchor,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform == "win32":
        code = "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdin=0, stdout=1, stderr=2)"
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        with suppress(PermissionError):  # The client's job may forbid leaving it.
            return spawn(code, flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        return spawn(code, flags)
    return spawn("import os, sys; os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)")


@contextmanager
def _locked(path: Path, deadline: float) -> Iterator[None]:
    """The system frees the lock however its holder ends."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise TimeoutError(f"another client has been starting it for {_START_S:g} s")
            time.sleep(_POLL_S)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
