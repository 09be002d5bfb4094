"""The few MCP messages that calling one tool takes, on either transport.

The SDK's client is not used: it takes a second to import, bounds no reply's size, hides HTTP
statuses and may send a call twice.
"""

import httpx

from protocol import __version__
from protocol.generic import McpTool
from workers.adapter.errors import ErrorReply
from workers.adapter.hosted_mcp import McpToolResult
from workers.adapter.replies import Row, shaped
from workers.generic.results import Payload, Refused, value_at
from workers.generic.templates import Values, fill

INITIALIZE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "Frugal", "version": __version__},
}
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def rpc_request(request_id: int, method: str, params: Row) -> Row:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def call_params(tool: McpTool, values: Values) -> Row:
    return {"name": tool.tool, "arguments": fill(tool.arguments, values)}


def result_of(message: Row, api_key: str) -> Row:
    if message.get("error"):
        raise Refused(ErrorReply(httpx.Response(200), api_key, message["error"]))
    return shaped(message.get("result"), Row)


def payload_of(result: Row, api_key: str) -> Payload:
    answer = shaped(result, McpToolResult)
    texts = (block.get("text", value_at(block, "resource.text")) for block in answer.content)
    payload = Payload([text for text in texts if isinstance(text, str)], answer.structured_content)
    if answer.is_error:
        raise Refused(ErrorReply(httpx.Response(200), api_key, payload.text), by_tool=True)
    return payload
