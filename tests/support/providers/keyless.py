"""The search providers that need no key."""

import html
import json
import re
from typing import ClassVar

from tests.support.providers.base import (
    KEY,
    PERIODS,
    MockProvider,
    Rejected,
    as_html,
    as_json,
    as_text,
    query_of,
)
from tests.support.providers.keyed import Youcom
from tests.support.site import Response, redirect


def searxng_reply(rows=(), unresponsive=(), answers=()):
    lists = {"corrections": [], "infoboxes": [], "suggestions": []}
    return as_json(
        {"query": "q", "results": rows, "answers": answers, "unresponsive_engines": unresponsive}
        | lists
    )


class Searxng(MockProvider):
    name, method = "searxng", "GET"
    faults: ClassVar = {
        "json_off": as_html("<!doctype html><title>403 Forbidden</title><h1>Forbidden</h1>", 403),
        "rate_limit": as_text("Too Many Requests", 429),
        "engines_failed": searxng_reply(
            unresponsive=[["alpha", "timeout"], ["beta", "Suspended: too many requests"]]
        ),
    }
    searched = None  # what its engines were last asked

    def reset(self):
        super().reset()
        self.filters_by_date = True  # whether any of its engines can

    def answer(self, fields, visit):
        self.require(fields.get("q"), "No query")
        self.require(fields.get("time_range", "day") in PERIODS, "time_range")
        language = fields.get("language", "en")
        self.require(re.fullmatch(r"[a-z]{2,3}(-[a-zA-Z]{2})?", language), "language")
        if fields.get("format") != "json":
            return as_html("<!doctype html><title>SearXNG</title>")
        words = fields["q"].split()
        if any(word.startswith("!!") for word in words):
            return redirect(self.url("/outside"))
        self.searched = " ".join(word for word in words if not re.match(r"[!:]\w|<\d+$", word))
        if self.searched == "random uuid":
            return searxng_reply(answers=[{"answer": "0b0e2c1a"}])
        if "time_range" in fields and not self.filters_by_date:
            return searxng_reply()
        end = 10 * int(fields.get("pageno", 1))
        return searxng_reply(
            [
                {"url": r.url, "title": r.title, "content": r.snippet, "publishedDate": None}
                | {"engine": "alpha", "engines": ["alpha"], "score": 1.0, "category": "general"}
                for r in self.results[end - 10 : end]
            ]
        )


def event_stream(result, request_id=1):
    log = {"method": "notifications/message", "params": {"level": "info", "data": "ok"}}
    events = (
        f"event: message\ndata: {json.dumps({'jsonrpc': '2.0'} | message, ensure_ascii=False)}\n\n"
        for message in (log, {"id": request_id, "result": result})
    )
    return Response("".join(events), "text/event-stream")


def text_result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def tool_error(text):
    return event_stream(text_result(text, isError=True))


def tool_params(mock, message, visit, tool):
    accepted = visit.headers["Accept"]
    if "application/json" not in accepted or "text/event-stream" not in accepted:
        raise Rejected(as_json({"jsonrpc": "2.0", "id": None, "error": {"code": -32000}}, 406))
    mock.require(message.get("jsonrpc") == "2.0" and "id" in message, "not JSON-RPC")
    mock.require(message["method"] == "tools/call", "unknown method")
    mock.require(message["params"]["name"] == tool, "unknown tool")
    return message["params"]


class YoucomFree(Youcom):
    name, key_env, path = "youcom-free", None, "/mcp"
    faults: ClassVar = {
        "quota": as_json({"error": "payment_required", "message": "Free tier used up"}, 402),
        "quota_in_200": tool_error("Daily limit of 100 searches reached"),
        "rate_limit": as_json({"detail": "Too many requests"}, 429),
    }

    def answer(self, fields, visit):
        if query_of(visit).get("profile") != "free":
            return as_text("Unauthorized", 401)
        params = tool_params(self, fields, visit, "you-search")
        arguments = dict(params["arguments"])
        meta = params.get("_meta", {}).get("com.you.com/search", {})
        self.require_known(arguments, "query count freshness exclude_domains extraction")
        self.require_known(meta, "country language include_domains")
        if arguments.get("count", 10) > 50:
            return self.faults["quota"]
        arguments.pop("extraction", None)
        payload = self.search(arguments | meta)
        result = text_result(json.dumps(payload), structuredContent=payload)
        return event_stream(result, fields["id"])

    def invalid(self, why):
        return tool_error(f"Error: {why}")


