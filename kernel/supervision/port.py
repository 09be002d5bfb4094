"""A ROUTER socket, and a link for each worker that has been let in through it."""

import asyncio
from collections.abc import Callable
from functools import partial

import zmq
import zmq.asyncio

from kernel.supervision.link import Link
from kernel.tasks import repeat
from protocol.codec import MAX_FRAME_BYTES, BadFrame, decode, encode
from protocol.messages import VERSION, Hello, Stop

# Many messages to a turn of the loop. A turn can admit many calls, so at one a turn a busy kernel
# would fall behind its workers, and then kill them for the replies that it had not read.
_BYTES_PER_TURN = 1024 * 1024
_LEAST_MESSAGE_BYTES = 8 * 1024


class Refused(Exception):
    """This peer may not join."""


class Port:
    """`admit` gets each hello, the frame that it came in and a new link; it may raise Refused."""

    def __init__(
        self,
        admit: Callable[[Hello, zmq.Frame, Link], None],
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
        self._links: dict[bytes, Link] = {}
        self._listening = repeat("reading from workers", 0.05, self._listen)

    def close(self) -> None:
        self._listening.cancel()
        self.socket.close()

    async def _listen(self) -> None:
        taken = 0
        while True:
            sender, *frames = await self.socket.recv_multipart(copy=False)
            peer = sender.bytes
            if link := self._links.get(peer):
                link.receive([frame.bytes for frame in frames])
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
                raise Refused("the first message must be a hello, in one frame")
            if hello.version != VERSION:
                raise Refused(f"it speaks protocol version {hello.version}, not {VERSION}")
            link = Link(partial(self._send, peer))
            self._admit(hello, frames[0], link)
        except (BadFrame, Refused) as refusal:
            self._send(peer, encode(Stop(str(refusal))))
            self._on_refusal(str(refusal))
        else:
            self._links[peer] = link
            link.closed.add_done_callback(lambda _: self._links.pop(peer))

    def _send(self, peer: bytes, frame: bytes) -> bool:
        if self.socket.closed:
            return False
        # With DONTWAIT the future is already done.
        sent = asyncio.ensure_future(self.socket.send_multipart([peer, frame], zmq.DONTWAIT))
        return sent.exception() is None
