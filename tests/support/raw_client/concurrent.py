"""The client for many calls at once, with its two transports."""

import asyncio
import json
import re
import time
from contextlib import asynccontextmanager, suppress
from itertools import count
from subprocess import DEVNULL, PIPE
from urllib.parse import urlsplit

from tests.support.raw_client.messages import (
    HANDSHAKE,
    MODERN,
    encode,
    handshake,
    http_headers,
    messages_in,
    notification,
    request_in,
)


class _Client:
    """A transport adds `exchange(request)`, which returns the whole reply."""

    def __init__(self, revision):
        self.revision, self._ids = revision, count(1)

    async def ask(self, method, params=None):
        """Returns the reply's result."""
        reply = await self.exchange(request_in(self.revision, method, params, next(self._ids)))
        assert "result" in reply, reply
        return reply["result"]

    async def call(self, tool, **arguments):
        return await self.ask("tools/call", {"name": tool, "arguments": arguments})

    async def timed(self, tool, **arguments):
        """The milliseconds that a call took. It must succeed."""
        started = time.perf_counter()
        result = await self.call(tool, **arguments)
        took_ms = (time.perf_counter() - started) * 1000
        assert not result.get("isError"), result
        return took_ms


class StdioClient(_Client):
    """Talks to an asyncio process.

    `on_stray` is given whatever no request is waiting for: a notification, a second or a late
    reply, or, as bytes, a line that is not JSON.
    """

    def __init__(self, process, revision=HANDSHAKE, on_stray=lambda message: None):
        super().__init__(revision)
        self.process, self.pid = process, process.pid
        self._on_stray, self._waiting = on_stray, {}
        self._listening = asyncio.create_task(self._listen())

    async def initialize(self):
        reply = await self.exchange(handshake(self.revision, request_id=0))
        self.send(notification("initialized"))
        return reply["result"]

    def send(self, message):
        self.process.stdin.write(encode(message) + b"\n")

    async def exchange(self, request):
        """Cancelling this only stops the wait. Send a `cancellation` to tell the server."""
        if self._listening.done():
            raise ConnectionError("the server exited")
        reply = self._waiting[request["id"]] = asyncio.get_running_loop().create_future()
        self.send(request)
        try:
            return await reply
        finally:
            del self._waiting[request["id"]]

    def close(self):
        self.process.stdin.close()

    async def _listen(self):
        async for line in self.process.stdout:
            try:
                message = json.loads(line)
            except ValueError:
                self._on_stray(line)
                continue
            is_reply = isinstance(message, dict) and "method" not in message
            reply = self._waiting.get(message.get("id")) if is_reply else None
            if reply and not reply.done():
                reply.set_result(message)
            else:
                self._on_stray(message)
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(ConnectionError("the server exited"))


@asynccontextmanager
async def stdio_client(command, env, cwd=None):
    """Starts any MCP server. The client has `tools`, and `start_ms` from exec to that list."""
    started = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *command, env=env, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=2**26
    )
    client = StdioClient(process)
    try:
        await client.initialize()
        client.tools = (await client.ask("tools/list"))["tools"]
        client.start_ms = (time.perf_counter() - started) * 1000
        yield client
    finally:
        client.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 3)
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


class HttpClient(_Client):
    """Keeps its connections alive, and opens one more for each further request in flight."""

    _KEEP_ALIVE_S = 2  # Well short of the server's, so that it never closes one as we write.

    def __init__(self, url, token, revision=MODERN):
        super().__init__(revision)
        self._url, self._idle = urlsplit(url), []
        self._headers = {
            "Host": self._url.netloc,
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        while self._idle:
            self._idle.pop()[-1].close()

    def encode_post(self, message):
        body = encode(message)
        headers = self._headers | http_headers(message, self.revision)
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"POST {self._url.path} HTTP/1.1\r\n{lines}Content-Length: {len(body)}\r\n\r\n"
        return head.encode() + body

    async def post(self, message):
        """Returns the status and the body. Cancelling this hangs up."""
        reader, writer = await self._connection()
        try:
            writer.write(self.encode_post(message))
            head, body = await read_http(reader)
        except BaseException:
            writer.close()
            raise
        self._idle.append((time.monotonic(), reader, writer))
        return int(head[9:12]), body

    async def exchange(self, request):
        status, body = await self.post(request)
        assert status == 200, (status, body)
        return messages_in(body)[-1]

    async def _connection(self):
        while self._idle:
            last_used, reader, writer = self._idle.pop()
            if time.monotonic() - last_used < self._KEEP_ALIVE_S and not reader.at_eof():
                return reader, writer
            writer.close()
        return await asyncio.open_connection(self._url.hostname, self._url.port)


async def read_http(reader):
    """The head and the body of one request or response. A cut one raises IncompleteReadError."""
    head = await reader.readuntil(b"\r\n\r\n")
    if length := re.search(rb"(?i)content-length: (\d+)", head):
        return head, await reader.readexactly(int(length[1]))
    chunks = []
    if b"transfer-encoding: chunked" in head.lower():
        while size := int(await reader.readuntil(b"\r\n"), 16):
            chunks.append((await reader.readexactly(size + 2))[:-2])
        await reader.readexactly(2)
    return head, b"".join(chunks)
