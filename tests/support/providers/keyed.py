"""The search providers that need a key."""

import html
import re
from datetime import datetime
from typing import ClassVar

from tests.support.providers.base import KEY, PERIODS, MockProvider, as_json, is_short

# As in the providers' own SDKs.
_SHARED_LANGUAGES = (
    "ar eu bn bg ca zh-hans zh-hant hr cs da nl en en-gb et fi fr gl de gu he hi hu is it kn ko lv "
    "lt ms ml mr nb pl pt-br pt-pt pa ro ru sr sk sl es sv ta te th tr uk vi"
)
BRAVE_LANGUAGES = f"{_SHARED_LANGUAGES} jp".split()
YOUCOM_LANGUAGES = f"{_SHARED_LANGUAGES} ja el".upper().split()


def are_domains(names):
    return all(re.fullmatch(r"[\w.-]+", name) for name in names)


class Serper(MockProvider):
    name, key_env = "serper", "SERPER_API_KEY"
    faults: ClassVar = {
        "bad_key": as_json({"message": "Unauthorized.", "statusCode": 403}, 403),
        "quota": as_json({"message": "Not enough credits", "statusCode": 400}, 400),
        "rate_limit": as_json({"message": "Too many requests", "statusCode": 429}, 429),
    }

    def answer(self, fields, visit):
        self.require_key(visit.headers["X-API-KEY"])
        self.require_known(fields, "q num page tbs gl hl")
        self.require(fields.get("q"), "Missing query parameter")
        self.require(re.fullmatch("qdr:[dwmy]", fields.get("tbs", "qdr:d")), "tbs")
        self.require(fields.get("hl", "en").islower() and fields.get("gl", "us").islower(), "hl")
        count = fields.get("num", 10)
        has_operators = re.search(r'site:|"', fields["q"])
        self.require(
            count <= 10 or not has_operators, "Query pattern not allowed for free accounts"
        )
        rows = [
            {"title": r.title, "link": r.url, "snippet": r.snippet, "date": "Mar 3, 2026"}
            for r in self.results[:count]
        ]
        credits = 1 if count <= 10 else 2
        return as_json(
            {"searchParameters": {"q": fields["q"]}, "organic": rows, "credits": credits}
        )

    def invalid(self, why):
        return as_json({"message": why, "statusCode": 400}, 400)


class Youcom(MockProvider):
    name, key_env, path = "youcom", "YDC_API_KEY", "/v1/search"
    faults: ClassVar = {
        "bad_key": as_json({"detail": "Invalid or expired API key"}, 401),
        "quota": as_json({"error": "payment_required", "message": "Add credits"}, 402),
        "rate_limit": as_json({"detail": "Too many requests"}, 429),
    }

    def answer(self, fields, visit):
        self.require_key(visit.headers["X-API-Key"])
        return as_json(self.search(fields))

    def search(self, fields):
        self.require_known(
            fields, "query count freshness country language include_domains exclude_domains"
        )
        self.require(is_short(fields.get("query", "")), "query is too long")
        self.require(1 <= fields.get("count", 10) <= 100, "count")
        self.require(fields.get("freshness", "day") in PERIODS, "freshness")
        self.require(fields.get("language", "EN") in YOUCOM_LANGUAGES, "language")
        include, exclude = fields.get("include_domains", []), fields.get("exclude_domains", [])
        self.require(not (include and exclude), "include_domains with exclude_domains")
        self.require(are_domains(include + exclude), "domains")
        rows = [
            {
                "url": r.url,
                "title": r.title,
                "description": r.snippet,
                "snippets": ["More of the page."],
                "page_age": "2026-03-03T10:00:00",
            }
            for r in self.results[: fields.get("count", 10)]
        ]
        return {"results": {"web": rows} if rows else {}, "metadata": {"query": fields["query"]}}

    def invalid(self, why):
        return as_json({"detail": [{"type": "value_error", "msg": why}]}, 422)


def brave_error(status, code, remaining="0, 900"):
    meta = {"plan": "Base", "rate_limit": 1, "quota_limit": 2000}
    error = {"status": status, "code": code, "detail": code.replace("_", " "), "meta": meta}
    headers = {
        "X-RateLimit-Limit": "1, 2000",
        "X-RateLimit-Remaining": remaining,
        "X-RateLimit-Reset": "1, 86000",
    }
    return as_json({"type": "ErrorResponse", "error": error}, status, headers)


