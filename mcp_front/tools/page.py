"""What the tools that return a page share: the paging arguments, the result and its text."""

import time
from collections.abc import Iterator

from kernel import CacheEntry, Call, RouteResult
from mcp_front.arguments import Argument
from mcp_front.receipt import Fields
from mcp_front.results import CallFailed, Content
from mcp_front.shaping.excerpts import Excerpt, excerpt, page_length
from mcp_front.tools.base import Invocation
from mcp_front.wording import Sentence
from protocol.results import Page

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
    offset = arguments.get("offset", 0)
    copy = invocation.copies.find(call) if offset else None
    route = await invocation.answer(copy)
    assert isinstance(route.result, Page)
    if offset and offset >= (length := page_length(route.result)):
        raise CallFailed(
            Sentence("{offset} must be below {length}, the page's end", length=length),
            "Start again from offset 0, or use the last result's next_offset.",
        )
    max_chars = arguments.get("max_chars") or invocation.config.limits.max_chars
    part = await excerpt(route.result, max_chars, offset, arguments.get("focus"))
    invocation.warnings += part.warnings
    if offset and not copy:
        invocation.warnings.append(
            Sentence("the page was fetched again and may have changed since")
        )
    return deliver(invocation, call, route, part, is_copy=bool(copy))


def deliver(
    invocation: Invocation, call: Call, route: RouteResult, part: Excerpt, *, is_copy: bool = False
) -> PageContent:
    """Keep the page if there is more of it to read, and record what the cut saved."""
    page = route.result
    assert route.answer and isinstance(page, Page)
    if not is_copy and (part.offset or part.next_offset is not None):
        invocation.copies.keep(CacheEntry(call, route, invocation.config, time.monotonic()))
    total, returned = page_length(page), sum(map(len, part.texts.values()))
    # A later part hands over characters that the first was credited with saving.
    if saved := (0 if part.offset else total) - returned:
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
