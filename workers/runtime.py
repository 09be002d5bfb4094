"""The worker's side of the protocol, so that a worker is only a function of a request.

    async def search(request: Request) -> Hits: ...

    run(serve(search))

Each request runs as a task of its own, under its time-out. The handler raises `Failure` to
report an error, and must not block: the same loop sends the heartbeat.
"""

import asyncio
import gc
import os
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

import zmq
import zmq.asyncio

from protocol.codec import MAX_FRAME_BYTES, BadFrame, decode, encode
from protocol.errors import Cause, ErrorKind, Failure, is_shortage
from protocol.launch import Settings
from protocol.messages import (
    HEARTBEAT_INTERVAL_S,
    VERSION,
    Cancel,
    Heartbeat,
    Hello,
    Message,
    Reply,
    Request,
    Stop,
)
from protocol.results import Result
from workers.congestion import CpuMeter, RequestClock
from workers.truncation import encode_reply

Handler = Callable[[Request], Awaitable[Result]]

# The worker times out just before the kernel, because it knows whether the target was slow.
_TIMEOUT_LEAD_S = 0.1
_RELEASE_EVERY_S = 3.0


def load_settings() -> Settings:
    settings = Settings.from_environment(os.environ)
    if not settings.endpoint:
        sys.exit(
            "This is a Frugal worker: the kernel starts it from a [workers.NAME] table in "
            "supervisor.toml. To try it, run: frugal worker check -- COMMAND"
        )
    return settings


def run(main: Coroutine[Any, Any, None]) -> None:
    gc.freeze()  # Imported objects are never garbage, so keep the collector from scanning them.
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)


async def serve(handler: Handler, *, slow: Cause = Cause.PROVIDER) -> None:
    """Serve until the kernel says stop or goes away.

    `slow` is who is blamed for a time-out or an unexpected exception. A worker that fetches the
    target itself passes `Cause.TARGET`, so that no site can open its circuit.
    """
    settings = load_settings()
    with zmq.asyncio.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        socket.maxmsgsize = MAX_FRAME_BYTES
        socket.connect(settings.endpoint)
        session = Session(socket, handler, slow)
        conversation = asyncio.create_task(
            session.run(Hello(VERSION, settings.token, settings.provider))
        )
        _when_stdin_closes(conversation.cancel)
        await asyncio.wait([conversation])
        if not conversation.cancelled():
            conversation.result()


class Session:
    """One conversation with a kernel, over a connected DEALER socket."""

    def __init__(
        self, socket: zmq.asyncio.Socket, handler: Handler, slow: Cause = Cause.PROVIDER
    ) -> None:
        self._socket = socket
        self._handler = handler
        self._slow = slow
        self._running: dict[str, asyncio.Task[Reply]] = {}
        self._cpu = CpuMeter()
        self._has_worked = False  # since memory was last released

    async def run(self, hello: Hello) -> str:
        """Return the reason that the kernel gave for stopping."""
        self._send(hello)
        heartbeat = asyncio.create_task(self._send_heartbeats())
        releasing = asyncio.create_task(self._release_memory_when_idle())
        try:
            while True:
                match await self.receive():
                    case Request() as request:
                        task = asyncio.create_task(self._answer(request))
                        task.add_done_callback(partial(self._reply, request.id))
                        self._running[request.id], self._has_worked = task, True
                    case Cancel(id=request_id) if request_id in self._running:
                        self._running[request_id].cancel()
                    case Stop(reason=reason):
                        return reason
        finally:
            unfinished = [heartbeat, releasing, *self._running.values()]
            self._running.clear()  # The kernel did not cancel these, so they get no reply.
            for pending in unfinished:
                pending.cancel()
            await asyncio.wait(unfinished)

    async def receive(self) -> Message | None:
        return decode(await self._socket.recv())

    async def _send_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_INTERVAL_S)
            self._send(Heartbeat())
            if self._slow is Cause.TARGET:  # The others spend their time at a provider.
                self._cpu.sample(len(self._running))

    async def _release_memory_when_idle(self) -> None:
        while True:
            await asyncio.sleep(_RELEASE_EVERY_S)
            if self._has_worked and not self._running:
                self._has_worked = False
                _release_memory()

    async def _answer(self, request: Request) -> Reply:
        allowed_s = request.timeout_ms / 1000
        allowed_s -= min(_TIMEOUT_LEAD_S, allowed_s / 10)
        timeout, clock = asyncio.timeout(allowed_s), RequestClock(allowed_s, self._cpu)
        try:
            async with timeout:
                return Reply.of(request.id, await self._handler(request))
        except Failure as failure:
            return Reply.of(request.id, clock.explain(failure))
        except Exception as error:
            cause = Cause.BUSY if is_shortage(error) else self._slow
            if timeout.expired():
                kind, message = ErrorKind.TRANSIENT, f"timed out after {allowed_s:.1f} s"
            else:
                traceback.print_exc()
                kind, message = ErrorKind.UNKNOWN, f"{type(error).__name__}: {error}"
            unexpected = Failure(kind, message, cause, cost_uncertain=True)
            return Reply.of(request.id, clock.explain(unexpected))

    def _reply(self, request_id: str, task: asyncio.Task[Reply]) -> None:
        if not self._running.pop(request_id, None):
            return
        try:
            reply = Reply(request_id, cancelled=True) if task.cancelled() else task.result()
            self._socket.send(encode_reply(reply))
        except (BadFrame, TypeError) as error:
            # Sent as it is, it would be dropped by libzmq or get this worker killed.
            message = f"the result cannot be sent: {error}"
            failure = Failure(ErrorKind.PERMANENT, message, Cause.TARGET, cost_uncertain=True)
            self._send(Reply.of(request_id, failure))

    def _send(self, message: Message) -> None:
        self._socket.send(encode(message))  # Queued in order; nothing to wait for.


def _release_memory() -> None:
    """Bodies wait in reference cycles for a collection, and glibc then keeps what they took."""
    import ctypes  # Imported late, to keep it out of the start.

    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _when_stdin_closes(callback: Callable[[], object]) -> None:
    """The kernel holds stdin open and never writes to it, so it closes when the kernel exits."""
    loop = asyncio.get_running_loop()

    def watch() -> None:
        while os.read(0, 1024):
            pass
        with suppress(RuntimeError):  # The loop has closed: we were already leaving.
            loop.call_soon_threadsafe(callback)

    threading.Thread(target=watch, daemon=True).start()
