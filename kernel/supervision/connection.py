"""One worker's messages, and the rules that it must keep. No sockets and no clock here."""

import asyncio
from collections.abc import Callable

from protocol.codec import BadFrame, decode, encode
from protocol.errors import ErrorKind
from protocol.messages import CANCEL_GRACE_S, Cancel, Message, Reply, Request, Stop

_MAX_UNREQUESTED_PER_S = 1000


class WorkerLost(Exception):
    """The worker failed, which says nothing about its provider."""

    kind = ErrorKind.TRANSIENT

    def __init__(self, reason: str, *, sent: bool = False) -> None:
        super().__init__(reason)
        self.sent = sent


class WorkerBroken(WorkerLost):
    """The program fails as it starts, and will again until someone fixes it."""

    kind = ErrorKind.PERMANENT


class MachineBusy(WorkerLost):
    """This machine is short of the resources to start a worker, or to run all its calls."""


class WorkerConnection:
    def __init__(self, send_frame: Callable[[bytes], bool]) -> None:
        self.load = 0  # calls that hold this connection, whether or not they have sent yet
        self.idle_s = 0.0
        self.retiring = False
        self.closed: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._send_frame = send_frame
        self._awaited: dict[str, asyncio.Future[Reply]] = {}
        self._cancelled_for_s: dict[str, float] = {}
        self._silent_s = 0.0
        self._unrequested = 0.0

    async def exchange(self, request: Request) -> Reply:
        """Send the request once. Raises WorkerLost."""
        if not self.send(request):
            self.close("its connection is gone")
            raise WorkerLost(self.closed.result() or "it was stopped")
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._awaited[request.id] = reply
        try:
            return await reply
        finally:
            if self._awaited.pop(request.id, None):
                self._cancelled_for_s[request.id] = 0
                self.send(Cancel(request.id))

    def receive(self, frames: list[bytes]) -> None:
        self._silent_s = 0
        try:
            if len(frames) != 1:
                raise BadFrame("a message must be one frame")
            message = decode(frames[0])
        except BadFrame as error:
            self.close(f"it broke the protocol: {error}")
            return
        if isinstance(message, Reply):
            if awaited := self._awaited.pop(message.id, None):
                if not awaited.done():
                    awaited.set_result(message)
                return
            if self._cancelled_for_s.pop(message.id, None) is not None:
                return
        self._unrequested += 1
        if self._unrequested > _MAX_UNREQUESTED_PER_S:
            self.close("it flooded the kernel with messages")

    def tick(self, passed_s: float, heartbeat_timeout_s: float) -> None:
        self.idle_s = 0 if self.load else self.idle_s + passed_s
        self._unrequested = max(0, self._unrequested - passed_s * _MAX_UNREQUESTED_PER_S)
        self._silent_s += passed_s
        for request_id in self._cancelled_for_s:
            self._cancelled_for_s[request_id] += passed_s
        if self._silent_s > heartbeat_timeout_s:
            self.close(f"it sent no heartbeat for {heartbeat_timeout_s:g} s")
        elif max(self._cancelled_for_s.values(), default=0) > CANCEL_GRACE_S:
            self.close("it did not acknowledge a cancelled request")

    def stop(self) -> None:
        """Ask the worker to leave. `closed` then holds no reason."""
        self.send(Stop())
        self.close(None)

    def close(self, reason: str | None, lost: type[WorkerLost] = WorkerLost) -> None:
        if self.closed.done():
            return
        self.closed.set_result(reason)
        awaited, self._awaited = self._awaited, {}
        for reply in awaited.values():
            if not reply.done():
                reply.set_exception(lost(reason or "it was stopped", sent=True))

    def send(self, message: Message) -> bool:
        return not self.closed.done() and self._send_frame(encode(message))
