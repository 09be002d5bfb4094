"""Logs go to stderr from a thread, so that a client that never reads them stalls nothing."""

import json
import logging
import os
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime
from queue import Full, Queue

from mcp_front.serving import sockets

_MAX_UNWRITTEN = 10_000
_MAX_SHARED_LOG_BYTES = 2**20


class _BackgroundHandler(logging.Handler):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._lines: Queue[str | threading.Event] = Queue(_MAX_UNWRITTEN)
        threading.Thread(target=self._write, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), self.format(record)
        line = f"{at} {level} {message}"
        if self._as_json:
            fields = {"time": at, "level": level, "logger": record.name, "message": message}
            line = json.dumps(fields | getattr(record, "fields", {}))
        with suppress(Full):
            self._lines.put_nowait(line)

    def flush(self) -> None:
        with suppress(Full):
            self._lines.put_nowait(written := threading.Event())
            written.wait(0.3)

    def _write(self) -> None:
        while True:
            item = self._lines.get()
            if isinstance(item, threading.Event):
                item.set()
                continue
            with suppress(OSError):
                os.write(sys.stderr.fileno(), f"{item}\n".encode(errors="replace"))


def open_shared_log() -> None:
    """Make stderr the file to which all shared kernels append."""
    path = sockets.make_run_folder() / sockets.SHARED_LOG
    os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), 2)


def rotate_shared_log() -> None:
    """Copy and truncate, since other kernels have the file open."""
    with suppress(OSError):
        if os.fstat(2).st_size > _MAX_SHARED_LOG_BYTES:
            path = sockets.run_folder() / sockets.SHARED_LOG
            try:
                older = path.with_suffix(".log.1")
                older.touch(0o600)
                older.write_bytes(path.read_bytes()[-_MAX_SHARED_LOG_BYTES:])
            finally:
                os.ftruncate(2, 0)


def set_up_logs(default_level: str = "info") -> None:
    """By FRUGAL_LOG_LEVEL and FRUGAL_LOG_FORMAT."""
    levels = logging.getLevelNamesMapping()
    wanted = os.environ.get("FRUGAL_LOG_LEVEL", "").strip().upper()
    level = levels.get(wanted, levels[default_level.upper()])
    as_json = os.environ.get("FRUGAL_LOG_FORMAT", "").strip().lower() == "json"
    # Libraries log URLs and whole messages at their lower levels.
    logging.basicConfig(
        level=max(level, logging.WARNING),
        handlers=[_BackgroundHandler(as_json=as_json)],
        format="%(message)s",
        force=True,
    )
    for package in ("kernel", "mcp_front", "frugal_cli"):
        logging.getLogger(package).setLevel(level)
