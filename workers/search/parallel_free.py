"""Parallel without a key, through its MCP server. It has no filters and no count.

Its limit is unpublished, and a handshake would count against it. A refusal comes under 200 or 429
and names no wait; it has been seen to last four minutes.
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.hosted_mcp import tool_payload, tool_request
from workers.adapter.queries import within
from workers.adapter.replies import Row
from workers.adapter.search import Search, hit, hits, serve_search

_LIMIT_LASTS_S = 240


class ParallelResponse(Struct):
    results: list[Row]


def build_request(call: Search) -> httpx.Request:
    query = within(call.params.query, 200)
    arguments = {"objective": query, "search_queries": [query]}
    return tool_request(call.url("/mcp"), "web_search", arguments)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    return hits(
        hit(row.get("url"), row.get("title"), row.get("excerpts"), row.get("publish_date"))
        for row in tool_payload(response, ParallelResponse).results
    )


def explain_error(error: ErrorReply) -> Failure:
    if error.status in (200, 429) and error.says("rate limit"):
        return error.limited(_LIMIT_LASTS_S)
    return error.by_status()


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
