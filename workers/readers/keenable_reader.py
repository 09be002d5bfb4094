"""Keenable's fetch API: a page as Markdown. It shares its allowance and its key with `keenable`.

By default it serves a stored copy of any age, cut at 50,000 characters. We ask for the live page,
and for more of it.
"""

import httpx
from msgspec import Struct

from protocol.errors import Failure
from protocol.params import ExtractParams
from workers.adapter import keenable_api
from workers.adapter.call import Adapter, AdapterCall
from workers.adapter.errors import ErrorReply
from workers.adapter.reader import Capture, final_url, serve_pages
from workers.adapter.replies import read_answer
from workers.page.verdict import judge_status

MAX_CHARS = 1_000_000


class KeenablePage(Struct):
    content: str
    url: object = None
    title: str | None = None


def build_request(call: AdapterCall[ExtractParams]) -> httpx.Request:
    fields = {"url": call.params.url, "live": "true", "max_chars": MAX_CHARS}
    return keenable_api.request("GET", "fetch", call.settings, params=fields)


def parse_response(response: httpx.Response, call: AdapterCall[ExtractParams]) -> Capture:
    page = read_answer(response, KeenablePage)
    if len(page.content) >= MAX_CHARS:
        call.warn(f"read only the first {MAX_CHARS:,} characters of this page")
    url = final_url(page.url, call.params.url)
    return Capture(page.content, url, 200, call.max_cost_usd, page.title or "")


def explain_error(error: ErrorReply) -> Failure:
    if error.field("code") == "page_not_found":
        judge_status(404)  # The site itself said so, which ends the call.
    return keenable_api.explain_error(error)


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_pages(ADAPTER, ExtractParams)
