"""The worker under test, started as the kernel starts one, and the messages it has sent."""

import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack
import zmq

from kernel import Launch
from protocol.codec import BadFrame, decode, encode
from protocol.messages import VERSION, Heartbeat, Hello, Message, Reply, Request

_PARENT = str(Path(__file__).with_name("parent.py"))
_TICK_S = 0.02
_MAX_NOISE_PER_S = 1000


class RuleBroken(Exception):
    """The worker broke the rule under test, or the one that `rule` names."""

    def __init__(self, why: str, rule: str | None = None) -> None:
        super().__init__(why)
        self.rule = rule


class WorkerUnderTest:
    """With `orphanable`, its stdin can be ended on its own by `end_stdin`."""

    def __init__(self, launch: Launch, time_scale: float, *, orphanable: bool = False) -> None:
        self.heartbeats = 0
        self.replies: dict[str, Reply] = {}  # in the order of arrival
        self.losses: list[str] = []  # the invalid parts that were left out of its replies
        self._time_scale = time_scale
        self._asked: set[str] = set()
        self._peer = b""
        self._noise_at: deque[float] = deque(maxlen=_MAX_NOISE_PER_S)
        self._output: deque[str] = deque(maxlen=5)

        self._scratch = tempfile.TemporaryDirectory(prefix="frugal-check-")
        self._trigger = Path(self._scratch.name, "end-stdin")
        if orphanable:
            parent = (sys.executable, "-I", _PARENT, str(self._trigger))
            launch = launch._replace(command=(*parent, *launch.command))
        # No limit on size, unlike the kernel's socket: an oversized frame is named, not dropped.
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.ROUTER)
        started = launch.start(self._socket)
        self._reaper, self._token = started.reaper, started.token
        self._reader = threading.Thread(target=self._keep_last_output, daemon=True)
        self._reader.start()

    @property
    def has_greeted(self) -> bool:
        return bool(self._peer)

    @property
    def has_exited(self) -> bool:
        return self._reaper.poll() is not None

    def send(self, message: Message) -> None:
        if isinstance(message, Request):
            self._asked.add(message.id)
        self._socket.send_multipart([self._peer, encode(message)])

    def send_fields(self, fields: dict[str, Any]) -> None:
        """A message that this version of the protocol has no type for."""
        if fields["type"] == "request":
            self._asked.add(fields["id"])
        self._socket.send_multipart([self._peer, msgpack.packb(fields)])

    def end_stdin(self) -> None:
        self._trigger.touch()

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Listen until it holds or the time is up. Raises RuleBroken."""
        left_s = seconds * self._time_scale
        while not condition():
            if left_s <= 0:
                return False
            before, was_gone = time.monotonic(), self.has_exited
            if self._socket.poll(int(_TICK_S * 1000)):
                peer, *frames = self._socket.recv_multipart()
                self._receive(peer, frames)
            elif was_gone and not condition():
                raise RuleBroken(self._describe_exit())
            # As in the kernel, time in which this process was stalled does not count.
            left_s -= min(time.monotonic() - before, _TICK_S)
        return True

    def close(self) -> None:
        """Return when the worker and all its descendants are gone."""
        assert self._reaper.stdin
        self._reaper.stdin.close()
        self._reaper.wait()
        self._context.destroy(linger=0)
        self._scratch.cleanup()

    def _receive(self, peer: bytes, frames: list[bytes]) -> None:
        try:
            if len(frames) != 1:
                raise BadFrame(f"a message of {len(frames)} frames; send one, from a DEALER socket")
            message = decode(frames[0], self.losses.append)
        except BadFrame as error:
            raise RuleBroken(str(error), "frames" if self._peer else "handshake") from None
        if not self._peer:
            self._greet(peer, message)
        elif peer != self._peer:
            raise RuleBroken("it sent messages over a second connection", "frames")
        elif isinstance(message, Reply):
            if message.id not in self._asked:
                raise RuleBroken(
                    f"it replied to {message.id[:40]!r}, which is not the id of any request",
                    "replies",
                )
            if message.id in self.replies:
                raise RuleBroken("it replied twice to one request", "replies")
            self.replies[message.id] = message
        else:
            self.heartbeats += isinstance(message, Heartbeat)
            self._noise_at.append(now := time.monotonic())
            if len(self._noise_at) == _MAX_NOISE_PER_S and now - self._noise_at[0] < 1:
                raise RuleBroken(f"it sent {_MAX_NOISE_PER_S:,} messages in a second", "frames")

    def _greet(self, peer: bytes, hello: Message | None) -> None:
        if not isinstance(hello, Hello):
            raise RuleBroken("its first message is not a hello", "handshake")
        if hello.version != VERSION:
            raise RuleBroken(f"its hello has version {hello.version}, not {VERSION}", "handshake")
        if hello.token != self._token:
            raise RuleBroken("its hello lacks the token from FRUGAL_WORKER_TOKEN", "handshake")
        self._peer = peer

    def _keep_last_output(self) -> None:
        assert self._reaper.stdout
        with self._reaper.stdout as output:
            while line := output.readline(300):
                if text := line.decode(errors="replace").strip():
                    self._output.append(text)

    def _describe_exit(self) -> str:
        self._reader.join(1)
        printed = f" after printing: {' | '.join(self._output)}" if self._output else ""
        return f"it exited with {self._reaper.returncode}{printed}"
