"""`frugal__search`: find pages, and with `read_top` read the best of them."""

import asyncio
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from msgspec import Struct, to_builtins

from kernel import Call
from kernel.config import Config
from mcp_front.arguments import Argument, Arguments, BadArgument
from mcp_front.copies import Continuation
from mcp_front.receipt import Fields, Receipt, make_receipt
from mcp_front.results import Content
from mcp_front.shaping.excerpts import View, excerpt
from mcp_front.tools.base import ROUTING_ARGUMENTS, Choice, Invocation, Tool
from mcp_front.tools.page import MAX_LABEL_CHARS, FetchedPage, PageContent
from mcp_front.wording import AGENT, Sentence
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


class HitPage(Struct, frozen=True):
    """A hit that `read_top` tried to read. It has either `page` or `error`."""

    url: str
    receipt: Receipt
    page: PageContent | None = None
    warnings: list[Sentence] = []
    error: str | None = None

    def fields(self) -> Fields:
        receipt, fields = self.receipt, self.page.fields() if self.page else {"url": self.url}
        if self.page:
            fields |= {"content": fields.pop("markdown"), "content_format": "markdown"}
            fields |= {"fetch_status": "ok", "provider_used": receipt.provider_used}
            fields |= {"cost_usd": receipt.cost_usd, "cache_age_ms": receipt.cache_age_ms}
            fields["cached"] = receipt.cached or None
            fields["warnings"] = [AGENT.word(warning) for warning in self.warnings] or None
        else:
            kind = receipt.attempts[-1].error_kind if receipt.attempts else None
            fields |= {"fetch_status": "error" if kind else "skipped", "error": self.error}
            fields |= {"error_kind": kind, "cost_usd": receipt.total_cost_usd}
        fields["latency_ms"] = receipt.latency_ms
        return {name: value for name, value in fields.items() if value is not None}

    def __str__(self) -> str:
        if not (page := self.page):
            return f"--- {self.url} (not read: {self.error}) ---"
        return f"--- {page.url} ({page.size()}) ---\n{page.texts['markdown']}"


class SearchContent(Content, kw_only=True):
    results: list[SearchHit]
    pages: list[HitPage] | None = None  # None without `read_top`

    def fields(self) -> Fields:
        fields: Fields = {"results": to_builtins(self.results)}
        if self.pages is not None:
            failed = sum(not each.page for each in self.pages)
            fields["pages"] = [each.fields() for each in self.pages]
            fields |= {"pages_read": len(self.pages) - failed, "pages_failed": failed}
        return fields

    def chars(self) -> int:
        hits = [f"{h.title}{h.url}{h.snippet}{h.published_at or ''}" for h in self.results]
        pages = [each.page.chars_returned for each in self.pages or () if each.page]
        return sum(map(len, hits)) + sum(pages)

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
        reads = (_read(invocation, hit) for hit in found.hits[:read_top])
        content.pages = await asyncio.gather(*reads)
    return content


def _shorten(hit: Hit) -> SearchHit:
    snippet = hit.snippet
    if len(snippet) > _MAX_SNIPPET_CHARS:
        snippet = snippet[: _MAX_SNIPPET_CHARS - 1] + "…"
    published_at = hit.published_at[:40] if hit.published_at else None
    return SearchHit(hit.title[:MAX_LABEL_CHARS], hit.url, snippet, published_at)


async def _read(invocation: Invocation, hit: Hit) -> HitPage:
    arguments = invocation.request.arguments
    call = Call(ExtractParams(hit.url), invocation.request.call.caller)
    route = await invocation.route(call)
    receipt = make_receipt([route], sum(each.latency_ms for each in route.attempts) / 1000, 0)
    if route.problem:
        return HitPage(hit.url, receipt, error=AGENT.word(route.problem))
    assert isinstance(route.result, Page)
    max_chars = arguments.get("page_max_chars") or _PAGE_MAX_CHARS
    part = await excerpt(route.result, View(max_chars, question=arguments["query"]))
    content = FetchedPage(invocation, call, route, Continuation(0)).deliver(part)
    return HitPage(hit.url, receipt, content, part.warnings)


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
