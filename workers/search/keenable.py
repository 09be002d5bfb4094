"""Keenable's search: 1,000 requests an hour without a key, or 100,000 a month with a free one.

Its snippets run to thousands of characters unless capped. We turn off its cards, which are results
that it writes itself, at addresses that expire in a day.
"""

from datetime import UTC, datetime, timedelta

import httpx
from msgspec import Struct

from protocol.errors import declined
from protocol.results import Hits
from workers.adapter import keenable_api
from workers.adapter.call import Adapter
from workers.adapter.dates import DAYS_IN
from workers.adapter.replies import Row, read_answer
from workers.adapter.search import Search, given, hit, hit_count, hits, serve_search

_SNIPPET_CHARS = 500
_MOST_INCLUDED = 50


class KeenableResponse(Struct):
    results: list[Row]


def build_request(call: Search) -> httpx.Request:
    search = call.params
    if len(search.include_domains) > _MOST_INCLUDED:
        raise declined(f"this provider takes at most {_MOST_INCLUDED} include_domains")
    age = search.freshness and timedelta(days=DAYS_IN[search.freshness])
    body = given(
        query=search.query,
        max_results=hit_count(call),
        snippet_max_length=_SNIPPET_CHARS,
        disable_cards=True,
        published_after=age and (datetime.now(UTC) - age).date().isoformat(),
        include_domains=search.include_domains,
        exclude_domains=search.exclude_domains,
    )
    return keenable_api.request("POST", "search", call.settings, json=body)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    return hits(
        hit(
            row.get("url"),
            row.get("title"),
            row.get("snippet") or row.get("description"),
            row.get("published_at"),
        )
        for row in read_answer(response, KeenableResponse).results
    )


ADAPTER = Adapter(build_request, parse_response, keenable_api.explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
