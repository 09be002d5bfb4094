"""What a worker is asked for. Frozen, so that equal requests make equal cache keys."""

from typing import ClassVar, Literal, get_args

from msgspec import Struct

Capability = Literal["search", "extract", "browse"]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)
Scope = Literal["main", "page"]  # a page's main content, or all its visible text
_SEARCH_FILTERS = ("freshness", "include_domains", "exclude_domains", "language")
FILTERS = (*_SEARCH_FILTERS, "scope")  # what only some providers can honour


class SearchParams(Struct, frozen=True, tag_field="capability", tag="search"):
    capability: ClassVar[Capability] = "search"

    query: str
    max_results: int = 5
    freshness: str | None = None  # day, week, month or year
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    language: str | None = None  # "de" or "pt-BR"

    @property
    def filters(self) -> frozenset[str]:
        return frozenset(name for name in _SEARCH_FILTERS if getattr(self, name))


class ExtractParams(Struct, frozen=True, tag_field="capability", tag="extract"):
    capability: ClassVar[Capability] = "extract"

    url: str
    formats: tuple[str, ...] = ("markdown",)  # any of markdown, text, html, links
    scope: Scope = "main"

    @property
    def filters(self) -> frozenset[str]:
        return _scope_filter(self.scope)


class BrowseParams(Struct, frozen=True, tag_field="capability", tag="browse"):
    capability: ClassVar[Capability] = "browse"

    url: str
    formats: tuple[str, ...] = ("markdown",)
    wait_ms: int = 0
    wait_for: str | None = None  # a CSS selector
    scope: Scope = "main"

    @property
    def filters(self) -> frozenset[str]:
        return _scope_filter(self.scope)


def _scope_filter(scope: Scope) -> frozenset[str]:
    return frozenset() if scope == "main" else frozenset({"scope"})


PageParams = ExtractParams | BrowseParams
Params = SearchParams | ExtractParams | BrowseParams
