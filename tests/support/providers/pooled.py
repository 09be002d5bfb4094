"""The keyless tiers of Tavily, Firecrawl, Keenable and Parallel."""

import json
import math
import re
import time
from typing import ClassVar

from tests.support.providers.base import PERIODS, MockProvider, as_json
from tests.support.providers.keyed import Tavily, are_domains
from tests.support.providers.keyless import text_result, tool_error, tool_params
from tests.support.providers.readers import Firecrawl, Reader, firecrawl_error


class Quota:
    """So many requests in a period that starts with the first. Mock servers may share one."""

    def __init__(self, requests, period_s):
        self._requests, self._period_s = requests, period_s
        self._used, self._ends_at = 0, 0
        self.refused_at = []

    def guard(self, mock, refusal):
        """Make `mock` answer `refusal(seconds left)` once the quota is spent."""

        def answer(visit):
            now = time.time()
            if now >= self._ends_at:
                self._used, self._ends_at = 0, now + self._period_s
            self._used += 1
            if self._used <= self._requests:
                return mock.answer(mock.fields(visit), visit)
            self.refused_at.append(now)
            return refusal(math.ceil(self._ends_at - now))

        mock.reply(answer)
        return self


def tavily_cap(wait_s, window="hourly", status=429):
    error = {"code": f"{window}_cap_reached", "message": "Keyless limit reached", "window": window}
    return as_json({"error": error | {"retry_after_seconds": wait_s}}, status)


class TavilyFree(Tavily):
    name, key_env = "tavily-free", None
    faults: ClassVar = {
        "bad_key": Tavily.faults["bad_key"],
        "quota": tavily_cap(600),
        "quota_in_200": tavily_cap(30_000, "daily", 200),
        "month_spent": tavily_cap(None, "monthly"),
    }

    def authorize(self, visit):
        self.require("Authorization" not in visit.headers, "a key was sent")
        self.require_key(visit.headers["X-Tavily-Access-Mode"], "keyless")


def firecrawl_cap(wait_s, reason="credits", status=429):
    wait = {"retry_after_seconds": wait_s} if wait_s else {}
    return firecrawl_error(status, "Keyless free tier rate limit hit.", reason=reason, **wait)


_FIRECRAWL_KEYLESS = {
    "quota": firecrawl_cap(600),
    "quota_no_wait": firecrawl_cap(None, "requests"),
    "quota_in_200": firecrawl_cap(600, status=200),
    "rate_limit": Firecrawl.faults["rate_limit"],
    "ipv6": firecrawl_error(401, "Unauthorized"),
    "vpn": firecrawl_error(403, "This IP address cannot be served without an API key."),
}


class FirecrawlFreeReader(Firecrawl):
    name, key_env = "firecrawl-free-reader", None
    faults: ClassVar = Firecrawl.faults | _FIRECRAWL_KEYLESS

    def authorize(self, visit):
        self.require("Authorization" not in visit.headers, "a key was sent")


class FirecrawlFree(FirecrawlFreeReader):
    name, path = "firecrawl-free", "/v2/search"
    faults: ClassVar = _FIRECRAWL_KEYLESS | {"slow": firecrawl_error(408, "Request timed out")}

    def answer(self, fields, visit):
        self.authorize(visit)
        self.require_known(fields, "query limit includeDomains excludeDomains tbs country")
        self.require(0 < len(fields["query"]) <= 500, "query")
        self.require(1 <= fields.get("limit", 10) <= 100, "limit")
        self.require(fields.get("tbs", "qdr:d") in [f"qdr:{p[0]}" for p in PERIODS], "tbs")
        include, exclude = fields.get("includeDomains", []), fields.get("excludeDomains", [])
        self.require(are_domains(include + exclude) and not (include and exclude), "domains")
        rows = [
            {"url": r.url, "title": r.title, "description": r.snippet, "position": position}
            for position, r in enumerate(self.results[: fields.get("limit", 10)], 1)
        ]
        return as_json({"success": True, "data": {"web": rows} if rows else {}})


def keenable_error(status, kind, code, wait_s=None):
    body = {"error": code.replace("_", " "), "type": f"{kind}_error", "code": code}
    headers = {"Retry-After": str(wait_s)} if wait_s else {}
    return as_json(body | {"retry_after_seconds": wait_s, "request_id": "r1"}, status, headers)


def keenable_cap(wait_s, status=429):
    return keenable_error(status, "rate_limit", "public_rate_limit_hourly", wait_s)


