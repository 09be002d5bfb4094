"""A window that dies with replies unread breaks its socket, which is no fault of the kernel's."""

import asyncio
import socket
import sys

import pytest
from mcp.server import Server

from mcp_front.transports.streams import serve_stream
from tests.support.raw_client.messages import encode, handshake


@pytest.mark.parametrize("error", [BrokenPipeError, ConnectionResetError])
async def test_a_broken_connection_ends_like_a_closed_one(error):
    ours, theirs = socket.socketpair()
    with theirs:
        reader, writer = await asyncio.open_connection(sock=ours)
        reader.set_exception(error())
        serving = asyncio.create_task(
            serve_stream(Server("test"), reader, writer.transport, lambda: True)
        )
        await asyncio.wait([serving], timeout=30)
        writer.close()
    assert serving.exception() is None


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, the two look alike")
@pytest.mark.parametrize(("how", "served"), [(socket.SHUT_WR, 1), (socket.SHUT_RDWR, 0)])
async def test_a_request_is_dropped_unread_once_its_window_has_left(how, served):
    """A frozen kernel wakes to calls that were failed, and that may have been made again."""
    server, seen = Server("test"), []

    async def note(context, call_next):
        seen.append(context.method)
        return await call_next(context)

    server.middleware[:] = [note]
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(encode(handshake()) + b"\n")
        theirs.shutdown(how)
        reader, writer = await asyncio.open_connection(sock=ours)
        await serve_stream(server, reader, writer.transport, lambda: True)
        writer.close()
    assert len(seen) == served
