"""The providers that fetch a page for us. They fetch nothing here: `pages` is their whole web."""

from base64 import b64encode
from html import escape
from http import HTTPStatus
from typing import ClassVar
from urllib.parse import urlsplit

from tests.support.providers.base import KEY, MockProvider, TargetPage, as_json, as_text, query_of
from tests.support.site import Response
from tests.workers.page.helpers import pdf


class Reader(MockProvider):
    def page_at(self, url):
        self.require(urlsplit(url).scheme in ("http", "https"), "invalid URL")
        return self.pages.get(url, TargetPage())


def jina_error(code, name, message, headers=None):
    body = {"data": None, "code": code, "name": name, "status": code * 100, "message": message}
    return as_json(body, code, headers)


class Jina(Reader):
    name, path = "jina", "/"
    faults: ClassVar = {
        "bad_key": jina_error(401, "AuthenticationRequiredError", "Bad network reputation"),
        "quota": jina_error(402, "InsufficientBalanceError", "Account balance not enough"),
        "rate_limit": jina_error(429, "RateLimitTriggeredError", "Per IP", {"Retry-After": "2"}),
        "unreachable": jina_error(422, "AssertionFailureError", "Failed to goto: net::ERR_FAILED"),
        "unresolvable": jina_error(400, "ParamValidationError", "Domain could not be resolved"),
        "domain_blocked": jina_error(403, "AbuseAlleviationError", "Domain x.com is blocked"),
        "site_refused": jina_error(451, "SecurityCompromiseError", "Anonymous access is blocked"),
    }

    def answer(self, fields, visit):
        if "Authorization" in visit.headers:
            self.require_key(visit.headers["Authorization"], f"Bearer {KEY}")
        self.require(0 < int(visit.headers.get("X-Timeout", 1)) <= 180, "X-Timeout")
        page = self.page_at(fields["url"])
        if visit.headers["Accept"] != "application/json":
            return as_text(f"Title: {page.title}\n\nMarkdown Content:\n{page.text}", 200)
        tokens = len(page.text) // 4
        if tokens > int(visit.headers.get("X-Token-Budget", tokens)):
            return jina_error(409, "BudgetExceededError", "Token budget exceeded")
        data = {
            "title": page.title,
            "url": (visit.headers["X-Base"] == "final" and page.final_url) or fields["url"],
            "content": page.text,
            "usage": {"tokens": tokens},
        }
        if page.status >= 400:
            reason = HTTPStatus(page.status).phrase
            data["warning"] = f"Target URL returned error {page.status}: {reason}"
        return as_json({"code": 200, "status": 20000, "data": data})

    def invalid(self, why):
        return jina_error(400, "ParamValidationError", why)


def firecrawl_error(status, error, headers=None, **more):
    return as_json({"success": False, "error": error, **more}, status, headers)


class Firecrawl(Reader):
    name, key_env, path = "firecrawl", "FIRECRAWL_API_KEY", "/v2/scrape"
    faults: ClassVar = {
        "bad_key": firecrawl_error(401, "Unauthorized: Invalid token"),
        "quota": firecrawl_error(402, "Insufficient credits to perform this request"),
        "rate_limit": firecrawl_error(429, "Rate limit exceeded", {"Retry-After": "2"}),
        "unreachable": firecrawl_error(500, "All engines failed", code="SCRAPE_ALL_ENGINES_FAILED"),
        "unresolvable": firecrawl_error(200, "DNS failed", code="SCRAPE_DNS_RESOLUTION_ERROR"),
        "slow_target": firecrawl_error(408, "Scrape timed out", code="SCRAPE_TIMEOUT"),
        "site_refused": firecrawl_error(403, "This website is not currently supported"),
    }

    def reset(self):
        super().reset()
        self.credits_billed = 0

    def authorize(self, visit):
        self.require_key(visit.headers["Authorization"], f"Bearer {KEY}")

    def answer(self, fields, visit):
        self.authorize(visit)
        self.require_known(
            fields,
            "url formats onlyMainContent waitFor timeout maxAge storeInCache skipTlsVerification "
            "parsers proxy",
        )
        self.require(set(fields.get("formats", [])) <= {"markdown", "html", "rawHtml"}, "formats")
        self.require(1_000 <= fields.get("timeout", 60_000) <= 300_000, "timeout")
        url, page = fields["url"], self.page_at(fields["url"])
        facts = {"title": page.title, "sourceURL": url, "url": page.final_url or url}
        credits = 30 if urlsplit(facts["url"]).hostname == "x.com" else 1
        markdown = page.text
        if page.pdf_pages and fields.get("parsers") == []:
            days = range(1, page.pdf_pages + 1)
            texts = (f"Tides of day {day}.\nHigh water is {'later ' * day}today." for day in days)
            markdown, facts["contentType"] = b64encode(pdf(*texts)).decode(), "application/pdf"
        elif page.pdf_pages:
            (parser,) = fields.get("parsers", [{}])
            credits = facts["numPages"] = min(page.pdf_pages, parser.get("maxPages", 10_000))
        self.credits_billed += credits
        data = {"markdown": markdown, "metadata": facts | {"statusCode": page.status}}
        return as_json({"success": True, "data": data})

    def invalid(self, why):
        return firecrawl_error(400, why)


class Browserless(Reader):
    name, key_env, path = "browserless", "BROWSERLESS_TOKEN", "/content"
    faults: ClassVar = {
        "bad_key": as_text("Bad or missing authentication.", 401),
        "quota": as_text("You've reached the units usage limit allowed under our free plan", 401),
        "rate_limit": as_text("Too many requests", 429),
        "unreachable": as_text("net::ERR_CONNECTION_REFUSED at https://example.org/", 500),
        "slow_target": as_text("Request has timed out", 408),
        "site_refused": as_text("Blocked URL", 403),
    }

    def answer(self, fields, visit):
        self.require_key(query_of(visit).get("token"))
        if visit.headers["Accept"] not in ("text/html", "*/*"):
            return as_text("Not Found", 404)
        self.require_known(
            fields, "url gotoOptions waitForTimeout waitForSelector bestAttempt rejectResourceTypes"
        )
        self.require_known(fields.get("gotoOptions", {}), "waitUntil timeout")
        self.require_known(fields.get("waitForSelector", {}), "selector timeout")
        if fields.get("waitForTimeout", 0) >= int(query_of(visit).get("timeout", 30_000)):
            return self.faults["slow_target"]
        page = self.page_at(fields["url"])
        headers = {
            "X-Response-Code": page.status,
            "X-Response-URL": page.final_url or fields["url"],
        }
        body = f"<head><title>{escape(page.title)}</title></head><body><p>{escape(page.text)}</p>"
        return Response(f"<html>{body}</body></html>", headers=headers)

    def invalid(self, why):
        return as_text(f"POST Body validation failed: {why}", 400)
