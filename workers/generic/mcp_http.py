"""Calls a tool of an MCP server over Streamable HTTP, in one session that all calls share."""

import asyncio
from itertools import count

import httpx

from protocol.errors import Cause, ErrorKind, Failure
from protocol.generic import McpTool
from protocol.launch import Settings
from workers.adapter.errors import ErrorReply
from workers.adapter.hosted_mcp import rpc_reply
from workers.adapter.replies import Row, malformed
from workers.adapter.search import given
from workers.generic import mcp_messages as messages
from workers.generic.results import Payload, Refused
from workers.generic.templates import Values, http_request
from workers.net.client import fetch

_SESSION = "Mcp-Session-Id"
_VERSION = "protocolVersion"


class HttpServer:
    def __init__(self, tool: McpTool, settings: Settings, client: httpx.AsyncClient) -> None:
        self._tool, self._settings, self._client = tool, settings, client
        self._ids = count(1)
        self._opening = asyncio.Lock()
        self._session: dict[str, str] | None = None  # the headers that continue it

    async def ask(self, values: Values, timeout_s: float) -> Payload:
        async with self._opening:
            session = self._session = self._session or await self._open_session()
        params = messages.call_params(self._tool, values)
        request = messages.rpc_request(next(self._ids), "tools/call", params)
        try:
            response = await self._post(request, session)
        except Refused as refused:
            if _SESSION not in session or refused.error.status not in (400, 404):
                raise
            if self._session is session:
                self._session = None
            # Only the kernel may send a call again, and it never does so for a paid one.
            summary = "the server ended the session"
            raise refused.error.failure(ErrorKind.TRANSIENT, Cause.PROVIDER, summary) from None
        return messages.payload_of(self._result(response, request), self._settings.api_key)

    async def _open_session(self) -> dict[str, str]:
        request = messages.rpc_request(next(self._ids), "initialize", messages.INITIALIZE)
        try:
            response = await self._post(request, {})
            session = {"MCP-Protocol-Version": str(self._result(response, request).get(_VERSION))}
            session |= given(**{_SESSION: response.headers.get(_SESSION)})
            if not all(value.isascii() and value.isprintable() for value in session.values()):
                raise malformed("its session id or protocol version cannot be sent in a header")
            await self._post(messages.INITIALIZED, session)
        except (Refused, Failure) as error:
            failure = error.error.by_status() if isinstance(error, Refused) else error
            failure.cost_uncertain = False  # The tool was not called.
            raise failure from None
        return session

    async def _post(self, message: Row, session: dict[str, str]) -> httpx.Response:
        key = self._settings.api_key
        request = http_request("POST", self._settings.base_url, self._tool, given(key=key), message)
        request.headers.update(session | {"Accept": "application/json, text/event-stream"})
        response = await fetch(self._client, request)
        if not response.is_success:
            raise Refused(ErrorReply(response, key))
        return response

    def _result(self, response: httpx.Response, request: Row) -> Row:
        return messages.result_of(rpc_reply(response, request["id"]), self._settings.api_key)
