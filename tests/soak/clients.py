"""Lean MCP clients. They keep every reply, where the SDK's would drop a second or a stray one."""

import asyncio
import json
import time
from contextlib import suppress

import h11

from tests.soak.evidence import Answer
from tests.soak.terms import DEADLINE_S
from tests.support.http_kernel import TOKEN
from tests.support.raw_client import HANDSHAKE, MODERN_META, request, tool_call

_GIVE_UP_S = DEADLINE_S + 10
_REVISION = MODERN_META["io.modelcontextprotocol/protocolVersion"]


class _Client:
    def __init__(self, strays):
        self._strays = strays

    async def make(self, call):
        """Returns once the call is answered, cancelled or given up on."""
        call.sent_at = time.monotonic()
        try:
            async with asyncio.timeout(call.cancel_after_s or _GIVE_UP_S):
                await self._exchange(call)
        except TimeoutError:
            call.cancelled = call.cancel_after_s is not None
        except (OSError, h11.ProtocolError) as error:
            self._strays.append(f"{call}: the connection broke: {error!r}")
        call.ended_at = time.monotonic()

    def _take(self, line, find_call):
        """Returns the call that this message answers, if it does."""
        with suppress(ValueError):
            message = json.loads(line)
            if message.get("method") == "notifications/progress":
                return None
            if call := find_call(message.get("id")):
                result = message.get("result", {})
                text = result["content"][0]["text"] if result else str(message)
                fields = result.get("structuredContent", {})
                is_error = result.get("isError", not result)
                call.answers.append(Answer(time.monotonic(), is_error, text, fields))
                return call
        self._strays.append(f"a message for no call: {line[:200]}")
        return None


def _encode(call, meta):
    meta = meta | ({"progressToken": call.id} if call.wants_progress else {})
    return json.dumps(tool_call(call.tool, call.id, meta, **call.arguments)).encode()


def _notice(name, **params):
    notice = {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}
    return json.dumps(notice).encode()


class StdioClient(_Client):
    """Speaks the era that has a handshake, and cancels with a notification."""

    def __init__(self, strays, process):
        super().__init__(strays)
        self._process = process
        self._calls, self._waiting = {}, {}

    async def open(self):
        client = {"name": "soak", "version": "1"}
        hello = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": client}
        self._send(json.dumps(request("initialize", hello, 0)).encode())
        assert await self._process.stdout.readline(), "the kernel did not start"
        self._send(_notice("initialized"))
        self._reading = asyncio.create_task(self._read())

    def close(self):
        self._process.stdin.close()

    async def _exchange(self, call):
        self._calls[call.id] = call
        answered = self._waiting[call.id] = asyncio.Event()
        self._send(_encode(call, {}))
        try:
            await answered.wait()
        finally:
            del self._waiting[call.id]
            if not call.answers:
                self._send(_notice("cancelled", requestId=call.id))

    def _send(self, line):
        self._process.stdin.write(line + b"\n")

    async def _read(self):
        async for line in self._process.stdout:
            if (call := self._take(line, self._calls.get)) and call.id in self._waiting:
                self._waiting[call.id].set()


class HttpClient(_Client):
    """Speaks both eras by turns. One cancels by hanging up, and the other with a notification."""

    _KEEP_ALIVE_S = 2  # Well short of the server's, so that it never closes one as we write.

    def __init__(self, strays, port):
        super().__init__(strays)
        self._port, self._idle = port, []
        self._headers = {
            "Host": f"127.0.0.1:{port}",
            "Authorization": f"Bearer {TOKEN}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": HANDSHAKE,
        }

    def close(self):
        while self._idle:
            self._idle.pop()[-1].close()

    async def _exchange(self, call):
        if call.id % 2:
            headers = {
                "MCP-Protocol-Version": _REVISION,
                "Mcp-Method": "tools/call",
                "Mcp-Name": f"frugal__{call.tool}",
            }
            await self._ask(call, MODERN_META, headers)
            return
        asking = asyncio.create_task(self._ask(call, {}, {}))
        try:
            await asyncio.shield(asking)
        except asyncio.CancelledError:
            await self._post(_notice("cancelled", requestId=call.id), {})
            await asyncio.wait_for(asking, _GIVE_UP_S)
            raise

    async def _ask(self, call, meta, headers):
        body = await self._post(_encode(call, meta), headers)
        events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
        for message in filter(None, events or [body]):
            self._take(message, {call.id: call}.get)

    async def _post(self, body, headers):
        headers = self._headers | headers | {"Content-Length": str(len(body))}
        head = h11.Request(method="POST", target="/mcp", headers=list(headers.items()))
        http, reader, writer = await self._connection()
        received = b""
        try:
            writer.write(b"".join(map(http.send, (head, h11.Data(body), h11.EndOfMessage()))))
            while not isinstance(event := http.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    http.receive_data(await reader.read(65536))
                elif isinstance(event, h11.Data):
                    received += event.data
            http.start_next_cycle()
        except BaseException:
            writer.close()
            raise
        self._idle.append((time.monotonic(), http, reader, writer))
        return received

    async def _connection(self):
        while self._idle and self._idle[0][0] < time.monotonic() - self._KEEP_ALIVE_S:
            self._idle.pop(0)[-1].close()
        if self._idle:
            return self._idle.pop()[1:]
        return h11.Connection(h11.CLIENT), *await asyncio.open_connection("127.0.0.1", self._port)
