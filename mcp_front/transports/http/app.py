"""The ASGI application: /mcp, /metrics, /healthz and /readyz."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import DEFAULT_NEGOTIATED_VERSION
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Message, Receive, Scope, Send

from mcp_front.toolbox import Toolbox
from mcp_front.transports.http.access import Access, RateLimit
from mcp_front.transports.http.legacy import LegacyHttpTransport, PostBody
from mcp_front.transports.http.metrics import Metrics
from mcp_front.transports.http.refusal import Refusal
from mcp_front.transports.http.request_log import log_call, log_refusal
from mcp_front.transports.server import Context, EndedCall, InFlightCalls, build_server

# Our keys in the ASGI scope.
_CALLER, _ADDRESS, _WAS_LOGGED = "frugal.caller", "frugal.address", "frugal.was_logged"
_HANG_UP = {"Connection": "close"}


class HttpApp:
    def __init__(
        self, toolbox: Toolbox, access: Access, calls: InFlightCalls, body_wait_s: float
    ) -> None:
        self.access = access  # replaced by a reload
        self._kernel, self._calls, self._body_wait_s = toolbox.kernel, calls, body_wait_s
        self._rate_limit = RateLimit()
        self._metrics = Metrics(toolbox.kernel)
        server = build_server(toolbox, _caller_of, calls, self._note_call)
        self._legacy = LegacyHttpTransport(server)
        # The SDK is much faster when it knows that a reply will not be a stream.
        self._modern_streams = _modern_transport(server, json_only=False)
        self._modern_json = _modern_transport(server, json_only=True)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._modern_streams.run(), self._modern_json.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, headers = Request(scope, receive), _joined_headers(scope)
        scope[_ADDRESS] = self.access.address_of(
            request.client.host if request.client else "", headers
        )
        try:
            with suppress(ClientDisconnect):
                await self._serve(request, headers, send)
        except Refusal as refusal:
            self._note_refusal(scope, refusal.response.status_code)
            await refusal.response(scope, receive, send)

    async def _serve(self, request: Request, headers: dict[str, str], send: Send) -> None:
        path = request.scope["path"].removesuffix("/")
        if path == "/mcp":
            await self._serve_mcp(request, headers, send)
            return
        response: Response
        if path == "/healthz":
            response = PlainTextResponse("ok\n")
        elif path == "/readyz":
            state = "ok" if self._kernel.status().is_warm else "starting"
            state = state if self._calls.is_open else "draining"
            response = PlainTextResponse(f"{state}\n", 200 if state == "ok" else 503)
        elif path == "/metrics":
            self._admit(request, headers)
            response = Response(await self._metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
        else:
            raise Refusal(404, "MCP is served at /mcp")
        await response(request.scope, request.receive, send)

    async def _serve_mcp(self, request: Request, headers: dict[str, str], send: Send) -> None:
        caller = self._admit(request, headers)
        if request.method != "POST":
            raise Refusal(405, "this server is stateless: POST each message", {"Allow": "POST"})
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise Refusal(415, "the Content-Type must be application/json")
        body = await self._read_body(request, headers)
        if not self._calls.is_open:
            raise Refusal(503, "the kernel is stopping", _HANG_UP | {"Retry-After": "1"})
        version = headers.get("mcp-protocol-version", DEFAULT_NEGOTIATED_VERSION)
        if version not in HANDSHAKE_PROTOCOL_VERSIONS:
            modern = self._modern_streams if b"progressToken" in body else self._modern_json
            watched = self._noting_refusals(request.scope, send)
            await modern.handle_request(request.scope, _replay(body, request), watched)
            return
        post = PostBody(body)
        if len(post.requests) > 1:
            self._count_against(caller, len(post.requests) - 1)
        client = (caller, request.scope[_ADDRESS], headers.get("user-agent"))
        await self._legacy.serve(post, request, version, client, send)

    def _admit(self, request: Request, headers: dict[str, str]) -> str:
        """Returns the caller. Raises Refusal."""
        if why := self.access.check_origin(headers):
            raise Refusal(403, why)
        name = self.access.name_for(headers.get("authorization", ""))
        caller: str = name or request.scope[_ADDRESS]
        if name is not None:
            request.scope[_CALLER] = caller
        self._count_against(caller, 1)
        if name is None:
            challenge = {"WWW-Authenticate": 'Bearer realm="frugal"'}
            raise Refusal(401, "send a valid token, as `Authorization: Bearer TOKEN`", challenge)
        return caller

    def _note_call(self, context: Context, call: EndedCall) -> None:
        assert context.request is not None
        scope = context.request.scope
        scope[_WAS_LOGGED] = True
        log_call(scope[_CALLER], scope[_ADDRESS], call)
        self._metrics.count_call(scope[_CALLER], call)

    def _note_refusal(self, scope: Scope, status: int) -> None:
        log_refusal(scope.get(_CALLER), scope[_ADDRESS], status)
        self._metrics.refusals.labels(status).inc()

    def _noting_refusals(self, scope: Scope, send: Send) -> Send:
        """The SDK's transport turns requests away by itself."""

        async def watched(message: Message) -> None:
            if message.get("status", 200) >= 400 and _WAS_LOGGED not in scope:
                self._note_refusal(scope, message["status"])
            await send(message)

        return watched

    def _count_against(self, caller: str, requests: int) -> None:
        limit = self._kernel.config.http.rate_limit_rpm
        if wait_s := self._rate_limit.wait_s(caller, limit, time.monotonic_ns(), requests):
            why = f"more than {limit} requests a minute ([http] rate_limit_rpm)"
            raise Refusal(429, why, {"Retry-After": str(math.ceil(wait_s))})

    async def _read_body(self, request: Request, headers: dict[str, str]) -> bytes:
        limit, body = self._kernel.config.http.max_request_bytes, bytearray()
        declared = int(headers.get("content-length", 0))
        try:
            async with asyncio.timeout(self._body_wait_s):
                more = True
                while more and max(declared, len(body)) <= limit:
                    part = await request.receive()
                    if part["type"] == "http.disconnect":
                        raise ClientDisconnect
                    body += part["body"]
                    more = part["more_body"]
        except TimeoutError:
            raise Refusal(408, f"the body took over {self._body_wait_s:g} s", _HANG_UP) from None
        if max(declared, len(body)) > limit:
            raise Refusal(413, f"the body is over {limit:,} bytes ([http] max_request_bytes)")
        return bytes(body)


def _modern_transport(server: Server[Any], *, json_only: bool) -> StreamableHTTPSessionManager:
    return StreamableHTTPSessionManager(
        server,
        stateless=True,
        json_response=json_only,
        json_cancel_on_disconnect=True,
        max_request_body_size=2**62,  # Our own cap comes first, and follows reloads.
    )


def _caller_of(context: Context) -> str:
    assert context.request is not None
    return str(context.request.scope[_CALLER])


def _joined_headers(scope: Scope) -> dict[str, str]:
    """Repeated headers are joined with commas. That makes all but X-Forwarded-For invalid."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _replay(body: bytes, request: Request) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
