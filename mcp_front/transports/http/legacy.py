"""POSTs of the revisions that open with `initialize`, up to 2025-11-25.

The SDK still validates and answers each message. Its own stateless transport for these revisions is
not used: it builds a whole session for each POST, takes no batch, and ignores cancellations.
"""

import asyncio
from collections.abc import Hashable, Mapping
from typing import Any, cast

import mcp_types as types
import msgspec
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.runner import modern_error_data, serve_one
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.jsonrpc_dispatcher import (
    cancelled_request_id_from_params,
    progress_token_from_params,
)
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.transport_context import TransportContext
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Send

from mcp_front.transports.http.refusal import Refusal

Json = dict[str, Any]

_MAX_BATCH = 100
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class PostBody:
    """One body's messages. Raises Refusal."""

    def __init__(self, body: bytes) -> None:
        try:
            decoded = msgspec.json.decode(body)
        except (ValueError, RecursionError) as error:
            raise Refusal(400, f"Parse error: {error}", code=types.PARSE_ERROR) from None
        self.is_batch = isinstance(decoded, list)
        messages = decoded if self.is_batch else [decoded]
        if not 0 < len(messages) <= _MAX_BATCH:
            raise Refusal(400, f"a batch holds 1 to {_MAX_BATCH} messages")
        self.requests: list[types.JSONRPCRequest] = []
        self.cancelled: list[types.RequestId | None] = []
        for message in messages:
            try:
                self._add(message)
            except ValueError:
                raise Refusal(400, "the body is not a JSON-RPC message") from None

    def _add(self, message: Any) -> None:
        if not (isinstance(message, dict) and "id" in message):
            notice = types.JSONRPCNotification.model_validate(message)
            if notice.method == "notifications/cancelled":
                self.cancelled.append(cancelled_request_id_from_params(notice.params))
        elif "result" not in message and "error" not in message:  # Replies are ignored.
            request = types.JSONRPCRequest.model_validate(message)
            meta = (request.params or {}).get("_meta")
            is_modern = isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta
            if is_modern and request.method != "initialize":
                why = "the MCP-Protocol-Version header must match the version in _meta"
                raise Refusal(400, why, code=types.HEADER_MISMATCH, request_id=request.id)
            self.requests.append(request)


class LegacyHttpTransport:
    def __init__(self, server: Server[Any]) -> None:
        self._server = server
        self._running: dict[Hashable, list[asyncio.Task[Json]]] = {}

    async def serve(
        self, post: PostBody, request: Request, version: str, client: Hashable, send: Send
    ) -> None:
        """`client` identifies the sender, since different clients use the same request ids."""
        for request_id in post.cancelled:
            meant = self._running.get((client, request_id), ())
            if len(meant) == 1:  # In doubt, let it run: the call may be another window's.
                meant[0].cancel()
        reply = _HttpReply(request, send)
        tasks = [self._start(message, reply, version, client) for message in post.requests]
        ended = await asyncio.gather(*tasks, return_exceptions=True)
        answers = [answer for answer in ended if isinstance(answer, dict)]
        await reply.finish(answers, is_batch=post.is_batch)

    def _start(
        self, message: types.JSONRPCRequest, reply: "_HttpReply", version: str, client: Hashable
    ) -> asyncio.Task[Json]:
        def forget(task: asyncio.Task[Json]) -> None:
            self._running[key].remove(task)
            if not self._running[key]:
                del self._running[key]

        key = (client, message.id)
        task = asyncio.create_task(self._answer(message, reply, version))
        self._running.setdefault(key, []).append(task)
        task.add_done_callback(forget)
        return task

    async def _answer(
        self, message: types.JSONRPCRequest, reply: "_HttpReply", version: str
    ) -> Json:
        answer: Json = {"jsonrpc": "2.0", "id": message.id}
        try:
            answer["result"] = await serve_one(
                self._server,
                cast(Any, _Dispatch(message, reply)),
                message.method,
                message.params,
                connection=Connection.from_envelope(version, None, None),
                lifespan_state={},
            )
        except Exception as error:
            answer["error"] = modern_error_data(error).model_dump(mode="json", exclude_none=True)
        return answer


class _HttpReply:
    """Plain JSON, unless a notification comes first and makes it an event stream."""

    def __init__(self, request: Request, send: Send) -> None:
        self.request, self._send = request, send
        self._is_stream = False

    async def notify(self, method: str, params: Mapping[str, Any] | None) -> None:
        if not check_accept_headers(self.request)[1]:
            return
        if not self._is_stream:
            self._is_stream = True
            start = {"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS}
            await self._send(start)
        await self._stream([{"jsonrpc": "2.0", "method": method, "params": params}], more=True)

    async def finish(self, answers: list[Json], *, is_batch: bool) -> None:
        if self._is_stream:
            await self._stream(answers, more=False)
            return
        response = Response(status_code=202)
        if answers:
            body = msgspec.json.encode(answers if is_batch else answers[0])
            response = Response(body, media_type="application/json")
        await response(self.request.scope, self.request.receive, self._send)

    async def _stream(self, messages: list[Json], *, more: bool) -> None:
        encoded = map(msgspec.json.encode, messages)
        body = b"".join(b"event: message\ndata: %s\n\n" % each for each in encoded)
        await self._send({"type": "http.response.body", "body": body, "more_body": more})


class _Dispatch:
    """The part of the SDK's `DispatchContext` that we need, since we send clients no requests."""

    transport = TransportContext(kind="streamable-http", can_send_request=False)
    can_send_request = False

    def __init__(self, message: types.JSONRPCRequest, reply: _HttpReply) -> None:
        self.request_id = message.id
        self.progress_token = progress_token_from_params(message.params)
        self.message_metadata = ServerMessageMetadata(request_context=reply.request)
        self._reply = reply

    async def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        if self.progress_token is not None:
            params = {"progressToken": self.progress_token, "progress": progress}
            params |= {"message": message} if message else {}
            await self._reply.notify("notifications/progress", params)
