"""What a worker is asked for. Frozen, so that equal requests make equal cache keys."""

from typing import ClassVar, Literal

from msgspec import Struct

Scope = Literal["main", "page"]  # the main content, or all visible text


class Params(Struct, frozen=True, tag_field="capability"):
    """A subclass is tagged with its capability. Its first field is the only required one."""

    capability: ClassVar[str]
    # The fields that not every provider can honour, each with the value that asks for nothing.
    filter_defaults: ClassVar[dict[str, object]] = {}

    @property
    def filters(self) -> frozenset[str]:
        """The filters that this request uses."""
        defaults = self.filter_defaults
        return frozenset(name for name in defaults if getattr(self, name) != defaults[name])

    @property
    def target_url(self) -> str | None:
        """The caller's URL, which the domain policy must allow."""
        return getattr(self, "url", None)


class SearchParams(Params, frozen=True, tag="search"):
    capability: ClassVar[str] = "search"
    filter_defaults: ClassVar[dict[str, object]] = {
        "freshness": None,
        "include_domains": (),
        "exclude_domains": (),
        "language": None,
    }

    query: str
    max_results: int = 5
    freshness: str | None = None  # day, week, month or year
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    language: str | None = None  # "de" or "pt-BR"


class ExtractParams(Params, frozen=True, tag="extract"):
    capability: ClassVar[str] = "extract"
    filter_defaults: ClassVar[dict[str, object]] = {"scope": "main"}

    url: str
    formats: tuple[str, ...] = ("markdown",)  # any of markdown, text, html, links
    scope: Scope = "main"


class BrowseParams(Params, frozen=True, tag="browse"):
    capability: ClassVar[str] = "browse"
    filter_defaults: ClassVar[dict[str, object]] = {"scope": "main", "screenshot": False}

    url: str
    formats: tuple[str, ...] = ("markdown",)
    wait_ms: int = 0
    wait_for: str | None = None  # a CSS selector
    scope: Scope = "main"
    screenshot: bool = False


PageParams = ExtractParams | BrowseParams
