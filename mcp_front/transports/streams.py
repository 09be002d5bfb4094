"""Byte streams as the lines that `serve_lines` takes."""

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, BinaryIO

import anyio
from mcp.server.lowlevel import Server

from mcp_front.serving.sockets import has_closed, has_hung_up
from mcp_front.transports.lines import MAX_LINE_BYTES, serve_lines
from mcp_front.transports.output import Output

Read = Callable[[int], Awaitable[bytes]]


async def serve_stream(
    server: Server[Any],
    reader: asyncio.StreamReader,
    transport: asyncio.WriteTransport,
    has_left: Callable[[], bool],
) -> None:
    """Takes no more requests while the client leaves its replies unread."""
    output, connection = Output(transport), transport.get_extra_info("socket")

    async def read(size: int) -> bytes:
        try:
            chunk = await reader.read(size)
        except ConnectionError:  # The client died, so its input has ended.
            return b""
        # A window that left a frozen kernel has failed these calls, so they must not be paid for.
        if transport.is_closing() or (connection and has_closed(connection.fileno())):
            return b""
        goes_on = chunk and await output.wait_for_room(has_left)
        return chunk if goes_on else b""

    await serve_lines(server, _lines(read), output.send)
    await output.finish()


async def serve_stdio(server: Server[Any]) -> None:
    stdin, stdout = _take_stdio()
    if sys.platform == "win32" or not (_is_pollable(stdin) and _is_pollable(stdout)):
        await _serve_files(server, stdin, stdout)
        return
    # Read and written by the loop itself: a hop to a thread and back would double a call's time.
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    watched = os.dup(stdin.fileno())  # The loop closes its own at the end of the input.
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), stdin)
    transport, _ = await loop.connect_write_pipe(asyncio.Protocol, stdout)
    await serve_stream(server, reader, transport, lambda: has_hung_up(watched))


async def _serve_files(server: Server[Any], stdin: BinaryIO, stdout: BinaryIO) -> None:
    writing = asyncio.Lock()

    async def read(size: int) -> bytes:
        chunk = await anyio.to_thread.run_sync(stdin.read, size, abandon_on_cancel=True)
        async with writing:  # Take no more requests while a reply is stuck.
            return chunk

    async def send(line: bytes) -> None:
        async with writing:
            await anyio.to_thread.run_sync(stdout.write, line)

    await serve_lines(server, _lines(read), send)


def _take_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Reserve stdio for MCP. From now on, other code reads nothing and prints to stderr."""
    stdin, stdout = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return stdin, stdout


def _is_pollable(file: BinaryIO) -> bool:
    mode = os.fstat(file.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _lines(read: Read) -> AsyncIterator[bytes]:
    """Of an overlong line, only enough is kept to show that it is too long."""
    partial = b""
    while chunk := await read(1 << 18):
        *whole, rest = chunk.split(b"\n")
        for line in whole:
            yield partial + line
            partial = b""
        if len(partial) <= MAX_LINE_BYTES:
            partial += rest
    if partial:
        yield partial
