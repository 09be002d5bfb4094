"""What the tools that return a page share: the paging arguments, the result and its text."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from msgspec.structs import replace

from kernel import CacheEntry, Call, Notice, NoticeKind, RouteResult
from mcp_front.arguments import Argument, Arguments
from mcp_front.copies import Continuation
from mcp_front.digests import PrefixDigests
from mcp_front.receipt import Fields
from mcp_front.results import CallFailed, Content
from mcp_front.shaping.excerpts import TEXT_FORMATS, Excerpt, View, excerpt, page_length
from mcp_front.shaping.link_targets import LINK_TARGETS
from mcp_front.shaping.outline import Heading, outline_lines
from mcp_front.tools.base import Invocation
from mcp_front.wording import Sentence
from protocol.params import BrowseParams, PageParams
from protocol.results import Image, Page, Result
from protocol.url_fragments import fragment_of, is_hash_route, with_pdf_search

MAX_LABEL_CHARS = 300

URL = Argument("string", "An http(s) URL; #anchor returns that section.", required=True)
MAX_CHARS = Argument("integer", "Maximum characters to return.")
PAGE_ARGUMENTS = {
    "scope": Argument(
        "string",
        "main (default): the main content. page: all visible text, menus too.",
        choices=("main", "page"),
    ),
    "max_chars": MAX_CHARS,
    "offset": Argument("integer", "Start at this character, from next_offset or an outline."),
    "focus": Argument(
        "string", 'Return only the part matching this name, question or "exact text".', limit=2000
    ),
    "link_targets": Argument(
        "string",
        "Link URLs to keep. once (default) drops repeated and same-page ones.",
        choices=LINK_TARGETS,
    ),
}


class PageContent(Content, kw_only=True):
    url: str
    title: str | None = None
    byline: str | None = None
    published_at: str | None = None
    texts: dict[str, str]  # by format; the caller gets each as a field of its own
    chars_returned: int
    chars_total: int
    truncated: bool = False
    next_offset: int | None = None
    similar_anchors: list[str] | None = None  # if the fragment is unknown
    outline: list[Heading] | None = None
    links: list[str] | None = None
    link_texts: list[str] | None = None  # one for each of `links`
    image: Image | None = None
    browser_errors: list[str] | None = None
    is_whole_section: bool = False  # only for the cut note

    def fields(self) -> Fields:
        fields = Content.fields(replace(self, image=None))
        if image := self.image:
            size = {"width": image.width, "height": image.height}
            fields["image"] = {"media_type": image.media_type, **size}
        del fields["texts"]
        fields.pop("is_whole_section", None)
        return fields | self.texts

    def chars(self) -> int:
        outline = outline_lines(self.outline) if self.outline else ()
        lines = [*outline, *self._link_lines(), *(self.browser_errors or ())]
        return self.chars_returned + sum(map(len, lines))

    def images(self) -> list[Image]:
        return [self.image] if self.image else []

    def blocks(self) -> Iterator[str]:
        labels = {
            "Title": self.title,
            "By": self.byline,
            "Date": self.published_at,
            "URL": self.url,
        }
        yield "\n".join(f"{label}: {value}" for label, value in labels.items() if value)
        texts = {name: text for name, text in self.texts.items() if text}
        for name, text in texts.items():
            yield f"--- {name} ---\n{text}" if len(texts) > 1 else text.rstrip()
        if self.similar_anchors:
            yield f"Similar anchors: #{', #'.join(self.similar_anchors)}"
        if self.outline:
            yield "\n".join(["Outline (offset, heading):", *outline_lines(self.outline)])
        if self.links:
            yield "\n".join(["Links:", *self._link_lines()])
        if self.browser_errors:
            yield "\n".join(["Browser errors:", *self.browser_errors])

    def _link_lines(self) -> Iterator[str]:
        for link, text in zip_longest(self.links or (), self.link_texts or ()):
            yield f"{text}: {link}" if text else link

    def size(self) -> str:
        return f"{self.chars_returned:,} of {self.chars_total:,} characters"

    def cut_note(self) -> Sentence | None:
        if not self.truncated:
            return None
        if self.is_whole_section:
            more = "" if self.next_offset is None else " For what follows, {read_on}."
            return Sentence("end of the section." + more, offset=self.next_offset)
        if self.next_offset is None:
            return Sentence("{size}. Leave out {focus} to read it all.", size=self.size())
        return Sentence("{size}. For more, {read_on}.", size=self.size(), offset=self.next_offset)


def worker_formats(asked: Collection[str]) -> tuple[str, ...]:
    """An outline is made here, from the Markdown or the text that its offsets count."""
    formats = set(asked) - {"outline"}
    if "outline" in asked and "text" not in formats:
        formats.add("markdown")
    return tuple(sorted(formats))


async def read_page(invocation: Invocation) -> PageContent:
    fetched = await fetch_page(invocation)
    return fetched.deliver(await fetched.excerpt())


async def fetch_page(invocation: Invocation) -> "FetchedPage":
    """From a copy where one will do. Raises CallFailed."""
    arguments, call, copies = (
        invocation.request.arguments,
        invocation.request.call,
        invocation.copies,
    )
    offset, asked = arguments.get("offset"), _formats_asked(arguments)
    follows_outline = False
    if offset is not None and not asked and (formats := copies.formats_at(call, offset)):
        call, follows_outline = replace(call, params=replace(call.params, formats=formats)), True
    if offset:
        place = copies.find(call, offset)
        route = await invocation.answer(_fetching_from(place, call), place.copy)
        return FetchedPage(invocation, call, route, place, follows_outline).checked()
    copy = None
    if offset == 0 and "outline" not in asked and "focus" not in arguments:
        copy = copies.take_start(call)
    # A copy's screenshot shows the place of another fragment.
    wants_screenshot = isinstance(call.params, BrowseParams) and call.params.screenshot
    if copy or wants_screenshot or not _fragment(call):
        call = call if copy else invocation.request.call
        route = await invocation.answer(call, copy)
        if "focus" in arguments and not _fragment(call):
            route = await _searched(invocation, call, route)
        return FetchedPage(invocation, call, route, Continuation(0, copy=copy), follows_outline)
    async with copies.recent(call) as copy:
        route = await invocation.answer(call, copy)
        fetched = FetchedPage(invocation, call, route, Continuation(0, copy=copy), follows_outline)
        fetched.keep(is_cut=True)  # at once, for the calls that wait
    return fetched


async def _searched(invocation: Invocation, call: Call, first: RouteResult) -> RouteResult:
    """If `first` is only the start of a long PDF: the pages of all of it that match the focus."""
    part, params = first.result, call.params
    assert first.answer and isinstance(part, Page) and isinstance(params, PageParams)
    provider = invocation.config.workers.get(first.answer.provider)
    # A second request must cost nothing, and the focus must stay on this machine.
    if not part.is_part or not provider or provider.is_paid or provider.is_hosted:
        return first
    if provider.capability != params.capability:
        return first
    url = with_pdf_search(params.url, invocation.request.arguments["focus"])
    search = replace(call, params=replace(params, url=url), pin=provider.name, loop_key=None)
    second = await invocation.route(search)
    if not second.result:
        return first
    others = [each for each in invocation.warnings if each not in part.warnings]
    invocation.warnings[:] = [*second.result.warnings, *others]
    return second


@dataclass
class FetchedPage:
    invocation: Invocation
    call: Call
    route: RouteResult
    place: Continuation
    follows_outline: bool = False

    @property
    def page(self) -> Page:
        assert isinstance(self.route.result, Page)
        return self.route.result

    @cached_property
    def digests(self) -> PrefixDigests:
        return self.place.digests or PrefixDigests(self.page)

    @property
    def url(self) -> str:
        """The final URL. A copy's may end in the fragment of another call."""
        bare, _, fragment = self.page.url.partition("#")
        if not self.place.copy or is_hash_route(fragment):
            return self.page.url
        return f"{bare}#{asked}" if fragment and (asked := _fragment(self.call)) else bare

    def checked(self) -> "FetchedPage":
        """Raises CallFailed if the offset is past the page's end."""
        if self.place.offset < (length := page_length(self.page)):
            return self
        self.keep(is_cut=True)
        past_end = "{offset} must be below {length}, the page's end"
        if self.place.bookmark and (warning := self.place.warning(self.digests)):
            past_end += f"; {warning.template}"
        raise CallFailed(
            Sentence(past_end, length=length),
            "Use the last result's next_offset, start again from offset 0, or wait for more text.",
        )

    async def excerpt(self, max_chars: int | None = None) -> Excerpt:
        """Changes nothing, so it may be tried at several sizes."""
        arguments, offset = self.invocation.request.arguments, self.place.offset
        max_chars, asked = max_chars or arguments.get("max_chars"), _formats_asked(arguments)
        has_text = any(name in TEXT_FORMATS for name in asked)
        view = View(
            max_chars=max_chars or self.invocation.config.limits.max_chars,
            offset=offset,
            question=arguments.get("focus"),
            fragment=_fragment(self.call),
            link_targets=arguments.get("link_targets", "once"),
            scope=arguments.get("scope", "main"),
            wants_text=bool(offset) or has_text or "outline" not in asked,
            wants_outline="outline" in asked and not offset,
            is_max_given=bool(max_chars),
        )
        return await excerpt(self.page, view)

    def keep(self, *, is_cut: bool) -> None:
        if self.place.copy:
            return
        invocation = self.invocation
        copy = CacheEntry(self.call, self.route, invocation.config, time.monotonic())
        is_focused = "focus" in invocation.request.arguments and not self.place.offset
        # Another part of a PDF is no older version of this one.
        replaces_older = is_focused and not self.page.is_part
        invocation.copies.keep(copy, self.digests, is_cut=is_cut, replaces_older=replaces_older)

    def deliver(self, part: Excerpt) -> PageContent:
        """Keep the page, bookmark where the caller may read on, and record what the cut saved."""
        invocation, page, place = self.invocation, self.page, self.place
        if not part.is_anchor_unknown:
            invocation.warnings[:] = filter(_is_not_about_fragment, invocation.warnings)
        invocation.warnings += [*part.warnings, *filter(None, [place.warning(self.digests)])]
        if place.offset or not _fragment(self.call):
            self.keep(is_cut=bool(place.offset or part.truncated or part.outline))
        total, returned = page_length(page), sum(map(len, part.texts.values()))
        is_outline = "outline" in _formats_asked(invocation.request.arguments)
        offsets = [each.offset for each in part.outline or () if each.offset or is_outline]
        offsets += filter(None, (part.next_offset, *part.gaps, total))
        any_formats = is_outline or self.follows_outline
        digests = {offset: self.digests.before(offset) for offset in sorted(offsets)}
        invocation.copies.bookmark(self.call, self.route, digests, any_formats=any_formats)
        # A later part hands over characters that the first was credited with saving.
        is_new_text = not place.copy and (not place.offset or place.is_at_end)
        if saved := (total - place.offset if is_new_text else 0) - returned:
            assert self.route.answer
            invocation.kernel.record_trimmed(self.call, self.route.answer, saved)
        return PageContent(
            url=self.url,
            title=page.title[:MAX_LABEL_CHARS] or None,
            byline=page.byline[:MAX_LABEL_CHARS] or None,
            published_at=page.published_at and page.published_at[:MAX_LABEL_CHARS],
            texts=part.texts,
            chars_returned=returned,
            chars_total=total,
            truncated=part.truncated,
            next_offset=part.next_offset,
            similar_anchors=part.similar_anchors,
            outline=part.outline,
            links=part.links,
            link_texts=part.link_texts,
            image=None if place.offset else page.image,
            browser_errors=None if place.offset else page.browser_errors,
            is_whole_section=part.is_whole_section,
        )


def _formats_asked(arguments: Arguments) -> tuple[str, ...]:
    return (arguments["format"],) if "format" in arguments else arguments.get("formats", ())


def _fragment(call: Call) -> str | None:
    assert isinstance(call.params, PageParams)
    return fragment_of(call.params.url) or None


def _is_not_about_fragment(warning: object) -> bool:
    return not (isinstance(warning, Notice) and warning.kind is NoticeKind.NO_FRAGMENT)


def _fetching_from(place: Continuation, call: Call) -> Call:
    """The call for an offset that no copy reaches."""

    def reaches_offset(cached: Result) -> bool:
        return isinstance(cached, Page) and place.offset < page_length(cached)

    # To the loop guard, all such fetches of a page are one call, unless they follow next_offset.
    is_paging = place.bookmark and not place.is_at_end
    params = call.params
    if not is_hash_route(_fragment(call) or ""):
        params = replace(params, url=str(params.target_url).partition("#")[0])
    loop_key = (params, place.offset if is_paging else None)
    return replace(call, loop_key=loop_key, reuse_if=reaches_offset)
