"""SearXNG: your own metasearch instance. Needs SEARXNG_URL, and `json` in its search.formats.

It reads some words as commands (`!!g` leaves for Google, `:fr` sets the language, `<3` a time
limit, a leading `random` may ask for a random value). We put those in single quotes, which it
passes on and engines ignore. When its engines fail it still answers 200, and lists them.
It takes no count, so more hits mean more pages. Engines with no date filter are skipped in silence.
"""

import asyncio
import re
import time
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

import httpx
from msgspec import Struct

from protocol.errors import Cause, ErrorKind, Failure
from protocol.params import SearchParams
from protocol.results import Hits
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.queries import language_and_region, with_sites
from workers.adapter.replies import Row, read_json
from workers.adapter.search import Search, given, hit, hits, serve_search
from workers.adapter.text import shortened
from workers.page.blocks import one_line

_RANDOM_VALUE = re.compile(r"^random(?= (?:string|int|float|sha256|uuid|color)$)")
_LAST_PAGE = 3
_FULL_PAGE = 5  # An engine gives about 10 hits a page. With fewer than this, it has no more.


class SearxngResponse(Struct):
    results: list[Row]
    unresponsive_engines: list[list[object]] = []


def build_request(call: Search, page: int | None = None) -> httpx.Request:
    search = call.params
    params = given(
        q=with_sites(_as_text(search), search),
        format="json",
        pageno=page,
        time_range=search.freshness,
        language=search.language and _language(search.language),
    )
    url = call.settings.base_url.removesuffix("/search") + "/search"
    # Given `params`, httpx would parse the URL twice: a tenth of this worker's time.
    return httpx.Request("GET", f"{url}?{urlencode(params)}")


def parse_response(response: httpx.Response, call: Search) -> Hits:
    reply = read_json(response, SearxngResponse)
    failures = (": ".join(map(str, engine[:2])) for engine in reply.unresponsive_engines)
    failed = shortened(one_line("; ".join(failures)), 200)
    if reply.unresponsive_engines and not reply.results:
        raise Failure(ErrorKind.TRANSIENT, f"no hits, and its engines failed ({failed})")
    if failed:
        call.warn(f"answered without some of its engines ({failed})")
    if call.params.freshness and not reply.results:
        call.warn(
            "found nothing this recent, but it skips engines that cannot filter by date, "
            "which may be all of them; try without freshness"
        )
    return hits(
        hit(row.get("url"), row.get("title"), row.get("content"), row.get("publishedDate"))
        for row in reply.results
    )


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 403:
        advice = "the instance refuses JSON; add `json` to `search.formats` in its settings.yml"
        return error.failure(ErrorKind.PERMANENT, Cause.PROVIDER, advice)
    if error.status == 429 and error.retry_after_s is None:
        advice = "rate limited; its limiter allows 4 searches an hour unless `pass_ip` lists you"
        return error.failure(ErrorKind.TRANSIENT, Cause.RATE_LIMIT, advice)
    return error.by_status()


def _as_text(search: SearchParams) -> str:
    words = (f"'{word}'" if _is_command(word) else word for word in search.query.split())
    return _RANDOM_VALUE.sub("'random'", " ".join(words))


def _is_command(word: str) -> bool:
    return (word[0] in "!:" and len(word) > 1) or (word[0] == "<" and word[1:].isdigit())


def _language(tag: str) -> str:
    language, region = language_and_region(tag)
    return f"{language}-{region.upper()}" if region else language


class PagingAdapter(Adapter[SearchParams, Hits]):
    async def ask(self, client: httpx.AsyncClient, call: Search) -> Hits:
        """A later page that fails or is slow does not lose the hits that we have."""
        deadline = time.monotonic() + call.timeout_ms / 1000 * 0.8
        found = await super().ask(client, call)
        added = len(found.hits)
        for page in range(2, _LAST_PAGE + 1):
            if added < _FULL_PAGE or len(found.hits) >= call.params.max_results:
                break
            later = Adapter(partial(build_request, page=page), parse_response, explain_error)
            try:
                async with asyncio.timeout(deadline - time.monotonic()):
                    more = await later.ask(client, replace(call, warnings=[]))
            except (Failure, TimeoutError) as error:
                call.warn(f"could not get page {page} of its hits: {str(error) or 'timed out'}")
                break
            merged = hits(found.hits + more.hits)
            found, added = merged, len(merged.hits) - len(found.hits)
        return found


ADAPTER = PagingAdapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
