"""What the tools that return a page share: the paging arguments, the result and its text."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from kernel import CacheEntry, Call, RouteResult
from mcp_front.arguments import Argument
from mcp_front.copies import Continuation
from mcp_front.receipt import Fields
from mcp_front.results import CallFailed, Content
from mcp_front.shaping.excerpts import Excerpt, excerpt, page_length
from mcp_front.tools.base import Invocation
from mcp_front.wording import Sentence
from protocol.results import Page, Result

MAX_LABEL_CHARS = 300

URL = Argument("string", "An http(s) URL.", required=True)
MAX_CHARS = Argument("integer", "Most characters to return.")
PAGE_ARGUMENTS = {
    "scope": Argument(
        "string",
        "Default main, the main content. page is all visible text, menus and forms too.",
        choices=("main", "page"),
    ),
    "max_chars": MAX_CHARS,
    "offset": Argument("integer", "The next_offset of a cut result."),
    "focus": Argument("string", "A question: return only the passages that answer it.", limit=2000),
}


class PageContent(Content, kw_only=True):
    url: str
    title: str | None = None
    byline: str | None = None
    texts: dict[str, str]  # by format; the caller gets each as a field of its own
    chars_returned: int
    chars_total: int
    truncated: bool = False
    next_offset: int | None = None
    links: list[str] | None = None

    def fields(self) -> Fields:
        fields = super().fields()
        del fields["texts"]
        return fields | self.texts

    def chars(self) -> int:
        return self.chars_returned + sum(map(len, self.links or ()))

    def blocks(self) -> Iterator[str]:
        labels = {"Title": self.title, "By": self.byline, "URL": self.url}
        yield "\n".join(f"{label}: {value}" for label, value in labels.items() if value)
        texts = {name: text for name, text in self.texts.items() if text}
        for name, text in texts.items():
            yield f"--- {name} ---\n{text}" if len(texts) > 1 else text.rstrip()
        if self.links:
            yield "\n".join(["Links:", *self.links])

    def size(self) -> str:
        return f"{self.chars_returned:,} of {self.chars_total:,} characters"

    def cut_note(self) -> Sentence | None:
        if not self.truncated:
            return None
        if self.next_offset is None:
            return Sentence("{size}. Leave out {focus} to read it all.", size=self.size())
        return Sentence("{size}. For more, {read_on}.", size=self.size(), offset=self.next_offset)


async def read_page(invocation: Invocation) -> PageContent:
    arguments, call = invocation.request.arguments, invocation.request.call
    offset, focus = arguments.get("offset", 0), arguments.get("focus")
    place = invocation.copies.find(call, offset)
    route = await invocation.answer(_fetching_from(place, call) if offset else call, place.copy)
    page = route.result
    assert isinstance(page, Page)
    warning = place.warning(page)
    if offset and offset >= (length := page_length(page)):
        keep(invocation, call, route, is_cut=True)
        past_end = "{offset} must be below {length}, the page's end"
        if warning and place.bookmark:
            past_end += f"; {warning.template}"
        raise CallFailed(
            Sentence(past_end, length=length),
            "Use the last result's next_offset, start again from offset 0, or wait for more text.",
        )
    max_chars = arguments.get("max_chars") or invocation.config.limits.max_chars
    part = await excerpt(page, max_chars, offset, focus)
    invocation.warnings += [*part.warnings, *filter(None, [warning])]
    if not place.copy:
        is_cut = bool(offset or part.truncated)
        keep(invocation, call, route, is_cut=is_cut, replaces_older=bool(focus and not offset))
    return deliver(invocation, call, route, part, is_new_text=not offset or place.is_at_end)


def _fetching_from(place: Continuation, call: Call) -> Call:
    """The call for an offset that no copy reaches."""

    def reaches_offset(cached: Result) -> bool:
        return isinstance(cached, Page) and place.offset < page_length(cached)

    # To the loop guard, all such fetches of a page are one call, unless they follow next_offset.
    is_paging = place.bookmark and not place.is_at_end
    loop_key = (call.params, place.offset if is_paging else None)
    return replace(call, loop_key=loop_key, reuse_if=reaches_offset)


def keep(
    invocation: Invocation,
    call: Call,
    route: RouteResult,
    *,
    is_cut: bool,
    replaces_older: bool = False,
) -> None:
    copy = CacheEntry(call, route, invocation.config, time.monotonic())
    invocation.copies.keep(copy, is_cut=is_cut, replaces_older=replaces_older)


def deliver(
    invocation: Invocation, call: Call, route: RouteResult, part: Excerpt, *, is_new_text: bool
) -> PageContent:
    """Bookmark where the caller may read on, and record what the cut saved."""
    page = route.result
    assert route.answer and isinstance(page, Page)
    total, returned = page_length(page), sum(map(len, part.texts.values()))
    for offset in filter(None, (part.next_offset, *part.gaps, total)):
        invocation.copies.bookmark(call, route, offset)
    # A later part hands over characters that the first was credited with saving.
    if saved := (total - part.offset if is_new_text else 0) - returned:
        invocation.kernel.record_trimmed(call, route.answer, saved)
    return PageContent(
        url=page.url,
        title=page.title[:MAX_LABEL_CHARS] or None,
        byline=page.byline[:MAX_LABEL_CHARS] or None,
        texts=part.texts,
        chars_returned=returned,
        chars_total=total,
        truncated=part.truncated,
        next_offset=part.next_offset,
        links=part.links,
    )
