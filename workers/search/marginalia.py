"""Marginalia: an independent index of the small web. MARGINALIA_API_KEY is optional.

Without a key it uses `public`, which everyone shares and which is often throttled. It searches
one site or all, gives no dates, and has few languages besides English. Its 429 has no
`Retry-After`: only the text tells the limit for the minute from that for the day.
"""

import httpx
from msgspec import Struct

from protocol.errors import declined
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.replies import Row, read_json
from workers.adapter.search import Search, given, hit, hit_count, hits, language_among, serve_search

LANGUAGES = ("en", "de", "fr", "sv")


class MarginaliaResponse(Struct):
    results: list[Row]


def build_request(call: Search) -> httpx.Request:
    sites, count = call.params.include_domains, hit_count(call)
    if len(sites) > 1:
        raise declined("this provider searches only one of include_domains at a time")
    params = given(
        query=f"site:{sites[0]} {call.params.query}" if sites else call.params.query,
        count=count,
        dc=sites and count,  # hits for each domain, else 2
        lang=language_among(call, LANGUAGES),
    )
    headers = {"API-Key": call.settings.api_key or "public"}
    return httpx.Request("GET", call.url("/search"), params=params, headers=headers)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    rows = read_json(response, MarginaliaResponse).results
    return hits(hit(row.get("url"), row.get("title"), row.get("description")) for row in rows)


ADAPTER = Adapter(build_request, parse_response)

if __name__ == "__main__":
    serve_search(ADAPTER)
