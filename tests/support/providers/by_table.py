"""Mock servers for the APIs that docs/any-provider.md adds by table, with their SDKs' fields."""

from datetime import date
from typing import ClassVar

from tests.support.providers.base import KEY, PERIODS, MockProvider, TargetPage, as_json


class _Bearer(MockProvider):
    faults: ClassVar = {"bad_key": as_json({"error": "unauthorized"}, 401)}

    def admit(self, fields, visit, names):
        self.require_key(visit.headers["Authorization"], f"Bearer {KEY}")
        self.require_known(fields, names)

    def first(self, count, at_most):
        self.require(type(count) is int and 0 < count <= at_most, "the number of results")
        return self.results[:count]

    def require_lists(self, fields, *names):
        self.require(all(type(fields.get(name, [])) is list for name in names), "not a list")


class Ollama(_Bearer):
    name, path, key_env = "ollama", "/api/web_search", "OLLAMA_API_KEY"

    def answer(self, fields, visit):
        self.admit(fields, visit, "query max_results")
        found = self.first(fields.get("max_results", 3), 10)
        rows = [{"title": r.title, "url": r.url, "content": r.snippet} for r in found]
        return as_json({"results": rows})


class OllamaFetch(_Bearer):
    name, path, key_env = "ollama-fetch", "/api/web_fetch", "OLLAMA_API_KEY"

    def answer(self, fields, visit):
        self.admit(fields, visit, "url")
        page = self.pages.get(fields["url"], TargetPage())
        if page.status != 200:
            return as_json({"error": "not found"}, 404)
        return as_json({"title": page.title, "content": page.text, "links": []})


class Perplexity(_Bearer):
    name, key_env = "perplexity", "PERPLEXITY_API_KEY"

    def answer(self, fields, visit):
        lists = ("search_domain_filter", "search_language_filter")
        self.admit(fields, visit, f"query max_results search_recency_filter {' '.join(lists)}")
        self.require_lists(fields, *lists)
        self.require(fields.get("search_recency_filter", "day") in PERIODS, "recency")
        rows = [
            {"title": r.title, "url": r.url, "snippet": r.snippet, "date": "2026-03-01"}
            for r in self.first(fields.get("max_results", 10), 20)
        ]
        return as_json({"id": "search-1", "results": rows})


def linkup_error(status, code):
    error = {"code": code, "message": "The request failed", "details": []}
    return as_json({"statusCode": status, "error": error}, status)


class Linkup(_Bearer):
    name, path, key_env = "linkup", "/v1/search", "LINKUP_API_KEY"
    faults: ClassVar = _Bearer.faults | {"quota": linkup_error(429, "INSUFFICIENT_FUNDS_CREDITS")}

    def answer(self, fields, visit):
        names = "q depth outputType maxResults fromDate includeDomains excludeDomains"
        self.admit(fields, visit, names)
        self.require_lists(fields, "includeDomains", "excludeDomains")
        self.require(
            (fields["depth"], fields["outputType"]) == ("standard", "searchResults"), "mode"
        )
        date.fromisoformat(fields.get("fromDate", "2026-01-01"))
        rows = [
            {"type": "text", "name": r.title, "url": r.url, "content": r.snippet, "favicon": ""}
            for r in self.first(fields.get("maxResults", 20), 100)
        ]
        return as_json({"results": rows}) if rows else linkup_error(400, "SEARCH_QUERY_NO_RESULT")


class Parallel(_Bearer):
    name, path, key_env = "parallel", "/v1/search", "PARALLEL_API_KEY"

    def answer(self, fields, visit):
        self.require_key(visit.headers["x-api-key"])
        self.require_known(fields, "search_queries objective mode advanced_settings")
        self.require_known(settings := fields["advanced_settings"], "max_results source_policy")
        policy = settings.get("source_policy", {})
        self.require_known(policy, "after_date include_domains exclude_domains")
        self.require_lists(fields | policy, "search_queries", "include_domains", "exclude_domains")
        self.require(fields["mode"] in ("turbo", "fast", "basic", "advanced"), "mode")
        rows = [
            {"url": r.url, "title": r.title, "excerpts": [r.snippet], "publish_date": "2026-03-01"}
            for r in self.first(settings["max_results"], 20)
        ]
        return as_json({"search_id": "search-1", "session_id": "session-1", "results": rows})
