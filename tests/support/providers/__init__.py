"""Mock servers on loopback for the hosted providers, true to their documented requests and replies.

    with Serper() as serper:
        ...                              # serper.table is its [workers.serper], serper.env its key
        serper.fail("quota")             # each class's `faults` names the refusals it documents
        serper.reply(Response("<p>"))    # or any reply at all
        assert serper.requests == 1

A search provider serves its `results`, whatever the query. A reader serves its `pages`, by URL.
"""

from tests.support.providers.base import KEY, MockProvider, Result, TargetPage, as_json, as_text
from tests.support.providers.keyed import Brave, Exa, Serper, Tavily, Youcom
from tests.support.providers.keyless import ExaFree, Marginalia, Searxng, Wikipedia, YoucomFree
from tests.support.providers.pooled import (
    FirecrawlFree,
    FirecrawlFreeReader,
    Keenable,
    KeenableReader,
    ParallelFree,
    TavilyFree,
)
from tests.support.providers.readers import Browserless, Firecrawl, Jina

SEARCH = (
    Searxng, YoucomFree, TavilyFree, FirecrawlFree, Keenable, ExaFree, ParallelFree, Marginalia,
    Wikipedia, Serper, Youcom, Brave, Exa, Tavily,
)  # fmt: skip
READERS = (Jina, FirecrawlFreeReader, KeenableReader, Firecrawl, Browserless)

__all__ = [
    "KEY",
    "READERS",
    "SEARCH",
    "Brave",
    "Browserless",
    "Exa",
    "ExaFree",
    "Firecrawl",
    "Jina",
    "Marginalia",
    "MockProvider",
    "Result",
    "Searxng",
    "Serper",
    "TargetPage",
    "Tavily",
    "Wikipedia",
    "Youcom",
    "YoucomFree",
    "as_json",
    "as_text",
]  # fmt: skip
