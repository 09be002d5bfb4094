"""Byte streams as the lines that `serve_lines` takes."""

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, BinaryIO

import anyio
from mcp.server import Server

from mcp_front.transports.lines import MAX_LINE_BYTES, serve_lines

Read = Callable[[int], Awaitable[bytes]]


async def serve_stream(
    server: Server[Any], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def send(line: bytes) -> None:
        if not writer.is_closing():  # If the client has gone, its input will end too.
            with suppress(ConnectionError):
                writer.write(line)
                await writer.drain()

    with suppress(ConnectionError):
        await serve_lines(server, _lines(reader.read), send)


async def serve_stdio(server: Server[Any]) -> None:
    stdin, stdout = _take_stdio()
    if sys.platform == "win32" or not (_is_pollable(stdin) and _is_pollable(stdout)):
        await _serve_files(server, stdin, stdout)
        return
    # Read and written by the loop itself: a hop to a thread and back would double a call's time.
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), stdin)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), stdout
    )
    await serve_stream(server, reader, asyncio.StreamWriter(transport, protocol, None, loop))


async def _serve_files(server: Server[Any], stdin: BinaryIO, stdout: BinaryIO) -> None:
    async def read(size: int) -> bytes:
        return await anyio.to_thread.run_sync(stdin.read, size, abandon_on_cancel=True)

    async def send(line: bytes) -> None:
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
