"""Exa without a key, through its MCP server: about 2 searches a second and 50 a day.

It has no filters, and answers in prose: records of `Name: value` lines with `---` between them.
A page's own text can hold `---` too, so a record starts only where a title and a URL follow.
"""

import re

import httpx

from protocol.errors import Failure
from protocol.results import Hit, Hits
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.hosted_mcp import tool_request, tool_result
from workers.adapter.replies import malformed
from workers.adapter.search import Search, hit, hit_count, hits, serve_search

_BETWEEN_RECORDS = re.compile(r"\n\n---\n\n(?=Title: .*\nURL: )")
_BODY = re.compile(r"^(?:Highlights|Text):", re.MULTILINE)
_FIELD = re.compile(r"^(Title|URL|Published): (?!N/A$)(.*)", re.MULTILINE)


def build_request(call: Search) -> httpx.Request:
    query = call.params.query
    arguments = {"query": query, "objective": query, "numResults": hit_count(call)}
    return tool_request(call.url("/mcp"), "web_search_exa", arguments)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    text = tool_result(response).text.strip()
    if text.startswith("No search results found"):
        return Hits([])
    if not text.startswith("Title:"):
        raise malformed("it is not a list of hits")
    return hits(map(_hit, _BETWEEN_RECORDS.split(text)))


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 200 and error.says("rate limit", "(429)"):
        return error.limited()
    return error.by_status()


def _hit(record: str) -> Hit | None:
    head, *body = _BODY.split(record, maxsplit=1)
    fields = dict(_FIELD.findall(head))
    return hit(fields.get("URL"), fields.get("Title"), body, fields.get("Published"))


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
