"""Firecrawl's search without a key. Its daily caps are unpublished, and its reader shares them.

It takes domains to include or to exclude, never both. Each ten hits are two credits, so spare hits
are asked for only up to ten.
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter import firecrawl_api
from workers.adapter.call import Adapter, ProviderRefused
from workers.adapter.errors import ErrorReply
from workers.adapter.queries import within
from workers.adapter.replies import Row, malformed, read_json
from workers.adapter.search import Search, given, hit, hit_count, hits, serve_search


class Sections(Struct):
    web: list[Row] | None = None


class SearchResponse(Struct):
    success: bool
    data: Sections | None = None


def build_request(call: Search) -> httpx.Request:
    search = call.params
    body = given(
        query=within(search.query, 500),
        limit=hit_count(call, at_most=max(search.max_results, 10)),
        tbs=search.freshness and f"qdr:{search.freshness[0]}",
        includeDomains=search.include_domains,
        excludeDomains=not search.include_domains and search.exclude_domains,
    )
    return firecrawl_api.keyless_request(call.url("/v2/search"), body)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    reply = read_json(response, SearchResponse)
    if not reply.success:
        raise ProviderRefused
    if reply.data is None:
        raise malformed("it has no `data`")
    rows = reply.data.web or []
    return hits(hit(row.get("url"), row.get("title"), row.get("description")) for row in rows)


def explain_error(error: ErrorReply) -> Failure:
    # A search has no target, so a time-out is the provider's own.
    return error.by_status() if error.status == 408 else firecrawl_api.explain_error(error)


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
