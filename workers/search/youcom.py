"""You.com's search API. Needs YDC_API_KEY.

It takes 400 characters and 50 words, only the languages listed here, and domains to include or
to exclude but not both. Every field of its reply is optional; news and web hits are separate lists.
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.dates import seconds_until
from workers.adapter.errors import ErrorReply
from workers.adapter.queries import within
from workers.adapter.replies import Row, read_json
from workers.adapter.search import Search, given, hit, hit_count, hits, language_among, serve_search

LANGUAGES = (
    "ar bg bn ca cs da de el en en-gb es et eu fi fr gl gu he hi hr hu is it ja kn ko lt lv ml mr "
    "ms nb nl pa pl pt-br pt-pt ro ru sk sl sr sv ta te th tr uk vi zh-hans zh-hant"
)


class YoucomResults(Struct):
    web: list[Row] | None = None
    news: list[Row] | None = None


class YoucomResponse(Struct):
    results: YoucomResults


def search_fields(call: Search) -> Row:
    search = call.params
    language = language_among(call, LANGUAGES.split())
    return given(
        query=within(search.query, 400, 50),
        count=hit_count(call),
        freshness=search.freshness,
        language=language and language.upper(),
        include_domains=search.include_domains,
        exclude_domains=not search.include_domains and search.exclude_domains,
    )


def hits_of(reply: YoucomResponse) -> Hits:
    return hits(
        hit(
            row.get("url"),
            row.get("title"),
            row.get("description") or row.get("snippets"),
            row.get("page_age"),
        )
        for row in (reply.results.web or []) + (reply.results.news or [])
    )


def build_request(call: Search) -> httpx.Request:
    headers = {"X-API-Key": call.settings.api_key}
    return httpx.Request("POST", call.url("/v1/search"), headers=headers, json=search_fields(call))


def parse_response(response: httpx.Response, call: Search) -> Hits:
    return hits_of(read_json(response, YoucomResponse))


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 429:
        return error.limited(seconds_until(error.headers.get("X-RateLimit-Reset", "")))
    return error.by_status()


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
