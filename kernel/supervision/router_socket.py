"""A ROUTER socket, and a connection for each worker that has been let in through it."""

import asyncio
from collections.abc import Callable
from functools import partial

import zmq
import zmq.asyncio

from kernel.supervision.connection import WorkerConnection
from kernel.tasks import repeat
from protocol.codec import MAX_FRAME_BYTES, BadFrame, decode, encode
from protocol.messages import VERSION, Hello, Stop

# Read many messages in each turn of the event loop. At one a turn, a busy kernel would fall behind
# its workers, and then kill them for replies that it had not read yet.
_BYTES_PER_TURN = 1024 * 1024
_LEAST_MESSAGE_BYTES = 8 * 1024


class HelloRefused(Exception):
    """This peer may not join."""


class RouterSocket:
    """`admit` gets each hello, its frame and a new connection. It may raise HelloRefused."""

    def __init__(
        self,
        admit: Callable[[Hello, zmq.Frame, WorkerConnection], None],
        on_refusal: Callable[[str], None],
        context: zmq.asyncio.Context | None = None,
    ) -> None:
        self.socket = (context or zmq.asyncio.Context.instance()).socket(zmq.ROUTER)
        self.socket.linger = 0
        self.socket.router_mandatory = True  # An undeliverable request must not look sent.
        self.socket.maxmsgsize = MAX_FRAME_BYTES
        self.socket.rcvhwm = 64
        self.socket.sndhwm = 0
        self._admit = admit
        self._on_refusal = on_refusal
        self._connections: dict[bytes, WorkerConnection] = {}
        self._listening = repeat("reading from workers", 0.05, self._listen)

    def close(self) -> None:
        self._listening.cancel()
        self.socket.close()

    async def _listen(self) -> None:
        taken = 0
        while True:
            sender, *frames = await self.socket.recv_multipart(copy=False)
            peer = sender.bytes
            if connection := self._connections.get(peer):
                connection.receive([frame.bytes for frame in frames])
            else:
                self._greet(peer, frames)
            taken += _LEAST_MESSAGE_BYTES + sum(map(len, frames))
            if taken >= _BYTES_PER_TURN:  # A full queue would otherwise never yield the loop.
                taken = 0
                await asyncio.sleep(0)

    def _greet(self, peer: bytes, frames: list[zmq.Frame]) -> None:
        try:
            hello = decode(frames[0].bytes)
            if len(frames) != 1 or not isinstance(hello, Hello):
                raise HelloRefused("the first message must be a hello, in one frame")
            if hello.version != VERSION:
                raise HelloRefused(f"it speaks protocol version {hello.version}, not {VERSION}")
            connection = WorkerConnection(partial(self._send, peer))
            self._admit(hello, frames[0], connection)
        except (BadFrame, HelloRefused) as refusal:
            self._send(peer, encode(Stop(str(refusal))))
            self._on_refusal(str(refusal))
        else:
            self._connections[peer] = connection
            connection.closed.add_done_callback(lambda _: self._connections.pop(peer))

    def _send(self, peer: bytes, frame: bytes) -> bool:
        if self.socket.closed:
            return False
        # With DONTWAIT the future is already done.
        sent = asyncio.ensure_future(self.socket.send_multipart([peer, frame], zmq.DONTWAIT))
        return sent.exception() is None
