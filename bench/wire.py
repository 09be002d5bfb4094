"""A lean provider and Frugal under a lean client, so that the few cores go to what is measured."""

import asyncio
import json
import tempfile
from contextlib import asynccontextmanager, suppress

import psutil

from tests.support.frugal import FRUGAL_KERNEL, environment, write_config
from tests.support.raw_client import read_http, stdio_client


@asynccontextmanager
async def frugal(*layers, home=None, **variables):
    """A client of a `frugal-kernel` with this config, and a new ledger unless given a home."""
    with tempfile.TemporaryDirectory() as new_home:
        write_config(*layers, home=home or new_home)
        async with stdio_client(
            [FRUGAL_KERNEL], environment(home or new_home, **variables)
        ) as client:
            yield client


@asynccontextmanager
async def provider(answer, delay_s: float = 0):
    """Yields the URL of a server that answers every request with this JSON."""
    body = json.dumps(answer).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"

    async def serve(reader, writer) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while await read_http(reader):
                if delay_s:
                    await asyncio.sleep(delay_s)
                writer.write(head % len(body) + body)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()


def family(*pids: int) -> set[psutil.Process]:
    """These processes and all their descendants."""
    roots = [psutil.Process(pid) for pid in pids]
    return {each for root in roots for each in (root, *root.children(recursive=True))}


def megabytes(*pids: int) -> float:
    """Their family's PSS, which counts a shared page once."""
    total = 0
    for process in family(*pids):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6
