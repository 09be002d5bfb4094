"""What is known of particular MCP clients, and the form of result that suits each."""

from base64 import b64encode
from typing import Any, NamedTuple

import mcp_types as types
from mcp.server.context import ServerRequestContext

from kernel.config import Config
from mcp_front.results import Success, ToolResult

RECEIPT_KEY = "frugal/receipt"


class Client(NamedTuple):
    hides_text: bool = False  # given `structuredContent`, its model gets that and not the text
    largest_result: int | None = None  # in characters; it saves a longer one to a file

    @property
    def tool_meta(self) -> dict[str, Any] | None:
        size = self.largest_result
        return {"anthropic/maxResultSizeChars": size} if size else None


_CLIENTS = {
    "claude-code": Client(hides_text=True, largest_result=500_000),  # It accepts no more.
}


def client_of(context: ServerRequestContext[Any]) -> Client:
    name = ""
    if params := context.session.client_params:
        name = params.client_info.name
    elif context.request is not None:  # Over HTTP we keep no session, so `initialize` is forgotten.
        name = context.request.headers.get("user-agent", "").partition("/")[0]
    return _CLIENTS.get(name.lower(), Client())


def reply_for(client: Client, result: ToolResult, config: Config) -> types.CallToolResult:
    text = types.TextContent(type="text", text=result.text)
    reply = types.CallToolResult(content=[text], is_error=result.is_error)
    if isinstance(result, Success):
        reply.content += (
            types.ImageContent(
                type="image", data=b64encode(i.data).decode(), mime_type=i.media_type
            )
            for i in result.content.images()
        )
    choice = config.mcp.structured_content
    if choice == "always" or (choice == "auto" and not client.hides_text):
        reply.structured_content = result.fields
    else:
        reply.meta = {RECEIPT_KEY: result.receipt_fields}
    return reply
