"""The SDK's server, wired to the tools. The kernel lives outside it and outlives connections."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, TypeVar

import mcp_types as types
from mcp.server.caching import CacheHint
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types import methods

from mcp_front.results import ToolResult
from mcp_front.toolbox import Toolbox
from mcp_front.tools import INSTRUCTIONS, TOOLS, list_tools
from mcp_front.transports.clients import client_of, reply_for
from protocol import __version__

Context = ServerRequestContext[Any]
T = TypeVar("T")

_LIST_TTL_MS = 300_000
# A client's session opens with one of these. The stateless revision needs no handshake.
_OPENINGS = ("notifications/initialized", "server/discover", "tools/list")
_WARM_UP_AFTER_S = 0.05  # The tool list goes first.
_REHEARSE_AFTER_S = 0.1  # Then the workers, which start meanwhile.


class EndedCall(NamedTuple):
    tool: str | None  # None if there is no such tool
    result: ToolResult | BaseException
    seconds: float


class KernelStopping(MCPError):
    def __init__(self, message: str) -> None:
        super().__init__(types.INTERNAL_ERROR, message)


class InFlightCalls:
    """Holds the tool calls of all clients, so that a kernel can finish them before it stops."""

    def __init__(self) -> None:
        self.is_open = True
        self.running: set[asyncio.Timeout] = set()

    async def run(self, call: Callable[[], Awaitable[T]]) -> T:
        if not self.is_open:
            raise KernelStopping("The kernel is stopping; the call was not made")
        cutoff = asyncio.timeout(None)
        try:
            async with cutoff:
                self.running.add(cutoff)
                return await call()
        except TimeoutError:
            if not cutoff.expired():
                raise
            raise KernelStopping("The kernel stopped during the call") from None
        finally:
            self.running.discard(cutoff)

    def abandon(self) -> None:
        for cutoff in self.running:
            cutoff.reschedule(0)


def build_server(
    toolbox: Toolbox,
    caller_of: Callable[[Context], str | None] = lambda _: None,
    shared_calls: InFlightCalls | None = None,
    on_call_end: Callable[[Context, EndedCall], None] = lambda _context, _call: None,
) -> Server[Any]:
    calls = shared_calls or InFlightCalls()
    has_warmed = False

    async def warm_up_once(ctx: Context, call_next: CallNext) -> HandlerResult:
        nonlocal has_warmed
        if not has_warmed and ctx.method in _OPENINGS:
            has_warmed = True
            toolbox.kernel.warm_up(_WARM_UP_AFTER_S)
            asyncio.get_running_loop().call_later(
                _REHEARSE_AFTER_S, _rehearse, ctx.protocol_version
            )
        return await call_next(ctx)

    async def on_list_tools(context: Context, _params: object) -> types.ListToolsResult:
        tools = list_tools(toolbox.kernel.config)
        if meta := client_of(context).tool_meta:
            tools = [tool | {"_meta": meta} for tool in tools]
        return types.ListToolsResult.model_validate({"tools": tools})

    async def on_call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool, started_at = params.name if params.name in TOOLS else None, time.monotonic()
        try:
            result = await run_tool(context, params)
        except BaseException as error:
            on_call_end(context, EndedCall(tool, error, time.monotonic() - started_at))
            raise
        on_call_end(context, EndedCall(tool, result, time.monotonic() - started_at))
        return reply_for(client_of(context), result, toolbox.kernel.config)

    async def run_tool(context: Context, params: types.CallToolRequestParams) -> ToolResult:
        if params.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name[:100]}")
        steps, notices = count(1), []

        def progress(message: str) -> None:
            notice = context.session.report_progress(next(steps), message=message)
            notices.append(asyncio.create_task(notice))

        try:
            arguments, largest = params.arguments or {}, client_of(context).largest_result
            result = await calls.run(
                lambda: toolbox.call(params.name, arguments, caller_of(context), progress, largest)
            )
            if notices:  # Progress must be sent before the result.
                await asyncio.gather(*notices, return_exceptions=True)
        finally:
            for notice in notices:
                notice.cancel()
        return result

    hint = CacheHint(_LIST_TTL_MS, "private")
    server: Server[Any] = Server(
        "frugal",
        version=__version__,
        instructions=INSTRUCTIONS,
        cache_hints={"tools/list": hint, "server/discover": hint},
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
        # Without this, the SDK lists the tools on every HTTP call, to find arguments in headers.
        get_tool_input_schema=lambda _: None,
    )
    server.middleware[:] = [warm_up_once]  # This drops the SDK's tracing, which slows every call.
    return server


def _rehearse(revision: str) -> None:
    """Has the SDK build the validators of a tool call, which it does on their first use."""
    types.CallToolRequestParams(name="")
    reply = types.CallToolResult(content=[types.TextContent(text="")])
    with suppress(ValueError):  # Only the building matters, not the verdict.
        methods.validate_client_request("tools/call", revision, {})
    with suppress(ValueError):
        methods.serialize_server_result("tools/call", revision, reply.model_dump(by_alias=True))
