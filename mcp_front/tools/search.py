"""`frugal__search`: find pages, and with `read_top` read the best of them."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from msgspec import Struct, to_builtins

from kernel import Call
from kernel.config import Config
from mcp_front.arguments import Argument, Arguments, BadArgument
from mcp_front.delimiting import OwnLine
from mcp_front.receipt import Fields
from mcp_front.results import Content
from mcp_front.tools.base import ROUTING_ARGUMENTS, Choice, Invocation, Tool
from mcp_front.tools.page import MAX_LABEL_CHARS
from mcp_front.tools.pages import PagesContent, read_pages
from mcp_front.wording import Sentence
from protocol.params import ExtractParams, SearchParams
from protocol.results import Hit, Hits, Image
from protocol.url_policy import normal_pattern

_PAGE_MAX_CHARS = 4000
_MAX_SNIPPET_CHARS = 1000


class SearchHit(Struct, omit_defaults=True):
    title: str
    url: str
    snippet: str
    published_at: str | None = None


class SearchContent(Content, kw_only=True):
    results: list[SearchHit]
    pages: PagesContent | None = None  # None without `read_top`

    def fields(self) -> Fields:
        return {"results": to_builtins(self.results)} | (self.pages.fields() if self.pages else {})

    def chars(self) -> int:
        hits = [f"{h.title}{h.url}{h.snippet}{h.published_at or ''}" for h in self.results]
        return sum(map(len, hits)) + (self.pages.chars() if self.pages else 0)

    def blocks(self) -> Iterator[str]:
        if not self.results:
            yield OwnLine("No results.")
        for number, hit in enumerate(self.results, 1):
            dated = f" ({hit.published_at})" if hit.published_at else ""
            yield "\n   ".join(
                filter(None, (f"{number}. {hit.title}{dated}", hit.url, hit.snippet))
            )
        if self.pages:
            yield from self.pages.blocks()

    def images(self) -> list[Image]:
        return self.pages.images() if self.pages else []

    def cut_note(self) -> Sentence | None:
        return self.pages.cut_note() if self.pages else None


async def _run(invocation: Invocation) -> SearchContent:
    found = (await invocation.answer()).result
    assert isinstance(found, Hits)
    content = SearchContent(results=[_shorten(hit) for hit in found.hits])
    arguments, caller = invocation.request.arguments, invocation.request.call.caller
    if read_top := arguments.get("read_top"):
        calls = [Call(ExtractParams(hit.url), caller) for hit in found.hits[:read_top]]
        max_chars = arguments.get("page_max_chars") or _PAGE_MAX_CHARS
        content.pages = await read_pages(
            invocation, calls, {"focus": arguments["query"]}, max_chars, is_shared=False
        )
    return content


def _shorten(hit: Hit) -> SearchHit:
    snippet = hit.snippet
    if len(snippet) > _MAX_SNIPPET_CHARS:
        snippet = snippet[: _MAX_SNIPPET_CHARS - 1] + "…"
    published_at = hit.published_at[:40] if hit.published_at else None
    return SearchHit(hit.title[:MAX_LABEL_CHARS], hit.url, snippet, published_at)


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
    """Sorted and without repeats. An entry may be a bare name, or a URL with no path."""
    found = set()
    for entry in arguments.get(name, ()):
        try:
            url = urlsplit(entry if "//" in entry else f"//{entry}")
            domain = normal_pattern(url.hostname or "").removeprefix("*.")
        except ValueError:
            raise BadArgument(name, f"must be domains like python.org, not {entry!r}") from None
        if url.path.strip("/*") or url.query:
            advice = f"pass {domain} for the whole site, and narrow it with words in the query"
            raise BadArgument(name, f"takes domains, not paths like {entry!r}; {advice}")
        found.add(domain)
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
            "string", "Maximum age of hits.", choices=("day", "week", "month", "year")
        ),
        "include_domains": Argument("array", "Only these domains.", limit=2000),
        "exclude_domains": Argument("array", "Not these domains.", limit=2000),
        "language": Argument("string", "A code such as de or pt-BR.", limit=100),
        "read_top": Argument(
            "integer", "Also read this many hits (0-5), focused on the query.", limit=5
        ),
        "page_max_chars": Argument("integer", "Limit per page for read_top; default 4000."),
        **ROUTING_ARGUMENTS,
    },
    _choose,
    _run,
)
