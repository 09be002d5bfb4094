"""Brave Search. Needs BRAVE_API_KEY.

It takes 400 characters and 50 words, operators included, and only the languages listed here.
With no hits, `web` is missing. A bad key is a 422. A 429 is the limit for either the second or
the month; its rate headers are pairs in that order.
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.dates import wait_of
from workers.adapter.errors import ErrorReply
from workers.adapter.queries import with_sites, within
from workers.adapter.replies import Row, malformed, read_json
from workers.adapter.search import Search, given, hit, hit_count, hits, language_among, serve_search

LANGUAGES = (
    "ar bg bn ca cs da de en en-gb es et eu fi fr gl gu he hi hr hu is it ja kn ko lt lv ml mr ms "
    "nb nl pa pl pt-br pt-pt ro ru sk sl sr sv ta te th tr uk vi zh-hans zh-hant"
)


class BraveWebResults(Struct):
    results: list[Row]


class BraveResponse(Struct):
    type: str = ""
    web: BraveWebResults | None = None


def build_request(call: Search) -> httpx.Request:
    search = call.params
    query = with_sites(search.query, search, exclude="NOT site:", max_chars=400, max_words=50)
    language = language_among(call, LANGUAGES.split())
    params = given(
        q=within(query, 400, 50),
        count=hit_count(call),
        freshness=search.freshness and f"p{search.freshness[0]}",
        search_lang="jp" if language == "ja" else language,
        result_filter="web",
        text_decorations="false",
    )
    headers = {"X-Subscription-Token": call.settings.api_key}
    return httpx.Request("GET", call.url("/res/v1/web/search"), params=params, headers=headers)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    reply = read_json(response, BraveResponse)
    if not reply.web and reply.type != "search":
        raise malformed("it is not a search result")
    return hits(
        hit(row.get("url"), row.get("title"), row.get("description"), row.get("page_age"))
        for row in (reply.web.results if reply.web else [])
    )


def explain_error(error: ErrorReply) -> Failure:
    if error.says("SUBSCRIPTION_TOKEN_INVALID"):
        return error.bad_key()
    second_s, month_s = _pair(error, "Reset")
    # A plan without a monthly cap shows both its limit and what remains as 0.
    month_is_spent = _pair(error, "Limit")[1] and _pair(error, "Remaining")[1] == 0
    if error.says("QUOTA_LIMITED") or (error.status == 429 and month_is_spent):
        return error.quota(month_s)
    if error.says("USAGE_LIMIT_EXCEEDED"):
        return error.quota()
    return error.limited(second_s or 1) if error.status == 429 else error.by_status()


def _pair(error: ErrorReply, name: str) -> tuple[float | None, float | None]:
    second, _, month = error.headers.get(f"X-RateLimit-{name}", "").partition(",")
    return wait_of(second), wait_of(month)


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
