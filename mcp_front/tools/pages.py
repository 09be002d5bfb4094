"""Several pages in one call: `pages[]`, for search's `read_top` and extract's `urls`."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from kernel import Call, Problem
from mcp_front.arguments import Arguments
from mcp_front.delimiting import OwnLine
from mcp_front.receipt import Fields, Receipt, SkipLine, make_receipt
from mcp_front.results import CallFailed, Content
from mcp_front.shaping.excerpts import Excerpt
from mcp_front.shaping.outline import outline_lines
from mcp_front.tools.base import Invocation
from mcp_front.tools.page import FetchedPage, PageContent, fetch_page
from mcp_front.wording import AGENT, Sentence
from protocol.results import Image


class PageRead(Struct, frozen=True):
    url: str  # as it was asked for
    receipt: Receipt
    page: PageContent
    warnings: list[str]

    def fields(self) -> Fields:
        receipt, fields = self.receipt, self.page.fields()
        if name := next(iter(self.page.texts), None):
            fields |= {"content": fields.pop(name), "content_format": name}
        fields |= {
            "requested_url": None if self.url == self.page.url else self.url,
            "fetch_status": "ok",
            "provider_used": receipt.provider_used,
            "site_reader": receipt.site_reader,
            "cost_usd": receipt.cost_usd,
            "cached": receipt.cached or None,
            "cache_age_ms": receipt.cache_age_ms,
            "warnings": self.warnings or None,
            "latency_ms": receipt.latency_ms,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def blocks(self) -> Iterator[str]:
        page = self.page
        more = "" if page.next_offset is None else f"; more at offset {page.next_offset}"
        yield OwnLine(f"--- {self.url} ({page.size()}{more}) ---")
        is_named = page.url.partition("#")[0] == self.url.partition("#")[0]  # by the line above
        yield from filter(None, (replace(page, url="") if is_named else page).blocks())
        yield from (OwnLine(f"Warning: {warning}") for warning in self.warnings)


class PageFailed(Struct, frozen=True):
    url: str
    receipt: Receipt
    error: CallFailed

    def fields(self) -> Fields:
        receipt, problem = self.receipt, self.error.problem
        kind = receipt.attempts[-1].error_kind if receipt.attempts else None
        fields = {
            "url": self.url,
            "fetch_status": "error" if kind else "skipped",
            "error": AGENT.word(problem),
            "error_kind": kind,
            "skipped": [{"provider": s.provider, "reason": s.why} for s in self.error.skips]
            or None,
            "cost_usd": receipt.total_cost_usd,
            "latency_ms": receipt.latency_ms,
        }
        if isinstance(problem, Problem):
            fields |= {"error_body": problem.body, "archive_url": problem.archive_url}
        return {name: value for name, value in fields.items() if value is not None}

    def blocks(self) -> Iterator[str]:
        problem = self.error.problem
        yield OwnLine(f"--- {self.url} (not read: {AGENT.word(problem)}) ---")
        if isinstance(problem, Problem) and problem.body:
            yield problem.body

    def notes(self) -> list[str]:
        """What to do, and why providers were skipped."""
        error = self.error
        said = error.problem.skip if isinstance(error.problem, Problem) else None
        advice = [error.next_line(AGENT)] if error.advice else []
        return advice + [str(SkipLine(s.provider, s.why)) for s in error.skips if s != said]


def _notes(page: PageRead | PageFailed) -> list[str]:
    return page.notes() if isinstance(page, PageFailed) else []


class PagesContent(Content, kw_only=True):
    pages: list[PageRead | PageFailed]

    @property
    def contents(self) -> list[PageContent]:
        return [each.page for each in self.pages if isinstance(each, PageRead)]

    def fields(self) -> Fields:
        read = len(self.contents)
        pages = [each.fields() for each in self.pages]
        return {"pages": pages, "pages_read": read, "pages_failed": len(pages) - read}

    def chars(self) -> int:
        return sum(page.chars() for page in self.contents)

    def blocks(self) -> Iterator[str]:
        # Neighbours that failed alike share their notes.
        for notes, pages in groupby(self.pages, _notes):
            for each in pages:
                yield from each.blocks()
            yield from map(OwnLine, notes)

    def images(self) -> list[Image]:
        return [image for page in self.contents for image in page.images()]

    def cut_note(self) -> Sentence | None:
        if not any(page.truncated for page in self.contents):
            return None
        return Sentence("For more of a page, extract its URL alone, with an {offset} or a {focus}.")


class _Draft(NamedTuple):
    fetched: FetchedPage
    part: Excerpt

    @property
    def size(self) -> int:
        """Text, links and outline are each held to `max_chars`, as for one page."""
        part = self.part
        outline = outline_lines(part.outline) if part.outline else ()
        return max(sum(map(len, each)) for each in (part.texts.values(), part.links or (), outline))


async def read_pages(
    invocation: Invocation,
    calls: Sequence[Call],
    arguments: Arguments,
    max_chars: int,
    *,
    is_shared: bool,
) -> PagesContent:
    """Read all at once, each as extract would. `max_chars` is for each page, or shared by all."""
    readers = [invocation.for_call(call, arguments) for call in calls]
    found = await asyncio.gather(*(_draft(reader, max_chars) for reader in readers))
    if is_shared:
        await _share(found, max_chars)
    for reader in readers:
        invocation.routes += reader.routes
    return PagesContent(pages=[_report(*pair) for pair in zip(readers, found, strict=True)])


async def _draft(reader: Invocation, max_chars: int) -> _Draft | CallFailed:
    try:
        fetched = await fetch_page(reader)
    except CallFailed as error:
        return error
    return _Draft(fetched, await fetched.excerpt(max_chars))


async def _share(found: list[_Draft | CallFailed], chars_left: int) -> None:
    """Each gets an equal share of what is left. The shortest go first, so none goes unused."""
    drafts = [(index, draft) for index, draft in enumerate(found) if isinstance(draft, _Draft)]
    for done, (index, draft) in enumerate(sorted(drafts, key=lambda each: each[1].size)):
        share = max(1, chars_left // (len(drafts) - done))
        if draft.size > share:
            draft = found[index] = _Draft(draft.fetched, await draft.fetched.excerpt(share))
        chars_left -= draft.size


def _report(reader: Invocation, found: _Draft | CallFailed) -> PageRead | PageFailed:
    url, routes = reader.request.call.params.target_url, reader.routes
    assert url is not None
    elapsed_ms = sum(attempt.latency_ms for route in routes for attempt in route.attempts)
    receipt = make_receipt(routes, elapsed_ms / 1000, 0)
    if isinstance(found, CallFailed):
        return PageFailed(url, receipt, found)
    page = found.fetched.deliver(found.part)
    # A warning about money is the whole call's, and is given once.
    warnings = (each for each in reader.warnings if each not in routes[0].budget_warnings)
    return PageRead(url, receipt, page, list(dict.fromkeys(map(AGENT.word, warnings))))
