"""Exa: search by meaning. Needs EXA_API_KEY.

Its price covers 10 hits, and each further one is $0.001. We ask for as many as `cost_per_call`
pays for, so raise that to $0.017 for 20; the receipt has what Exa says that it billed.
"""

from datetime import UTC, datetime, timedelta

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.dates import DAYS_IN
from workers.adapter.errors import ErrorReply
from workers.adapter.replies import Row, amount, dollars, read_json
from workers.adapter.search import MAX_RESULTS, Search, given, hit, hit_count, hits, serve_search

HITS_IN_PRICE = 10
SEARCH_USD = 0.007
FURTHER_HIT_USD = 0.001


class ExaResponse(Struct, rename="camel"):
    results: list[Row]
    cost_dollars: Row | None = None


def build_request(call: Search) -> httpx.Request:
    search = call.params
    # Spare hits are asked for only while they cost nothing.
    wanted = max(search.max_results, HITS_IN_PRICE)
    body = given(
        query=search.query,
        type="auto",
        numResults=hit_count(call, at_most=min(wanted, _affordable_hits(call.max_cost_usd))),
        contents={"highlights": True},
        startPublishedDate=search.freshness and _days_ago(DAYS_IN[search.freshness]),
        includeDomains=search.include_domains,
        excludeDomains=not search.include_domains and search.exclude_domains,
    )
    headers = {"x-api-key": call.settings.api_key}
    return httpx.Request("POST", call.url("/search"), headers=headers, json=body)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    reply = read_json(response, ExaResponse)
    found = (
        hit(row.get("url"), row.get("title"), row.get("highlights"), row.get("publishedDate"))
        for row in reply.results
    )
    billed = amount((reply.cost_dollars or {}).get("total"))
    # Exa quotes list prices. An operator who has set a lower one pays that share of them.
    share = min(call.max_cost_usd / SEARCH_USD, 1)
    return hits(found, None if billed is None else dollars(billed, share))


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 403 and not error.is_web_page:
        return error.unsuitable()  # The plan or the content policy bars this one search.
    return error.limited(1) if error.status == 429 else error.by_status()


def _affordable_hits(max_cost_usd: float) -> int:
    if not max_cost_usd:
        return MAX_RESULTS
    return HITS_IN_PRICE + max(0, int(round((max_cost_usd - SEARCH_USD) / FURTHER_HIT_USD, 6)))


def _days_ago(days: int) -> str:
    return f"{datetime.now(UTC) - timedelta(days):%Y-%m-%dT%H:%M:%S}.000Z"


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