def _exa_limit(retry_after):
    error = {"code": -32000, "message": "You've hit Exa's free MCP rate limit."}
    return as_json(
        {"jsonrpc": "2.0", "id": None, "error": error}, 429, {"Retry-After": retry_after}
    )


class ExaFree(MockProvider):
    name, path = "exa-free", "/mcp"
    faults: ClassVar = {
        "quota": _exa_limit("30000"),
        "rate_limit": _exa_limit("1"),
        "rate_limit_in_200": tool_error("You've hit Exa's free MCP rate limit."),
    }

    def answer(self, fields, visit):
        arguments = tool_params(self, fields, visit, "web_search_exa")["arguments"]
        self.require_known(arguments, "query numResults objective")
        self.require(arguments.get("query") and arguments.get("objective"), "query, objective")
        records = [
            f"Title: {r.title or 'N/A'}\nURL: {r.url}\nPublished: N/A\nAuthor: N/A\n"
            f"Highlights:\n{r.snippet}"
            for r in self.results[: arguments.get("numResults", 10)]
        ]
        text = "\n\n---\n\n".join(records) or "No search results found. Try another query."
        return event_stream(text_result(text), fields["id"])

    def invalid(self, why):
        return tool_error(f"web_search_exa error (400): {why}")


class Marginalia(MockProvider):
    name, method = "marginalia", "GET"
    faults: ClassVar = {
        "bad_key": as_text("", 401),
        "quota": as_text("Daily Limit Exceeded", 429),
        "rate_limit": as_text("QPM Limit Exceeded", 429),
        "outage": as_text("Query Execution Failed", 504),
    }

    def answer(self, fields, visit):
        self.require(visit.headers["API-Key"], "Missing API-Key header")
        if visit.headers["API-Key"] != KEY:
            self.require_key(visit.headers["API-Key"], "public")
        self.require_known(fields, "query count dc page lang")
        self.require(fields.get("query") and 1 <= int(fields.get("count", 20)) <= 100, "count")
        rows = [
            {"url": r.url, "title": r.title, "description": r.snippet, "quality": 2.5}
            for r in self.results[: int(fields.get("count", 20))]
        ]
        return as_json({"license": "CC-BY-NC-SA 4.0", "query": fields["query"], "results": rows})

    def invalid(self, why):
        return as_text(why, 400)


CONTACT = {"contact": "ops@example.org"}


class Wikipedia(MockProvider):
    """Each edition is a folder here, where the real one is a host."""

    name, method, path = "wikipedia", "GET", "/en/w/rest.php/v1/search/page"
    faults: ClassVar = {
        "rate_limit": as_text("Too many requests", 429, {"Retry-After": "2"}),
        "bad_agent": as_text("Please set a user-agent and respect our robot policy", 403),
    }

    def __init__(self, **options):
        super().__init__(**options)
        for edition in ("de", "pt", "zh", "no", "ja"):
            self.routes[self.path.replace("/en/", f"/{edition}/")] = self.routes[self.path]

    @property
    def table(self):
        return super().table | {"base_url": self.url("/{language}"), "options": CONTACT}

    def answer(self, fields, visit):
        if not re.search(r"\S@\S|https?://", visit.headers.get("User-Agent", "")):
            return self.faults["bad_agent"]
        self.require_known(fields, "q limit")
        self.require(fields.get("q") and 1 <= int(fields.get("limit", 50)) <= 100, "limit")
        if len(fields["q"]) > 300:
            return as_json({"errorKey": "rest-search-error", "httpCode": 500}, 500)
        rows = [
            {
                "key": r.title.replace(" ", "_"),
                "title": r.title,
                "excerpt": f'<span class="searchmatch">{html.escape(r.snippet)}</span>',
                "description": None,
            }
            for r in self.results[: int(fields.get("limit", 50))]
        ]
        return as_json({"pages": rows})
