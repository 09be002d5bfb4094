"""What Firecrawl's search and its readers share: the keyless request, and the refusals.

Without a key, searches and reads draw on one allowance for each IPv4 address, which lasts 24 hours
from its first use. It answers an IPv6 caller with 401, and a VPN or a proxy with 403.
"""

import httpx

from protocol.errors import Cause, ErrorKind, Failure
from workers.adapter.errors import ErrorReply
from workers.adapter.replies import Row

_REFUSED_NETWORK_S = 3600  # Asking again in a minute would get the same answer.
_ABOUT_ACCESS = ("unauthorized", "api key", "permission", "banned")


def keyless_request(url: str, body: Row) -> httpx.Request:
    return httpx.Request("POST", url, json=body, extensions={"prefer_ipv4": True})


def explain_error(error: ErrorReply) -> Failure:
    if error.status in (200, 429) and error.field("reason") in ("requests", "credits"):
        return error.quota()
    if error.status == 408 or (error.status in (200, 500) and error.says('"SCRAPE_')):
        return error.target_failed()
    if error.status not in (401, 403) or error.is_web_page:
        return error.by_status()
    if error.status == 403 and not error.says(*_ABOUT_ACCESS):
        return error.unsuitable()  # A site that it will not read must not cool it down for all.
    if error.has_key:
        return error.bad_key()
    advice = "it refuses calls without a key from this network"
    return error.failure(ErrorKind.PERMANENT, Cause.BLOCKED, advice, _REFUSED_NETWORK_S)
