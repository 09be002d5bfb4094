"""Firecrawl's scrape API: a page as Markdown. Needs FIRECRAWL_API_KEY.

A web page is one credit, even when the target answers 404. But a PDF is one for each of its
pages, x.com is 30, and its automatic proxies can be 5. `cost_per_call` pays for the
`credits_per_call` in its options, and each request is limited to those: the basic proxy, the first
pages of a PDF, no x.com below 30. With `cost_per_call = 0` there is no limit on PDFs or x.com.

We turn off its defaults of serving a two-day-old copy, keeping ours and ignoring bad certificates.
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure, declined
from protocol.params import ExtractParams
from protocol.url_policy import matches, parse_url
from workers.adapter.call import Adapter, AdapterCall, ProviderRefused
from workers.adapter.errors import ErrorReply
from workers.adapter.reader import Capture, final_url, http_status, provider_timeout_ms, serve_pages
from workers.adapter.replies import Row, amount, dollars, malformed, read_json

X_CREDITS = 30
_RAISE_THE_LIMIT = "raise cost_per_call and options.credits_per_call"


class FirecrawlData(Struct):
    metadata: Row
    markdown: str | None = None


class FirecrawlResponse(Struct):
    success: bool
    data: FirecrawlData | None = None


def build_request(call: AdapterCall[ExtractParams]) -> httpx.Request:
    body: Row = {
        "url": call.params.url,
        "formats": ["markdown"],
        "onlyMainContent": call.params.scope == "main",
        "timeout": min(max(provider_timeout_ms(call), 1_000), 300_000),
        "proxy": "basic",
        "maxAge": 0,
        "storeInCache": False,
        "skipTlsVerification": False,
    }
    if call.max_cost_usd:
        if _is_x(call.params.url) and _credits(call) < X_CREDITS:
            raise declined(f"this site costs {X_CREDITS} credits a page; {_RAISE_THE_LIMIT}")
        body["parsers"] = [{"type": "pdf", "maxPages": _credits(call)}]
    headers = {"Authorization": f"Bearer {call.settings.api_key}"} if call.settings.api_key else {}
    return httpx.Request("POST", call.url("/v2/scrape"), headers=headers, json=body)


def parse_response(response: httpx.Response, call: AdapterCall[ExtractParams]) -> Capture:
    reply = read_json(response, FirecrawlResponse)
    if not reply.success:
        raise ProviderRefused
    if not reply.data:
        raise malformed("it has no `data`")
    facts = reply.data.metadata
    url = final_url(facts.get("url"), call.params.url)
    pages, total_pages = amount(facts.get("numPages")), amount(facts.get("totalPages"))
    is_pdf = "pdf" in str(facts.get("contentType")) or url.lower().endswith(".pdf")
    if call.max_cost_usd and (pages or is_pdf):
        limit = _credits(call)
        pages = min(pages or limit, limit)
        if pages == limit and (total_pages is None or total_pages > limit):
            call.warn(f"read this PDF no further than page {limit}; for more, {_RAISE_THE_LIMIT}")
    if (used := amount(facts.get("creditsUsed"))) is None:
        used = X_CREDITS if _is_x(url) else pages or 1
    titles = facts.get("title") if isinstance(facts.get("title"), list) else [facts.get("title")]
    return Capture(
        reply.data.markdown or "",
        url,
        http_status(facts.get("statusCode")),
        dollars(used, call.max_cost_usd / _credits(call)),
        next((title for title in titles or () if isinstance(title, str)), ""),
    )


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 408 or (error.status in (200, 500) and error.says('"SCRAPE_')):
        return error.target_failed()
    if error.status == 403 and not error.is_web_page:
        # Usually a site that it will not read, which must not rest it for every other site.
        is_about_key = error.says("unauthorized", "api key", "permission", "banned")
        return error.bad_key() if is_about_key else error.unsuitable()
    return error.by_status()


def _credits(call: AdapterCall[ExtractParams]) -> int:
    return max(int(call.positive_option("credits_per_call", 1)), 1)


def _is_x(url: str) -> bool:
    return matches(parse_url(url).host, ("x.com", "twitter.com"))


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_pages(ADAPTER, ExtractParams)
