"""A lean MCP client and a lean provider, so that a benchmark's few cores go to what it measures."""

import asyncio
import json
import re
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from itertools import count
from subprocess import DEVNULL, PIPE

import psutil

from tests.support.frugal import FRUGAL_KERNEL, environment, write_config

_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class StdioClient:
    def __init__(self, process):
        self.pid = process.pid
        self._process, self._ids, self._waiting = process, count(), {}
        self.tools: list[dict] = []
        self.start_ms = 0.0  # from exec to the tool list

    async def ask(self, method: str, params: dict) -> dict:
        request_id = next(self._ids)
        reply = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        self.send(id=request_id, method=method, params=params)
        return (await reply)["result"]

    async def timed(self, tool: str, **arguments) -> float:
        """The milliseconds that a call took. It must succeed."""
        started = time.perf_counter()
        result = await self.ask("tools/call", {"name": tool, "arguments": arguments})
        took_ms = (time.perf_counter() - started) * 1000
        assert not result.get("isError"), result
        return took_ms

    def send(self, **message) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def listen(self) -> None:
        async for line in self._process.stdout:
            message = json.loads(line)
            if "method" not in message:
                self._waiting.pop(message["id"]).set_result(message)
        for reply in self._waiting.values():
            reply.set_exception(ConnectionError("the server exited"))


@asynccontextmanager
async def stdio_client(command: list, env: dict, cwd=None):
    started = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *command, env=env, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=2**26
    )
    client = StdioClient(process)
    listening = asyncio.create_task(client.listen())
    try:
        await client.ask("initialize", _HELLO)
        client.send(method="notifications/initialized")
        client.tools = (await client.ask("tools/list", {}))["tools"]
        client.start_ms = (time.perf_counter() - started) * 1000
        yield client
    finally:
        listening.cancel()
        process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 3)
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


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


async def read_http(reader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    return head, await reader.readexactly(int(length[1]) if length else 0)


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
