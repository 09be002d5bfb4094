"""Calls a tool of an MCP server that runs as this worker's child.

A child that exits, or leaves a call unanswered for its whole time-out, is replaced for the next
call. Whatever is left when this worker ends is killed by the worker's reaper.
"""

import asyncio
import json
import os
import shutil
import sys
from contextlib import suppress
from itertools import count

import psutil

from protocol.errors import Cause, ErrorKind, Failure
from protocol.generic import McpTool
from protocol.launch import Settings
from protocol.process_tree import descendants
from workers.adapter.replies import Row, load_json, shaped
from workers.generic import mcp_messages as messages
from workers.generic.results import Payload, Refused
from workers.generic.templates import Values
from workers.net.client import MAX_BODY_BYTES

_START_TIMEOUT_S = 60
# A call is given up just before the runtime would do so, or its retry would meet the same child.
_SHARE_OF_TIMEOUT = 0.9


class StdioServer:
    def __init__(
        self, tool: McpTool, settings: Settings, base_url_env: str | None, slow: Cause
    ) -> None:
        self._tool, self._key, self._slow = tool, settings.api_key, slow
        # The kernel gave us no other provider's key. Our own variables hold the worker's token.
        ours = settings.to_environment()
        self._environment = {name: text for name, text in os.environ.items() if name not in ours}
        if base_url_env:
            self._environment[base_url_env] = settings.base_url
        self._starting: asyncio.Task[_Child] | None = None

    async def ask(self, values: Values, timeout_s: float) -> Payload:
        child = await self.running_child()
        timeout_s *= _SHARE_OF_TIMEOUT
        try:
            reply = await child.ask(
                "tools/call", messages.call_params(self._tool, values), timeout_s
            )
        except TimeoutError:
            message = (
                f"the MCP server did not answer in {timeout_s:.1f} s, so it is being restarted"
            )
            raise Failure(ErrorKind.TRANSIENT, message, self._slow, cost_uncertain=True) from None
        return messages.payload_of(messages.result_of(reply, self._key), self._key)

    async def running_child(self) -> "_Child":
        last = self._starting
        if not last or (last.done() and (last.exception() or last.result().is_retired)):
            last = self._starting = asyncio.create_task(self._start())
        return await asyncio.shield(last)  # A slow start outlives the call that began it.

    async def _start(self) -> "_Child":
        program, *arguments = (sys.executable if w == "{python}" else w for w in self._tool.command)
        try:
            process = await asyncio.create_subprocess_exec(
                shutil.which(program) or program,  # On Windows, `npx` is `npx.cmd`.
                *arguments,
                env=self._environment,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=MAX_BODY_BYTES,
            )
        except OSError as error:
            message = f"`mcp.command`: cannot run {program}: {error.strerror}"
            raise Failure(ErrorKind.PERMANENT, message) from None
        child = _Child(process)
        try:
            tools = await self._handshake(child)
        except (Failure, Refused, TimeoutError) as error:
            failure = error.error.by_status() if isinstance(error, Refused) else error
            message = f"`mcp.command` did not start an MCP server: {str(failure) or 'timed out'}"
        else:
            if self._tool.tool in tools:
                return child
            message = f"`mcp.tool`: the server has no {self._tool.tool}, only {', '.join(tools)}"
        child.retire()
        raise Failure(ErrorKind.PERMANENT, message)

    async def _handshake(self, child: "_Child") -> list[str]:
        """Return the names of its tools."""

        async def ask(method: str, params: Row) -> Row:
            return messages.result_of(await child.ask(method, params, _START_TIMEOUT_S), self._key)

        await ask("initialize", messages.INITIALIZE)
        child.send(messages.INITIALIZED)
        names: list[str] = []
        params: Row = {}
        async with asyncio.timeout(_START_TIMEOUT_S):
            while True:
                page = await ask("tools/list", params)
                names += (str(tool.get("name")) for tool in shaped(page.get("tools"), list[Row]))
                if not page.get("nextCursor"):
                    return names
                params = {"cursor": page["nextCursor"]}


class _Child:
    """JSON-RPC over one process's stdin and stdout. Its stderr is ours, and so goes to the log."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.is_retired = False
        self._process = process
        self._ids = count(1)
        self._waiting: dict[int, asyncio.Future[Row | Exception]] = {}
        self._reading = asyncio.create_task(self._read())

    async def ask(self, method: str, params: Row, timeout_s: float) -> Row:
        """The time-out runs on after a cancel, so that hedging cannot hide a hung server."""
        loop, request_id = asyncio.get_running_loop(), next(self._ids)
        if self._reading.done():
            raise Failure(ErrorKind.TRANSIENT, "the MCP server exited")
        self.send(messages.rpc_request(request_id, method, params))
        answered = self._waiting[request_id] = loop.create_future()
        timer = loop.call_later(timeout_s, self._settle, request_id, TimeoutError())
        answered.add_done_callback(lambda _: timer.cancel())
        outcome: Row | Exception = await asyncio.shield(answered)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def send(self, message: Row) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def retire(self) -> None:
        """Take no more calls, and kill it once those in flight, which may be paid, have ended."""
        self.is_retired = True
        if self._waiting:
            return
        assert self._process.stdin
        family = []
        if self._process.returncode is None:
            with suppress(psutil.Error):
                root = psutil.Process(self._process.pid)
                family = [root, *descendants(root)]
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        self._process.stdin.close()

    def _settle(self, request_id: int, outcome: Row | Exception) -> None:
        if answered := self._waiting.pop(request_id, None):
            answered.set_result(outcome)
            if self.is_retired or isinstance(outcome, Exception):
                self.retire()

    async def _read(self) -> None:
        assert self._process.stdout
        why = "the MCP server exited"
        try:
            while line := await self._process.stdout.readline():
                with suppress(Failure):  # Some servers print a banner.
                    self._receive(shaped(load_json(line.decode("utf-8-sig", "replace")), Row))
        except ValueError:
            why = f"the MCP server sent a message of more than {MAX_BODY_BYTES >> 20} MB"
        finally:
            for request_id in list(self._waiting):
                self._settle(request_id, Failure(ErrorKind.TRANSIENT, why, cost_uncertain=True))
            self.retire()

    def _receive(self, message: Row) -> None:
        request_id = message.get("id")
        if "method" not in message:
            if isinstance(request_id, int):
                self._settle(request_id, message)
        elif request_id is not None:  # We offer no sampling, roots or elicitation.
            refusal = {"error": {"code": -32601, "message": "Method not found"}}
            answer: Row = {"result": {}} if message["method"] == "ping" else refusal
            self.send({"jsonrpc": "2.0", "id": request_id} | answer)
