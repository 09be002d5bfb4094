"""Browserless: a page rendered by a hosted Chromium. Needs BROWSERLESS_TOKEN.

It takes the token in the URL, so a reply that quotes the URL is redacted. Each 30 seconds begun is
a unit, so a paid render is stopped within the first. A target's 404 comes inside a 200, in
`X-Response-Code`, and has used its unit. Spent units are a 401, like a bad token.
"""

from urllib.parse import quote

import httpx

from protocol.errors import Cause, ErrorKind, Failure, declined
from protocol.params import BrowseParams
from workers.adapter.call import Adapter, AdapterCall
from workers.adapter.errors import ErrorReply, looks_like_web_page
from workers.adapter.reader import Capture, final_url, http_status, provider_timeout_ms, serve_pages
from workers.adapter.replies import Row, malformed
from workers.adapter.text import without_key

_WITHIN_ONE_UNIT_MS = 29_000
_LONGEST_LOAD_MS = 15_000  # Some pages never fall quiet.
_TARGET_FAULTS = ("net::ERR_", "navigat", "selector", "frame was detached")


def build_request(call: AdapterCall[BrowseParams]) -> httpx.Request:
    browse, allowed_ms = call.params, provider_timeout_ms(call)
    if call.max_cost_usd:
        allowed_ms = min(allowed_ms, _WITHIN_ONE_UNIT_MS)
    # The rest of the time is for starting the browser and sending the page.
    loading_ms = min((allowed_ms - browse.wait_ms) * 3 // 4, _LONGEST_LOAD_MS)
    if loading_ms < 250:
        raise declined(
            f"the {allowed_ms:,} ms allowed for one render leave no time to load the page"
        )
    body: Row = {"url": browse.url, "rejectResourceTypes": ["image", "font", "media"]}
    if browse.wait_for:
        # Without `bestAttempt`, which would hide that the selector never matched.
        body["gotoOptions"] = {"waitUntil": "domcontentloaded", "timeout": loading_ms}
        body["waitForSelector"] = {"selector": browse.wait_for, "timeout": loading_ms}
    else:
        body["gotoOptions"] = {"waitUntil": "networkidle2", "timeout": loading_ms}
        body["bestAttempt"] = True
    if browse.wait_ms:
        body["waitForTimeout"] = browse.wait_ms
    url = call.url(f"/content?timeout={allowed_ms}")
    if call.settings.api_key:
        url += f"&token={quote(call.settings.api_key, safe='')}"
    return httpx.Request("POST", url, headers={"Accept": "text/html"}, json=body)


def parse_response(response: httpx.Response, call: AdapterCall[BrowseParams]) -> Capture:
    html, status = response.content, response.headers.get("X-Response-Code")
    if not looks_like_web_page(html[:200].decode(errors="replace")):
        raise malformed("it is not HTML")
    # With `bestAttempt`, a site that cannot be reached comes back as Chromium's own error page.
    if status is None and b'id="main-frame-error"' in html:
        message = "could not load the page: the browser did not reach the site"
        raise Failure(ErrorKind.PERMANENT, message, Cause.TARGET, cost_usd=call.max_cost_usd)
    if "X-Response-URL" not in response.headers:  # `bestAttempt` gave up waiting.
        if call.policy.allow or call.policy.deny:
            message = "it did not report the final URL, so [routing.domains] cannot be applied"
            raise Failure(ErrorKind.PERMANENT, message, Cause.TARGET, cost_usd=call.max_cost_usd)
        call.warn("did not report the page's status or final URL; it may not have finished loading")
    url = final_url(_redacted(response.headers.get("X-Response-URL", ""), call), call.params.url)
    html = _redacted(html.decode("latin-1"), call).encode("latin-1")
    return Capture(html, url, http_status(status), call.max_cost_usd)


def explain_error(error: ErrorReply) -> Failure:
    if error.is_web_page:  # from a proxy in front of it
        return error.by_status()
    if error.status == 401 and error.says("usage limit", "units", "credit"):
        return error.quota()
    if error.status == 403:
        return error.unsuitable()
    if error.status == 408 or (error.status == 500 and error.says(*_TARGET_FAULTS)):
        failure = error.target_failed()
        failure.cost_uncertain = True  # A browser ran.
        return failure
    return error.limited(5) if error.status == 429 else error.by_status()  # Its queue is full.


def _redacted(text: str, call: AdapterCall[BrowseParams]) -> str:
    """Only after `token=`: the token of one's own instance may be a word that pages use."""
    return without_key(text, call.settings.api_key, after="token=")


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_pages(ADAPTER, BrowseParams)
