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
from kernel.supervision.launch import Launch
from kernel.supervision.link import Link
from kernel.supervision.port import Port, Refused
from protocol.messages import CANCEL_GRACE_S, Hello

log = logging.getLogger(__name__)

_MAX_LOG_LINES_PER_S = 100


class WorkerProcess:
    """Raises if it cannot be started. `ended` gets the fault, or "" after a stop."""

    def __init__(self, launch: Launch, on_hello: Callable[[Link], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self.link: Link | None = None
        self.starting_s = 0.0
        self.launch = launch
        self.ended: asyncio.Future[str] = self._loop.create_future()
        self.exited: asyncio.Future[None] = self._loop.create_future()
        self._on_hello = on_hello
        self._last_line: str | None = None
        self._port = Port(self._admit, self._refused)
        try:
            self._keeper, self._folder, self._token = launch.start(self._port.socket)
        except BaseException:
            self._port.close()
            raise
        self.keeper_pid = self._keeper.pid
        threading.Thread(target=self._relay_output, daemon=True).start()

    def end(self, fault: str) -> None:
        """Kill it now for a fault; with none, it has been asked to stop and gets a moment."""
        if self.ended.done():
            return
        self.ended.set_result(fault)
        if self.link:
            self.link.close(fault)
        self._loop.call_later(CANCEL_GRACE_S if self.link and not fault else 0, self._kill)
        if fault:
            self._port.close()

    def stop(self) -> None:
        if self.link:
            self.link.stop()
        self.end("")

    def _admit(self, hello: Hello, _frame: zmq.Frame, link: Link) -> None:
        if self.ended.done():  # It is about to be killed, and nobody would close its link.
            raise Refused("it was stopped while it was starting")
        if self.link or not hmac.compare_digest(hello.token.encode(), self._token.encode()):
            raise Refused("its hello does not hold FRUGAL_WORKER_TOKEN")
        self.link = link
        link.closed.add_done_callback(lambda closed: self.end(closed.result()))
        self._on_hello(link)

    def _refused(self, reason: str) -> None:
        if not self.link:
            self.end(reason)

    def _kill(self) -> None:
        assert self._keeper.stdin
        self._keeper.stdin.close()
        self._loop.call_later(2, self._kill_group)

    def _kill_group(self) -> None:
        """The last resort, for when the keeper itself is frozen or dead."""
        if not self.exited.done() and sys.platform != "win32":
            with suppress(ProcessLookupError):
                os.killpg(self.keeper_pid, signal.SIGKILL)

    def _relay_output(self) -> None:
        """In a thread: log what the worker prints, without its secrets, until it is gone."""
        assert self._keeper.stdout
        name, hidden = self.launch.settings.provider, (*self.launch.secrets, self._token)
        second, lines = 0, 0
        with self._keeper.stdout as output:
            while line := output.readline(65536):
                lines = lines + 1 if second == int(time.monotonic()) else 0
                second = int(time.monotonic())
                if lines > _MAX_LOG_LINES_PER_S:  # Discard a flood in bulk, and slowly.
                    time.sleep(0.01)
                    output.readlines(65536)
                elif text := redact(line.decode(errors="replace"), hidden).strip()[:2000]:
                    self._last_line = text
                    log.info("%s: %s", name, text)
        status = self._keeper.wait()
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._exited, status)

    def _exited(self, status: int) -> None:
        how = f"was ended by signal {status - 128}" if status > 128 else f"exited with {status}"
        printed = f" after printing: {self._last_line[:300]}" if self._last_line else ""
        self.end(f"it {how}{printed}")
        self._port.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self.exited.set_result(None)
