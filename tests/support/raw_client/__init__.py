"""The one hand-written MCP client, for tests, the soak, benchmarks and the smoke test.

Use the official SDK's client (`tests.support.frugal.mcp_client`) where it will do. This one sends
what the SDK never would, keeps replies that the SDK would drop, and costs almost no CPU.

with RawClient(config) as client:                   # blocking, on a new `frugal-kernel`
    reply = client.ask(tool_call("search", query="tides"))
async with stdio_client(command, env) as client:    # many calls at once, on any server
    result = await client.ask("tools/list")
with HttpClient(url, token) as client:              # the same, over HTTP
    took_ms = await client.timed("frugal__search", query="tides")
"""

from tests.support.raw_client.blocking import Lines, RawClient
from tests.support.raw_client.concurrent import HttpClient, StdioClient, read_http, stdio_client
from tests.support.raw_client.messages import (
    HANDSHAKE,
    MODERN,
    MODERN_META,
    cancellation,
    encode,
    handshake,
    http_headers,
    messages_in,
    notification,
    request,
    request_in,
    tool_call,
)

__all__ = [
    "HANDSHAKE",
    "MODERN",
    "MODERN_META",
    "HttpClient",
    "Lines",
    "RawClient",
    "StdioClient",
    "cancellation",
    "encode",
    "handshake",
    "http_headers",
    "messages_in",
    "notification",
    "read_http",
    "request",
    "request_in",
    "stdio_client",
    "tool_call",
]