class Keenable(MockProvider):
    name, path = "keenable", "/v1/search/public"
    faults: ClassVar = {
        "bad_key": keenable_error(401, "authentication", "invalid_api_key"),
        "revoked_key": keenable_error(403, "permission", "credentials_forbidden"),
        "quota": keenable_cap(600),
        "quota_in_200": keenable_cap(600, 200),
        "no_credit": keenable_error(402, "billing", "insufficient_credits"),
        "rate_limit": keenable_error(429, "rate_limit", "public_rate_limit_per_second", 1),
        "bad_query": keenable_error(400, "invalid_request", "query_rejected"),
        "backend": keenable_error(422, "api", "search_failed_upstream"),
    }

    def __init__(self, **options):
        super().__init__(**options)
        self.routes[self.path.removesuffix("/public")] = self.routes[self.path]

    def authorize(self, visit):
        if visit.path.startswith(self.path):
            self.require(visit.headers["X-Keenable-Title"], "X-Keenable-Title")
            self.require("X-API-Key" not in visit.headers, "a key was sent")
        else:
            self.require_key(visit.headers["X-API-Key"])

    def answer(self, fields, visit):
        self.authorize(visit)
        self.require_known(
            fields,
            "query mode include_domains exclude_domains published_after published_before "
            "snippet_max_length max_results disable_cards",
        )
        self.require(fields.get("query") and 1 <= fields.get("max_results", 10) <= 50, "count")
        self.require(180 <= fields.get("snippet_max_length", 180) <= 10_000, "snippet_max_length")
        after = fields.get("published_after", "2026-01-01")
        self.require(re.fullmatch(r"\d{4}-\d\d-\d\d", after), "published_after")
        include, exclude = fields.get("include_domains", []), fields.get("exclude_domains", [])
        self.require(len(include) <= 50 and are_domains(include + exclude), "domains")
        rows = [
            {"title": r.title, "url": r.url, "snippet": r.snippet, "acquired_at": "2026-03-03"}
            for r in self.results[: fields.get("max_results", 10)]
        ]
        return as_json({"query": fields["query"], "results": rows})

    def invalid(self, why):
        return keenable_error(400, "invalid_request", "unknown_parameter")


class KeenableReader(Keenable, Reader):
    name, method, path = "keenable-reader", "GET", "/v1/fetch/public"
    faults: ClassVar = Keenable.faults | {
        "gone": keenable_error(404, "target", "page_not_found"),
        "target_blocked": keenable_error(403, "target", "target_blocked"),
        "target_limited": keenable_error(429, "target", "target_rate_limited", 30),
        "paywalled": keenable_error(422, "target", "target_paywalled"),
        "unreachable": keenable_error(502, "target", "target_unreachable"),
        "slow_target": keenable_error(504, "target", "target_timeout"),
        "site_refused": keenable_error(403, "permission", "private_url_not_allowed"),
    }

    def answer(self, fields, visit):
        self.authorize(visit)
        self.require_known(fields, "url max_chars live")
        self.require(fields.get("live", "true") in ("true", "false"), "live")
        page = self.page_at(fields["url"])
        if page.status >= 400:
            return self.faults["gone" if page.status == 404 else "target_blocked"]
        content = page.text[: int(fields.get("max_chars", 50_000))]
        url = page.final_url or fields["url"]
        return as_json({"url": url, "title": page.title, "content": content})


def _parallel_limit(status):
    error = {"code": -32000, "message": "You've hit the free-tier rate limit."}
    return as_json({"jsonrpc": "2.0", "id": None, "error": error}, status)


class ParallelFree(MockProvider):
    name, path = "parallel-free", "/mcp"
    faults: ClassVar = {
        "rate_limit": _parallel_limit(429),
        "rate_limit_in_200": _parallel_limit(200),
    }

    def answer(self, fields, visit):
        arguments = tool_params(self, fields, visit, "web_search")["arguments"]
        self.require_known(arguments, "objective search_queries session_id")
        queries = arguments.get("search_queries", [])
        self.require(arguments.get("objective") and 1 <= len(queries) <= 5, "objective, queries")
        self.require(all(len(query) <= 200 for query in queries), "a query is too long")
        rows = [
            {"url": r.url, "title": r.title or None, "publish_date": None, "excerpts": [r.snippet]}
            for r in self.results[:10]
        ]
        result = text_result(json.dumps({"results": rows}), structuredContent={"results": rows})
        return as_json({"jsonrpc": "2.0", "id": fields["id"], "result": result})

    def invalid(self, why):
        return tool_error(why)
