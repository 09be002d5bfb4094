"""Firecrawl's scrape API: a page as Markdown. Needs FIRECRAWL_API_KEY.

A web page is one credit, even when the target answers 404, and x.com is 30. A PDF is one credit
if it comes unparsed, or one for each page that Firecrawl parses, scans included. `cost_per_call`
pays for the `credits_per_call` in its options. At one, we parse a PDF ourselves; above that,
Firecrawl parses as many pages. With `cost_per_call = 0` there is no limit on PDFs or x.com.

We turn off its defaults of serving a two-day-old copy, keeping ours and ignoring bad certificates.
"""

from base64 import b64decode

import httpx
from msgspec import Struct

from protocol.errors import declined
from protocol.params import ExtractParams
from protocol.url_policy import matches, parse_url
from workers.adapter.call import Adapter, AdapterCall, ProviderRefused
from workers.adapter.firecrawl_api import explain_error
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
    body = scrape_fields(call)
    if call.max_cost_usd:
        credits = _credits(call)
        if is_x(call.params.url) and credits < X_CREDITS:
            raise declined(f"this site costs {X_CREDITS} credits a page; {_RAISE_THE_LIMIT}")
        body["parsers"] = [{"type": "pdf", "maxPages": credits}] if credits > 1 else []
    headers = {"Authorization": f"Bearer {call.settings.api_key}"} if call.settings.api_key else {}
    return httpx.Request("POST", call.url("/v2/scrape"), headers=headers, json=body)


def scrape_fields(call: AdapterCall[ExtractParams]) -> Row:
    return {
        "url": call.params.url,
        "formats": ["markdown"],
        "onlyMainContent": call.params.scope == "main",
        "timeout": min(max(provider_timeout_ms(call), 1_000), 300_000),
        "proxy": "auto",
        "maxAge": 0,
        "storeInCache": False,
        "skipTlsVerification": False,
    }


def parse_response(response: httpx.Response, call: AdapterCall[ExtractParams]) -> Capture:
    reply = read_json(response, FirecrawlResponse)
    if not reply.success:
        raise ProviderRefused
    if not reply.data:
        raise malformed("it has no `data`")
    facts = reply.data.metadata
    url = final_url(facts.get("url"), call.params.url)
    markdown = reply.data.markdown or ""
    pdf = _unparsed_pdf(markdown)
    pages = 1 if pdf else _pages_billed(facts, url, call)
    if (used := amount(facts.get("creditsUsed"))) is None:
        used = X_CREDITS if is_x(url) else pages
    titles = facts.get("title") if isinstance(facts.get("title"), list) else [facts.get("title")]
    return Capture(
        pdf or markdown,
        url,
        http_status(facts.get("statusCode")),
        dollars(used, call.max_cost_usd / _credits(call)),
        next((title for title in titles or () if isinstance(title, str)), ""),
        is_pdf=bool(pdf),
    )


def _unparsed_pdf(markdown: str) -> bytes | None:
    """An unparsed PDF comes as base64, in place of the Markdown."""
    try:
        content = b64decode(markdown.strip(), validate=True)
    except ValueError:
        return None
    return content if b"%PDF-" in content[:1024] else None


def _pages_billed(facts: Row, url: str, call: AdapterCall[ExtractParams]) -> float:
    pages, total_pages = amount(facts.get("numPages")), amount(facts.get("totalPages"))
    is_pdf = "pdf" in str(facts.get("contentType")) or url.lower().endswith(".pdf")
    if not (call.max_cost_usd and (pages or is_pdf)) or (limit := _credits(call)) == 1:
        return 1
    pages = min(pages or limit, limit)
    if pages == limit and (total_pages is None or total_pages > limit):
        call.warn(f"read this PDF only up to page {limit}; for more, {_RAISE_THE_LIMIT}")
    return pages


def _credits(call: AdapterCall[ExtractParams]) -> int:
    return max(int(call.positive_option("credits_per_call", 1)), 1)


def is_x(url: str) -> bool:
    return matches(parse_url(url).host, ("x.com", "twitter.com"))


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_pages(ADAPTER, ExtractParams)
