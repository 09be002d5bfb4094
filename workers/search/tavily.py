"""Tavily's search API. Needs TAVILY_API_KEY.

We always ask for the basic depth, which is one credit. A query must be under 400 characters.
A spent plan is a 432, and a reached pay-as-you-go cap a 433.
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.queries import language_and_region, within
from workers.adapter.replies import Row, read_answer
from workers.adapter.search import Search, given, hit, hit_count, hits, serve_search


class TavilyResponse(Struct):
    results: list[Row]


def build_request(call: Search) -> httpx.Request:
    return search_request(call, {"Authorization": f"Bearer {call.settings.api_key}"})


def search_request(call: Search, headers: dict[str, str]) -> httpx.Request:
    search = call.params
    language, region = language_and_region(search.language or "")
    body = given(
        query=within(search.query, 399),
        max_results=hit_count(call),
        search_depth="basic",
        time_range=search.freshness,
        language=f"{language}-{region}" if language == "zh" else language,
        filter_by_language=bool(language),  # Without it the language is only a preference.
        include_domains=search.include_domains,
        exclude_domains=search.exclude_domains,
    )
    return httpx.Request("POST", call.url("/search"), headers=headers, json=body)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    return hits(
        hit(row.get("url"), row.get("title"), row.get("content"), row.get("published_date"))
        for row in read_answer(response, TavilyResponse).results
    )


def explain_error(error: ErrorReply) -> Failure:
    return error.quota() if error.status in (432, 433) else error.by_status()


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