class Brave(MockProvider):
    name, key_env, method, path = "brave", "BRAVE_API_KEY", "GET", "/res/v1/web/search"
    faults: ClassVar = {
        "bad_key": brave_error(422, "SUBSCRIPTION_TOKEN_INVALID"),
        "quota": brave_error(429, "QUOTA_LIMITED", remaining="0, 0"),
        "no_credit": brave_error(402, "USAGE_LIMIT_EXCEEDED"),
        "rate_limit": brave_error(429, "RATE_LIMITED"),
    }

    def answer(self, fields, visit):
        self.require_key(visit.headers["X-Subscription-Token"])
        self.require(visit.headers["Accept"] == "application/json", "Accept")
        self.require_known(
            fields, "q count freshness country search_lang result_filter text_decorations"
        )
        self.require(is_short(fields.get("q", "")), "q")
        self.require(1 <= int(fields.get("count", 20)) <= 20, "count")
        self.require(re.fullmatch("p[dwmy]", fields.get("freshness", "pd")), "freshness")
        self.require(fields.get("search_lang", "en") in BRAVE_LANGUAGES, "search_lang")
        marked = "{}" if fields.get("text_decorations") == "false" else "<strong>{}</strong>"
        rows = [
            {
                "title": r.title,
                "url": r.url,
                "description": marked.format(html.escape(r.snippet)),
                "page_age": "2026-03-03T10:00:00",
            }
            for r in self.results[: int(fields.get("count", 20))]
        ]
        web = {"web": {"type": "search", "results": rows}} if rows else {}
        return as_json({"type": "search", "query": {"original": fields["q"]}} | web)

    def invalid(self, why):
        return brave_error(422, "VALIDATION")


class Exa(MockProvider):
    name, key_env = "exa", "EXA_API_KEY"
    faults: ClassVar = {
        "bad_key": as_json({"error": "Invalid API key", "tag": "INVALID_API_KEY"}, 401),
        "quota": as_json({"error": "Top up to continue", "tag": "NO_MORE_CREDITS"}, 402),
        "rate_limit": as_json({"error": "You have exceeded 10 requests per second"}, 429),
    }

    def answer(self, fields, visit):
        self.require_key(visit.headers["x-api-key"])
        self.require_known(
            fields,
            "query type numResults startPublishedDate includeDomains excludeDomains contents",
        )
        count = fields.get("numResults", 10)
        self.require(fields.get("query") and 1 <= count <= 100, "query or numResults")
        self.require(datetime.fromisoformat(fields.get("startPublishedDate", "2026-01-01")), "date")
        domains = fields.get("includeDomains", []) + fields.get("excludeDomains", [])
        self.require(are_domains(domains), "domains")
        highlights = fields.get("contents", {}).get("highlights")
        rows = [
            {"id": r.url, "title": r.title, "url": r.url, "publishedDate": None}
            | ({"highlights": [r.snippet]} if highlights else {})
            for r in self.results[:count]
        ]
        cost = 0.007 + 0.001 * max(len(rows) - 10, 0)
        return as_json({"requestId": "r", "results": rows, "costDollars": {"total": cost}})


class Tavily(MockProvider):
    name, key_env = "tavily", "TAVILY_API_KEY"
    faults: ClassVar = {
        "bad_key": as_json({"detail": {"error": "Unauthorized: invalid API key."}}, 401),
        "quota": as_json({"detail": {"error": "This exceeds your plan's usage limit."}}, 432),
        "no_credit": as_json({"detail": {"error": "This exceeds the pay-as-you-go limit."}}, 433),
        "rate_limit": as_json(
            {"detail": {"error": "Too many requests."}}, 429, {"Retry-After": "2"}
        ),
    }

    def authorize(self, visit):
        self.require_key(visit.headers["Authorization"], f"Bearer {KEY}")

    def answer(self, fields, visit):
        self.authorize(visit)
        self.require_known(
            fields,
            "query max_results search_depth time_range include_domains exclude_domains "
            "language filter_by_language",
        )
        self.require(is_short(fields.get("query", ""), 399, 399), "Query is too long.")
        self.require(0 <= fields.get("max_results", 5) <= 20, "max_results")
        self.require(fields.get("time_range", "day") in PERIODS, "time_range")
        include, exclude = fields.get("include_domains", []), fields.get("exclude_domains", [])
        self.require(len(include) <= 300 and len(exclude) <= 150, "too many domains")
        self.require(are_domains(include + exclude), "domains")
        rows = [
            {"title": r.title, "url": r.url, "content": r.snippet, "score": 0.8}
            for r in self.results[: fields.get("max_results", 5)]
        ]
        return as_json({"query": fields["query"], "results": rows, "images": []})

    def invalid(self, why):
        return as_json({"detail": {"error": why}}, 400)
