"""Jina Reader: a page as Markdown. Free without a key, at 20 pages a minute.

A target's 404 comes inside a 200, as a line of `warning`. Its own 4xx says nothing about whether
a page exists. Its 403 and 451 bar one domain, not us. We ask it for a fresh copy, not to keep one,
and for the final URL, without which a redirect would pass the domain rules unseen.

With a key (set `api_key_env`) it bills by the token. `cost_per_call` is then the most that a page
may cost, at the `usd_per_million_tokens` in its options; a longer page is refused, unbilled.
"""

import re

import httpx
from msgspec import Struct

from protocol.errors import Cause, ErrorKind, Failure
from protocol.params import ExtractParams
from workers.adapter.call import Adapter, AdapterCall
from workers.adapter.errors import ErrorReply
from workers.adapter.reader import Capture, final_url, http_status, provider_timeout_ms, serve_pages
from workers.adapter.replies import Row, amount, dollars, malformed, read_json
from workers.adapter.text import shortened
from workers.page.blocks import one_line

_TARGET_STATUS = re.compile(r"Target URL returned error ([0-9]{3})")
_BOT_CHECK_CHARS = 300  # A real page can have a CAPTCHA too, but it has more to say.
_LONGEST_TIMEOUT_S = 19  # From 20 up it waits for the network to fall idle.


class JinaData(Struct, rename="camel"):
    content: str | None = None
    title: str | None = None
    url: object = None
    warning: str | None = None
    http_status: object = None
    usage: Row | None = None


class JinaResponse(Struct):
    data: JinaData


def build_request(call: AdapterCall[ExtractParams]) -> httpx.Request:
    timeout_s = min(max(provider_timeout_ms(call) // 1000, 1), _LONGEST_TIMEOUT_S)
    headers = {"X-Timeout": str(timeout_s), "X-No-Cache": "true", "DNT": "1", "X-Base": "final"}
    if call.params.scope == "page":
        headers["X-Respond-With"] = "markdown"  # The default picks the main content first.
    if call.settings.api_key:
        headers["Authorization"] = f"Bearer {call.settings.api_key}"
    if price := _token_price(call):
        headers["X-Token-Budget"] = str(max(int(round(call.max_cost_usd / price, 6)), 1))
    return httpx.Request("POST", call.url("/"), headers=headers, json={"url": call.params.url})


def parse_response(response: httpx.Response, call: AdapterCall[ExtractParams]) -> Capture:
    data = read_json(response, JinaResponse).data
    if data.content is None and not data.warning:
        raise malformed("it has no `content`")
    content, warning = data.content or "", data.warning or ""
    tokens, price = amount((data.usage or {}).get("tokens")), _token_price(call)
    cost = dollars(tokens, price) if price and tokens is not None else call.max_cost_usd
    warned = _TARGET_STATUS.search(warning)
    status = http_status(warned[1] if warned else data.http_status)
    if status < 400 and "captcha" in warning.lower() and len(content) < _BOT_CHECK_CHARS:
        message = "blocked by the site's bot check (a CAPTCHA)"
        raise Failure(ErrorKind.PERMANENT, message, Cause.TARGET, cost_usd=cost)
    if warning:
        call.warn(f"says: {shortened(one_line(warning), 300)}")
    url = final_url(data.url, call.params.url)
    return Capture(content, url, status, cost, data.title or "")


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 401 and not error.has_key:
        advice = "it refuses calls without a key from this network"
        return error.failure(ErrorKind.PERMANENT, Cause.BLOCKED, advice)
    if error.status == 409:
        advice = "the page would cost more than this provider's cost_per_call"
        return error.failure(ErrorKind.PERMANENT, Cause.DECLINED, advice)
    if error.status == 451 or (error.status == 403 and not error.is_web_page):
        return error.failure(ErrorKind.PERMANENT, Cause.DECLINED, "it refuses to read this site")
    return error.target_failed() if error.status in (400, 422) else error.by_status()


def _token_price(call: AdapterCall[ExtractParams]) -> float:
    is_billed = call.settings.api_key and call.max_cost_usd
    return call.positive_option("usd_per_million_tokens", 0.05) / 1e6 if is_billed else 0.0


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_pages(ADAPTER, ExtractParams)
