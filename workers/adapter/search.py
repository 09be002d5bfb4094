"""What search adapters share: clean hits, and the worker around an adapter."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import replace

from protocol.messages import Request
from protocol.params import SearchParams
from protocol.results import Hit, Hits
from workers.adapter.call import Adapter, AdapterCall
from workers.adapter.dates import iso_date
from workers.adapter.queries import listed_language
from workers.adapter.replies import malformed
from workers.adapter.text import shortened, without_markup
from workers.net.client import open_client
from workers.page.blocks import one_line
from workers.runtime import load_settings, run, serve

Search = AdapterCall[SearchParams]

MAX_RESULTS = 20
MAX_TITLE_CHARS = 300
MAX_SNIPPET_CHARS = 1_000
_MAX_ROWS = 100
_WEB_URL = re.compile(r"https?://[^/?#\s].{0,8000}", re.IGNORECASE)


def hit(
    url: object, title: object, snippet: object, date: object = None, *, markup: bool = True
) -> Hit | None:
    """A hit from a provider's raw fields; None if it has no web address."""
    url = url.strip().replace(" ", "%20") if isinstance(url, str) else ""
    if not (_WEB_URL.fullmatch(url) and url.isprintable()):
        return None
    return Hit(
        url,
        _line(title, MAX_TITLE_CHARS, markup),
        _line(snippet, MAX_SNIPPET_CHARS, markup),
        iso_date(date) if isinstance(date, str) else None,
    )


def hits(rows: Iterable[Hit | None], cost_usd: float | None = None) -> Hits:
    found: dict[str, Hit] = {}
    count = 0
    for count, row in enumerate(rows, 1):
        if row:
            found.setdefault(row.url, row)
        if count == _MAX_ROWS:
            break
    if count and not found:
        raise malformed("none of its hits has a URL")
    return Hits(list(found.values()), cost_usd=cost_usd)


def hit_count(call: Search, at_most: int = MAX_RESULTS) -> int:
    """How many hits to ask for: extra ones if the kernel may filter some out."""
    search = call.params
    if search.max_results > at_most:
        call.warn(f"returns at most {at_most} hits for the price of one call")
    is_filtered = (
        search.include_domains or search.exclude_domains or call.policy.allow or call.policy.deny
    )
    return at_most if is_filtered else min(search.max_results, at_most)


def language_among(call: Search, listed: Collection[str]) -> str | None:
    """The provider's code for the language asked for, with a warning if it has none."""
    if not call.params.language:
        return None
    if not (code := listed_language(call.params.language, listed)):
        call.warn(f"cannot search in language {call.params.language}, so that filter was ignored")
    return code


def given(**fields: object) -> dict[str, Any]:
    """The fields that have a value. Providers reject nulls and empty lists."""
    return {name: value for name, value in fields.items() if value}


def serve_search(adapter: Adapter[SearchParams, Hits]) -> None:
    settings = load_settings()

    async def main() -> None:
        async with open_client() as client:

            async def search(request: Request) -> Hits:
                assert isinstance(request.params, SearchParams)
                call = AdapterCall.of(request, request.params, settings)
                return replace(await adapter.ask(client, call), warnings=call.warnings)

            await serve(search)

    run(main())


def _line(value: object, limit: int, markup: bool) -> str:
    if isinstance(value, list):
        value = " … ".join(part for part in value if isinstance(part, str) and part)
    elif type(value) in (int, float):  # A title such as 1984.
        value = str(value)
    if not isinstance(value, str):
        return ""
    value = value[: limit * 8]  # Room for markup; a whole page is not worth cleaning.
    return shortened(one_line(without_markup(value) if markup else value), limit)
