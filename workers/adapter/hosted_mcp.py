"""One tool call to a provider's own MCP server. Exa, Parallel and You.com need no handshake."""

import re
from typing import Any

import httpx
from msgspec import Struct

from workers.adapter.call import ProviderRefused
from workers.adapter.replies import Row, ShapeT, body_text, load_json, malformed, shaped

_REQUEST_ID = 1


class McpToolResult(Struct, rename="camel"):
    content: list[Row] = []
    structured_content: Row | None = None
    is_error: bool | None = None

    @property
    def text(self) -> str:
        texts = (block.get("text") for block in self.content)
        return next((text for text in texts if isinstance(text, str)), "")


def tool_request(url: str, name: str, arguments: Row, **params: Any) -> httpx.Request:
    call = {"name": name, "arguments": arguments, **params}
    return httpx.Request(
        "POST",
        url,
        headers={"Accept": "application/json, text/event-stream"},
        json={"jsonrpc": "2.0", "id": _REQUEST_ID, "method": "tools/call", "params": call},
    )


def tool_result(response: httpx.Response) -> McpToolResult:
    message = rpc_reply(response, _REQUEST_ID)
    if message.get("error"):
        raise ProviderRefused(message["error"])
    result = shaped(message["result"], McpToolResult)
    if result.is_error:
        raise ProviderRefused(result.text)
    return result


def rpc_reply(response: httpx.Response, request_id: int) -> Row:
    """The result or error among the messages of a reply, which is JSON or an event stream."""
    text = body_text(response)
    for data in [text] if text.lstrip().startswith("{") else _events(text):
        message = shaped(load_json(data), Row)
        if message.get("error") or (message.get("id") == request_id and "result" in message):
            return message
    raise malformed("it holds no result")


def tool_payload(response: httpx.Response, shape: type[ShapeT]) -> ShapeT:
    """A tool's JSON answer, which is its structured content or else its text."""
    result = tool_result(response)
    return shaped(result.structured_content or load_json(result.text), shape)


def _events(stream: str) -> list[str]:
    events = re.sub(r"\r\n?", "\n", stream).split("\n\n")
    joined = ("\n".join(re.findall(r"^data:(.*)", event, re.MULTILINE)) for event in events)
    return [data for data in joined if data.strip()]
