"""Mock providers that Frugal knows only from a config table, as in docs/any-provider.md."""

import json
from pathlib import Path
from typing import ClassVar

from tests.support.providers.base import KEY, MockProvider, as_json
from tests.support.providers.by_table import Ollama, OllamaFetch
from tests.support.providers.keyless import event_stream, text_result
from tests.support.site import Response

_FAULTS = Ollama.faults | {"rate_limit": as_json({"error": "slow down"}, 429, {"Retry-After": "1"})}
_SEARCH = {"query": "{query}", "max_results": "{max_results}"}
# Without this filter, a search for recent pages would put them in another order.
_SEARCH_TABLE = {"capability": "search", "filters": ["freshness"], "result": {"snippet": "content"}}


def _api_table(mock, **api):
    api |= {"path": mock.path, "headers": {"Authorization": "Bearer {key}"}}
    return {"base_url": mock.url(""), "api_key_env": mock.key_env, "api": api}


class ApiSearch(Ollama):
    name, faults = "api-search", _FAULTS

    @property
    def table(self):
        return _SEARCH_TABLE | _api_table(self, body=_SEARCH, max_results=10)


class ApiReader(OllamaFetch):
    name, faults = "api-reader", _FAULTS

    @property
    def table(self):
        table = {"capability": "extract", "result": {"text": "content"}}
        return table | _api_table(self, body={"url": "{url}"})


class McpStdio(Ollama):
    """The API behind mcp_server.py."""

    name, faults = "mcp-stdio", _FAULTS

    @property
    def table(self):
        script = str(Path(__file__).with_name("mcp_server.py"))
        command = ["{python}", "-I", "-S", script, str(self.port), self.path, KEY]
        mcp = {"command": command, "tool": "search", "arguments": _SEARCH, "max_results": 10}
        return _SEARCH_TABLE | {"mcp": mcp}


class McpHttp(MockProvider):
    name, path = "mcp-http", "/mcp"
    # It goes down by forgetting its session, which tempts a client to send the call again.
    faults: ClassVar = _FAULTS | {"outage": as_json({"error": "no such session"}, 404)}

    @property
    def table(self):
        mcp = {"path": self.path, "tool": "search", "arguments": _SEARCH}
        return _SEARCH_TABLE | {"base_url": self.url(""), "mcp": mcp}

    def answer(self, fields, visit):
        if "id" not in fields:
            return Response(status=202)
        if fields["method"] == "initialize":
            result = {"protocolVersion": fields["params"]["protocolVersion"]}
            reply = {"jsonrpc": "2.0", "id": fields["id"], "result": result}
            return as_json(reply, headers={"Mcp-Session-Id": "session"})
        rows = [{"title": r.title, "url": r.url, "content": r.snippet} for r in self.results]
        return event_stream(text_result(json.dumps({"results": rows})), fields["id"])
