"""The table of capabilities: everything in which routing one differs from routing another."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from protocol.coverage import covers_query
from protocol.params import BrowseParams, ExtractParams, Params, SearchParams
from protocol.results import Hits, Page, Result
from protocol.screening import screen_hits, screen_page
from protocol.url_policy import DomainPolicy


class Capability(Struct, frozen=True):
    params: type[Params]
    result: type[Result]
    reply_field: str  # the field of `Reply` that holds the result
    # Takes (result, params, policy). Returns what the caller may have, or raises a Failure.
    screen: Callable[[Any, Any, DomainPolicy], Result] = lambda result, params, policy: result
    cache_ttl_key: str | None = None  # its key in [cache]; None is never cached
    hedged: bool = False  # a second free provider may run beside a slow one
    js_fallback: str | None = None  # whose providers may join when the page needs JavaScript
    # Takes (result, params). Whether what a `narrow` provider found is an answer.
    covers: Callable[[Any, Any], bool] = lambda result, params: True

    @property
    def name(self) -> str:
        return self.params.capability

    @property
    def input_field(self) -> str:
        """The one required argument, such as `query` or `url`."""
        return self.params.__struct_fields__[0]

    @property
    def has_target(self) -> bool:
        """Whether its requests name a URL to read."""
        return "url" in self.params.__struct_fields__

    def make_params(self, value: str) -> Params:
        """A request with only the required argument."""
        return self.params(**{self.input_field: value})

    def convert(self, params: Params) -> Params:
        """Another capability's request as one of this, with the fields that they share."""
        if isinstance(params, self.params):
            return params
        fields = self.params.__struct_fields__
        return self.params(**{k: v for k, v in asdict(params).items() if k in fields})


_TABLE = (
    Capability(
        SearchParams, Hits, "search", screen_hits, "search_ttl", hedged=True, covers=covers_query
    ),
    Capability(ExtractParams, Page, "page", screen_page, "extract_ttl", js_fallback="browse"),
    Capability(BrowseParams, Page, "page", screen_page),
)
CAPABILITIES = {capability.name: capability for capability in _TABLE}
FILTERS = tuple({name: None for row in _TABLE for name in row.params.filter_defaults})
