"""Serper: Google's results as JSON. Needs SERPER_API_KEY.

We ask for at most 10 hits: more cost a second credit, and free accounts are refused them.
Spent credit is a 400. Snippets are plain text, and dates are prose such as "3 days ago".
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.queries import language_and_region, with_sites
from workers.adapter.replies import Row, amount, dollars, malformed, read_json
from workers.adapter.search import Search, given, hit, hit_count, hits, serve_search


class SerperResponse(Struct, rename="camel"):
    search_parameters: Row | None = None
    organic: list[Row] | None = None
    credits: object = None


def build_request(call: Search) -> httpx.Request:
    search = call.params
    language, region = language_and_region(search.language or "")
    body = given(
        q=with_sites(search.query, search),
        num=hit_count(call, at_most=10),
        tbs=search.freshness and f"qdr:{search.freshness[0]}",
        hl=f"{language}-{region}" if region and language in ("pt", "zh") else language,
        gl=region,
    )
    headers = {"X-API-KEY": call.settings.api_key}
    return httpx.Request("POST", call.url("/search"), headers=headers, json=body)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    reply = read_json(response, SerperResponse)
    if reply.organic is None and reply.search_parameters is None:
        raise malformed("it has no `organic`")
    found = (
        hit(row.get("link"), row.get("title"), row.get("snippet"), row.get("date"), markup=False)
        for row in reply.organic or []
    )
    credits = amount(reply.credits)
    return hits(found, None if credits is None else dollars(credits, call.max_cost_usd))


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 400 and error.says("not enough credits"):
        return error.quota()
    return error.limited(1) if error.status == 429 else error.by_status()


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
