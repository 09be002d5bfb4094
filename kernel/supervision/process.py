"""One local worker, from exec to exit. It has a socket and a folder of its own."""

import asyncio
import hmac
import logging
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import zmq

from kernel.redaction import redact
from kernel.supervision.connection import WorkerConnection
from kernel.supervision.launch import Launch
from kernel.supervision.router_socket import HelloRefused, RouterSocket
from protocol.messages import CANCEL_GRACE_S, Hello

log = logging.getLogger(__name__)

_MAX_LOG_LINES_PER_S = 100


class WorkerProcess:
    """Raises if it cannot be started. `ended` gets the fault, or None after a stop."""

    def __init__(self, launch: Launch, on_hello: Callable[[WorkerConnection], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self.connection: WorkerConnection | None = None
        self.starting_s = 0.0
        self.is_broken = False  # it failed to start by its own fault, not by being slow or killed
        self.launch = launch
        self.ended: asyncio.Future[str | None] = self._loop.create_future()
        self.exited: asyncio.Future[None] = self._loop.create_future()
        self._on_hello = on_hello
        self._last_line: str | None = None
        self._router = RouterSocket(self._admit, self._refused)
        try:
            self._reaper, self._folder, self._token = launch.start(self._router.socket)
        except BaseException:
            self._router.close()
            raise
        self.reaper_pid = self._reaper.pid
        threading.Thread(target=self._relay_output, daemon=True).start()

    def end(self, fault: str | None, *, is_broken: bool = False) -> None:
        """Kill it: at once for a fault, and otherwise after a moment in which it may exit."""
        if self.ended.done():
            return
        self.is_broken = is_broken
        self.ended.set_result(fault)
        if self.connection:
            self.connection.close(fault)
        self._loop.call_later(CANCEL_GRACE_S if self.connection and not fault else 0, self._kill)
        if fault:
            self._router.close()

    def stop(self) -> None:
        if self.connection:
            self.connection.stop()
        self.end(None)

    def _admit(self, hello: Hello, _frame: zmq.Frame, connection: WorkerConnection) -> None:
        if self.ended.done():  # It is about to be killed, and nobody would close its connection.
            raise HelloRefused("it was stopped while it was starting")
        if self.connection or not hmac.compare_digest(hello.token.encode(), self._token.encode()):
            raise HelloRefused("its `hello` message lacks the token from FRUGAL_WORKER_TOKEN")
        self.connection = connection
        connection.closed.add_done_callback(lambda closed: self.end(closed.result()))
        self._on_hello(connection)

    def _refused(self, reason: str) -> None:
        if not self.connection:
            self.end(reason, is_broken=True)

    def _kill(self) -> None:
        assert self._reaper.stdin
        self._reaper.stdin.close()
        self._loop.call_later(2, self._kill_group)

    def _kill_group(self) -> None:
        """The last resort, for when the reaper itself is frozen or dead."""
        if not self.exited.done() and sys.platform != "win32":
            with suppress(ProcessLookupError):
                os.killpg(self.reaper_pid, signal.SIGKILL)

    def _relay_output(self) -> None:
        """In a thread: log what the worker prints, without its secrets, until it is gone."""
        assert self._reaper.stdout
        name, hidden = self.launch.settings.provider, (*self.launch.secrets, self._token)
        second, lines = 0, 0
        with self._reaper.stdout as output:
            while line := output.readline(65536):
                lines = lines + 1 if second == int(time.monotonic()) else 0
                second = int(time.monotonic())
                if lines > _MAX_LOG_LINES_PER_S:  # Discard a flood in bulk, and slowly.
                    time.sleep(0.01)
                    output.readlines(65536)
                elif text := redact(line.decode(errors="replace"), hidden).strip()[:2000]:
                    self._last_line = text
                    log.info("%s: %s", name, text)
        status = self._reaper.wait()
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._exited, status)

    def _exited(self, status: int) -> None:
        how = f"was ended by signal {status - 128}" if status > 128 else f"exited with {status}"
        printed = f" after printing: {self._last_line[:300]}" if self._last_line else ""
        self.end(f"it {how}{printed}", is_broken=not self.connection and 0 <= status <= 128)
        self._router.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self.exited.set_result(None)
