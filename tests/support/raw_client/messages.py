"""MCP's messages, in both eras of the protocol."""

import json
import re

MODERN = "2026-07-28"  # Stateless: each request names its revision.
HANDSHAKE = "2025-11-25"  # The last revision that starts with `initialize`.
MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(method, params=None, request_id=1):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}}


def request_in(revision, method, params=None, request_id=1):
    """A request with the metadata that this revision requires."""
    params = params or {}
    if revision == MODERN:
        params = params | {"_meta": params.get("_meta", {}) | MODERN_META}
    return request(method, params, request_id)


def tool_call(tool, request_id=1, meta=MODERN_META, **arguments):
    params = {"name": f"frugal__{tool}", "arguments": arguments, "_meta": meta}
    return request("tools/call", params, request_id)


def handshake(revision=HANDSHAKE, request_id=1):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
    return request("initialize", params, request_id)


def notification(name, **params):
    message = {"jsonrpc": "2.0", "method": f"notifications/{name}"}
    return message | {"params": params} if params else message


def cancellation(request_id):
    return notification("cancelled", requestId=request_id)


def encode(message):
    """Bytes go as they are, so that a test can send a bad line."""
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def http_headers(message, revision):
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": revision}
    if revision == MODERN:
        headers["Mcp-Method"] = message["method"]
        if name := message.get("params", {}).get("name"):
            headers["Mcp-Name"] = name
    return headers


def messages_in(body):
    """The messages in an HTTP response's body, which is JSON, an event stream or empty."""
    if body.startswith((b"{", b"[")):
        return [json.loads(body)]
    return [json.loads(data) for data in re.findall(rb"(?m)^data: (.*)$", body)]
