"""A window that dies with replies unread breaks its socket, which is no fault of the kernel's."""

import asyncio
import socket

import pytest
from mcp.server import Server

from mcp_front.transports.streams import serve_stream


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
