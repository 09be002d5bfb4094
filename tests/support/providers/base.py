"""What all mock servers do: count, delay, limit, misbehave on demand and reject bad requests."""

import json
import threading
import time
from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import parse_qsl, urlsplit

from tests.support.site import PARAGRAPH, Response, Site

KEY = "mock-key-5f3a9c1e"
PERIODS = ("day", "week", "month", "year")
CHALLENGE = (
    "<!DOCTYPE html><html><head><title>Just a moment...</title></head><body>"
    "<p>Enable JavaScript and cookies to continue</p><script>window._cf_chl_opt={}</script>"
)


@dataclass
class Result:
    url: str
    title: str = "Tide tables"
    snippet: str = "High water at the harbour mouth."


@dataclass
class TargetPage:
    title: str = "Tide tables"
    text: str = f"{PARAGRAPH} {PARAGRAPH}"
    status: int = 200
    final_url: str | None = None
    pdf_pages: int = 0


def as_json(body, status=200, headers=None):
    return Response(json.dumps(body), "application/json", status, headers or {})


def as_text(body, status, headers=None):
    return Response(body, "text/plain; charset=utf-8", status, headers or {})


def as_html(body, status=200):
    return Response(body, status=status)


def query_of(visit):
    return dict(parse_qsl(urlsplit(visit.path).query, keep_blank_values=True))


def is_short(query, max_chars=400, max_words=50):
    return 0 < len(query) <= max_chars and len(query.split()) <= max_words


class Rejected(Exception):
    """Ends a request with the response that it holds."""


class MockProvider(Site):
    name: ClassVar[str]  # its table in supervisor.toml
    method: ClassVar[str] = "POST"
    path: ClassVar[str] = "/search"
    key_env: ClassVar[str | None] = None
    faults: ClassVar[dict[str, Response]] = {}

    def __init__(self, *, delay_s=0.0, per_second=None):
        super().__init__({self.path: self._serve})
        self.delay_s = delay_s
        self.per_second = per_second  # more than this gets the "rate_limit" fault
        self.reset()
        self._lock = threading.Lock()

    def reset(self):
        self.results = [Result(f"https://example.org/{n}", f"Tides {n}") for n in range(1, 31)]
        self.pages = {}  # by URL; any other gets a `TargetPage()`
        self.visits.clear()
        self.rejections = []  # why requests were invalid
        self._override, self._times, self._served_at = None, None, []

    @property
    def requests(self):
        return len(self.visits)

    @property
    def sent(self):
        """The fields of the last request."""
        return self.fields(self.visits[-1])

    @property
    def table(self):
        return {"enabled": True, "base_url": self.url("")}

    @property
    def env(self):
        return {self.key_env: KEY} if self.key_env else {}

    def fail(self, fault, times=None):
        common = {
            "outage": as_html("<h1>Bad Gateway</h1>", 502),
            "challenge": as_html(CHALLENGE, 202),
        }
        self.reply((common | self.faults)[fault], times)

    def reply(self, response, times=None):
        """Answer the next `times` requests, or all, with `response`. None goes back to normal."""
        self._override, self._times = response, times

    def fields(self, visit):
        if visit.method == "GET":
            return query_of(visit)
        self.require(visit.headers.get_content_type() == "application/json", "not JSON")
        return json.loads(visit.body)

    def answer(self, fields, visit):
        raise NotImplementedError

    def invalid(self, why):
        return as_json({"error": why}, 400)

    def require(self, condition, why):
        if not condition:
            self.rejections.append(why)
            raise Rejected(self.invalid(why))

    def require_known(self, fields, names):
        unknown = set(fields) - set(names.split())
        self.require(not unknown and None not in fields.values(), f"unknown or null: {unknown}")

    def require_key(self, sent, expected=KEY):
        if sent != expected:
            raise Rejected(self.faults["bad_key"])

    def _serve(self, visit):
        try:
            override = self._admit()
            if self.delay_s:
                self.closing.wait(self.delay_s)
            if override:
                return override(visit) if callable(override) else override
            self.require(visit.method == self.method, f"{visit.method} is not allowed")
            return self.answer(self.fields(visit), visit)
        except Rejected as rejected:
            return rejected.args[0]

    def _admit(self):
        with self._lock:
            if self.per_second:
                now = time.monotonic()
                self._served_at = [at for at in self._served_at if at > now - 1]
                if len(self._served_at) >= self.per_second:
                    raise Rejected(self.faults["rate_limit"])
                self._served_at.append(now)
            if self._times == 0:
                return None
            if self._times:
                self._times -= 1
            return self._override
