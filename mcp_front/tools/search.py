"""`frugal__search`: find pages, and with `read_top` read the best of them."""

import asyncio
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from msgspec import Struct

from kernel import Call
from kernel.config import Config
from mcp_front.arguments import Argument, Arguments, BadArgument
from mcp_front.receipt import make_receipt
from mcp_front.results import Content
from mcp_front.shaping.excerpts import excerpt
from mcp_front.tools.base import ROUTING_ARGUMENTS, Choice, Invocation, Tool
from mcp_front.tools.page import MAX_LABEL_CHARS, deliver
from mcp_front.wording import AGENT
from protocol.params import ExtractParams, SearchParams
from protocol.results import Hit, Hits, Page
from protocol.url_policy import normal_pattern

_PAGE_MAX_CHARS = 4000
_MAX_SNIPPET_CHARS = 1000


class SearchHit(Struct, omit_defaults=True):
    title: str
    url: str
    snippet: str
    published_at: str | None = None


class PageRead(Struct, kw_only=True, omit_defaults=True):
    url: str
    title: str | None = None
    byline: str | None = None
    chars_returned: int
    chars_total: int
    truncated: bool = False
    next_offset: int | None = None
    warnings: list[str] = []
    content: str
    content_format: str
    fetch_status: str
    provider_used: str | None
    cost_usd: float | None
    cached: bool = False
    cache_age_ms: int | None = None
    latency_ms: int

    def __str__(self) -> str:
        size = f"{self.chars_returned:,} of {self.chars_total:,} characters"
        return f"--- {self.url} ({size}) ---\n{self.content}"


class PageNotRead(Struct, kw_only=True, omit_defaults=True):
    url: str
    fetch_status: str
    error: str
    error_kind: str | None = None
    cost_usd: float
    latency_ms: int

    def __str__(self) -> str:
        return f"--- {self.url} (not read: {self.error}) ---"


class SearchContent(Content, kw_only=True):
    results: list[SearchHit]
    pages: list[PageRead | PageNotRead] | None = None
    pages_read: int | None = None
    pages_failed: int | None = None

    def chars(self) -> int:
        hits = (
            hit.title + hit.url + hit.snippet + (hit.published_at or "") for hit in self.results
        )
        read = (page for page in self.pages or () if isinstance(page, PageRead))
        return sum(map(len, hits)) + sum(page.chars_returned for page in read)

    def blocks(self) -> Iterator[str]:
        if not self.results:
            yield "No results."
        for number, hit in enumerate(self.results, 1):
            dated = f" ({hit.published_at})" if hit.published_at else ""
            yield "\n   ".join(
                filter(None, (f"{number}. {hit.title}{dated}", hit.url, hit.snippet))
            )
        yield from map(str, self.pages or ())


async def _run(invocation: Invocation) -> SearchContent:
    found = (await invocation.answer()).result
    assert isinstance(found, Hits)
    content = SearchContent(results=[_shorten(hit) for hit in found.hits])
    if read_top := invocation.request.arguments.get("read_top"):
        pages = await asyncio.gather(*(_read(invocation, hit) for hit in found.hits[:read_top]))
        content.pages, content.pages_read = pages, sum(isinstance(p, PageRead) for p in pages)
        content.pages_failed = len(pages) - content.pages_read
    return content


def _shorten(hit: Hit) -> SearchHit:
    snippet = hit.snippet
    if len(snippet) > _MAX_SNIPPET_CHARS:
        snippet = snippet[: _MAX_SNIPPET_CHARS - 1] + "…"
    published_at = hit.published_at[:40] if hit.published_at else None
    return SearchHit(hit.title[:MAX_LABEL_CHARS], hit.url, snippet, published_at)


async def _read(invocation: Invocation, hit: Hit) -> PageRead | PageNotRead:
    arguments = invocation.request.arguments
    call = Call(ExtractParams(hit.url), invocation.request.call.caller)
    route = await invocation.route(call)
    receipt = make_receipt([route], sum(each.latency_ms for each in route.attempts) / 1000, 0)
    if route.problem:
        error_kind = receipt.attempts[-1].error_kind if receipt.attempts else None
        return PageNotRead(
            url=hit.url,
            fetch_status="error" if error_kind else "skipped",
            error=AGENT.word(route.problem),
            error_kind=error_kind,
            cost_usd=receipt.total_cost_usd,
            latency_ms=receipt.latency_ms,
        )
    assert isinstance(route.result, Page)
    max_chars = arguments.get("page_max_chars") or _PAGE_MAX_CHARS
    part = await excerpt(route.result, max_chars, 0, arguments["query"])
    fields = deliver(invocation, call, route, part).fields()
    return PageRead(
        content=fields.pop("markdown"),
        **fields,
        warnings=[AGENT.word(warning) for warning in part.warnings],
        content_format="markdown",
        fetch_status="ok",
        provider_used=receipt.provider_used,
        cost_usd=receipt.cost_usd,
        cached=receipt.cached,
        cache_age_ms=receipt.cache_age_ms,
        latency_ms=receipt.latency_ms,
    )


def _choose(_config: Config, arguments: Arguments) -> Choice:
    params = SearchParams(
        query=arguments["query"],
        max_results=arguments.get("max_results") or 5,
        freshness=arguments.get("freshness"),
        include_domains=_domains(arguments, "include_domains"),
        exclude_domains=_domains(arguments, "exclude_domains"),
        language=_language(arguments["language"]) if "language" in arguments else None,
    )
    return Choice(Call(params))


def _domains(arguments: Arguments, name: str) -> tuple[str, ...]:
    """Sorted and without repeats. An entry may be a bare name or a URL."""
    found = set()
    for entry in arguments.get(name, ()):
        try:
            host = urlsplit(entry if "//" in entry else f"//{entry}").hostname or ""
            found.add(normal_pattern(host).removeprefix("*."))
        except ValueError:
            raise BadArgument(name, f"must be domains like python.org, not {entry!r}") from None
    return tuple(sorted(found))


def _language(given: str) -> str:
    if not (parts := re.fullmatch(r"([a-z]{2,3})(?:[-_]([a-z]{2,4}))?", given.lower())):
        raise BadArgument("language", "must be a code such as de or pt-BR")
    if not (variant := parts[2]):
        return parts[1]
    return f"{parts[1]}-{variant.upper() if len(variant) == 2 else variant.title()}"


TOOL = Tool(
    "search",
    "Search the web. Returns titles, URLs and snippets, with a cost receipt.",
    {
        "query": Argument("string", "What to search for.", required=True, limit=2000),
        "max_results": Argument("integer", "Default 5, at most 20.", limit=20),
        "freshness": Argument(
            "string", "Only this recent.", choices=("day", "week", "month", "year")
        ),
        "include_domains": Argument("array", "Only these domains.", limit=2000),
        "exclude_domains": Argument("array", "Not these domains.", limit=2000),
        "language": Argument("string", "A code such as de or pt-BR.", limit=100),
        "read_top": Argument(
            "integer", "Also read this many hits (0-5), focused on the query.", limit=5
        ),
        "page_max_chars": Argument("integer", "For each page read; default 4000."),
        **ROUTING_ARGUMENTS,
    },
    _choose,
    _run,
)
