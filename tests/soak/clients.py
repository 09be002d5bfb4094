"""Lean MCP clients. They keep every reply, where the SDK's would drop a second or a stray one."""

import asyncio
import json
import time
from contextlib import suppress

import h11

from tests.soak.evidence import Answer
from tests.soak.terms import DEADLINE_S
from tests.support.raw_client import MODERN, request, tool_call

_GIVE_UP_S = DEADLINE_S + 10
_REVISION = MODERN["io.modelcontextprotocol/protocolVersion"]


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


class StdioClient(_Client):
    """Speaks the era that has a handshake, and cancels with a notification."""

    def __init__(self, strays, process):
        super().__init__(strays)
        self._process = process
        self._calls, self._waiting = {}, {}

    async def open(self):
        client = {"name": "soak", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self._process.stdin.write(json.dumps(request("initialize", hello, 0)).encode() + b"\n")
        assert await self._process.stdout.readline(), "the kernel did not start"
        self._notify("initialized")
        self._reading = asyncio.create_task(self._read())

    def close(self):
        self._process.stdin.close()

    async def _exchange(self, call):
        self._calls[call.id] = call
        answered = self._waiting[call.id] = asyncio.Event()
        self._process.stdin.write(_encode(call, {}) + b"\n")
        try:
            await answered.wait()
        finally:
            del self._waiting[call.id]
            if not call.answers:
                self._notify("cancelled", requestId=call.id)

    def _notify(self, name, **params):
        notice = {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}
        self._process.stdin.write(json.dumps(notice).encode() + b"\n")

    async def _read(self):
        async for line in self._process.stdout:
            if (call := self._take(line, self._calls.get)) and call.id in self._waiting:
                self._waiting[call.id].set()


class HttpClient(_Client):
    """Speaks the stateless era, and cancels by hanging up."""

    _KEEP_ALIVE_S = 2  # Well short of the server's, so that it never closes one as we write.

    def __init__(self, strays, port, token):
        super().__init__(strays)
        self._port, self._idle = port, []
        self._headers = {
            "Host": f"127.0.0.1:{port}",
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": _REVISION,
            "Mcp-Method": "tools/call",
        }

    def close(self):
        while self._idle:
            self._idle.pop()[-1].close()

    async def _exchange(self, call):
        while self._idle and self._idle[0][0] < time.monotonic() - self._KEEP_ALIVE_S:
            self._idle.pop(0)[-1].close()
        if self._idle:
            _, http, reader, writer = self._idle.pop()
        else:
            http = h11.Connection(h11.CLIENT)
            reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        try:
            body = await self._post(call, http, reader, writer)
            http.start_next_cycle()
        except BaseException:
            writer.close()
            raise
        self._idle.append((time.monotonic(), http, reader, writer))
        events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
        for message in events or [body]:
            self._take(message, {call.id: call}.get)

    async def _post(self, call, http, reader, writer):
        body = _encode(call, MODERN)
        own = {"Mcp-Name": f"frugal__{call.tool}", "Content-Length": str(len(body))}
        head = h11.Request(method="POST", target="/mcp", headers=[*(self._headers | own).items()])
        writer.write(b"".join(map(http.send, (head, h11.Data(body), h11.EndOfMessage()))))
        received = b""
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(await reader.read(65536))
            elif isinstance(event, h11.Data):
                received += event.data
        return received
