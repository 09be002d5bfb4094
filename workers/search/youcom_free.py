"""You.com without a key, through its MCP server: 100 searches a day, then HTTP 402.

Fields and hits are those of the keyed API, except that the language and the domains to include
travel in `_meta`. A limit may also be reported as a tool error inside a 200.
"""

import httpx

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.hosted_mcp import tool_payload, tool_request
from workers.adapter.search import Search, given, serve_search
from workers.search import youcom


def build_request(call: Search) -> httpx.Request:
    arguments = youcom.search_fields(call) | {"extraction": "none"}
    meta = given(**{name: arguments.pop(name, None) for name in ("language", "include_domains")})
    extra = given(_meta=meta and {"com.you.com/search": meta})
    return tool_request(call.url("/mcp?profile=free"), "you-search", arguments, **extra)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    return youcom.hits_of(tool_payload(response, youcom.YoucomResponse))


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 200:
        if error.says("402", "payment", "credit", "free tier"):
            return error.quota()
        if error.says("422", "too long", "characters"):
            return error.unsuitable()
        if error.says("limit", "quota", "too many requests"):
            return error.limited()
    return youcom.explain_error(error)


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
