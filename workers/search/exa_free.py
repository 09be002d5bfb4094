"""Exa without a key, through its MCP server: about 2 searches a second and 50 a day.

It has no filters, and answers in prose: records of `Name: value` lines with `---` between them.
A page's own text can hold `---` too, so a record starts only where a title and a URL follow.
A title may run over several lines. Its API's errors come inside a 200, with their status in words.
"""

import re

import httpx

from protocol.errors import Failure
from protocol.results import Hit, Hits
from workers.adapter.call import Adapter, ProviderRefused
from workers.adapter.errors import ErrorReply
from workers.adapter.hosted_mcp import tool_request, tool_result
from workers.adapter.replies import malformed
from workers.adapter.search import Search, hit, hit_count, hits, serve_search

_SEPARATOR = "\n\n---\n\n"
_TITLE = rf"Title: (?P<title>(?:(?!{_SEPARATOR})[\s\S]){{0,2000}}?)(?=\nURL: )"
_RECORD_START = re.compile(rf"(?:\A|{_SEPARATOR}){_TITLE}")
_BODY = re.compile(r"^(?:Highlights|Text):", re.MULTILINE)
_FIELD = re.compile(r"^(URL|Published): (?!N/A$)(.*)", re.MULTILINE)


def build_request(call: Search) -> httpx.Request:
    query = call.params.query
    arguments = {"query": query, "objective": query, "numResults": hit_count(call)}
    return tool_request(call.url("/mcp"), "web_search_exa", arguments)


def parse_response(response: httpx.Response, call: Search) -> Hits:
    text = tool_result(response).text.strip()
    if text.startswith("No search results found"):
        return Hits([])
    if text.startswith("web_search_exa error"):  # It does not always set `isError`.
        raise ProviderRefused(text)
    before, *parts = _RECORD_START.split(text)
    if not parts or (before and not before.startswith("Title:")):
        raise malformed("it is not a list of hits")
    return hits(map(_hit, parts[::2], parts[1::2]))


def explain_error(error: ErrorReply) -> Failure:
    if error.status == 200 and error.says("(402)"):
        return error.quota()
    if error.status == 200 and error.says("(400)", "(422)"):
        return error.unsuitable()
    if error.status == 200 and error.says("rate limit", "(429)"):
        return error.limited()
    return error.by_status()


def _hit(title: str, rest: str) -> Hit | None:
    head, *body = _BODY.split(rest, maxsplit=1)
    fields = dict(_FIELD.findall(head))
    return hit(fields.get("URL"), None if title == "N/A" else title, body, fields.get("Published"))


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
