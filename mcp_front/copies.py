"""Makes the parts of a page line up, or says that they do not.

A page that was cut is kept for a while, even with the cache off. A page that changes has a copy for
each version, since several agents may be reading it through one client. An offset alone must then
tell which version it continues, so each offset that is handed out leaves a bookmark: a hash of the
text before it. Bookmarks are small and outlive the copies.

A recent copy also answers for the page's other fragments. A part of a long PDF answers only for the
pages that it holds.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from kernel import CacheEntry, Call, Kernel, RouteResult, TtlCache
from mcp_front.digests import PrefixDigests
from mcp_front.shaping.excerpts import page_length
from mcp_front.shaping.fragments import has_anchor, has_pdf_pages
from mcp_front.wording import Sentence
from protocol.params import PageParams, Params
from protocol.results import Page
from protocol.url_fragments import fragment_of, is_hash_route

_TTL_S = 600
_RECENT_S = 120  # A read that continues nothing expects the page as it is now.
_MAX_COPIES = 256
_MAX_MB = 128
_MAX_BOOKMARKS = 20_000


class Bookmark(NamedTuple):
    digest: int  # of the text before the offset, when it was last handed out
    is_end: bool
    is_ambiguous: bool  # it was also handed out after other text
    formats: tuple[str, ...]  # those that the offset counts through

    def fits(self, digests: PrefixDigests, offset: int) -> bool:
        return self.digest == digests.before(offset)


class Continuation(NamedTuple):
    """What is known of an offset."""

    offset: int
    bookmark: Bookmark | None = None
    copy: RouteResult | None = None  # None if the page must be fetched
    is_outdated: bool = False  # a later read found the page changed
    is_at_end: bool = False  # at or past the end of the page as it was last seen
    digests: PrefixDigests | None = None  # of the copy

    def warning(self, digests: PrefixDigests) -> Sentence | None:
        """How the page with these digests relates to what the caller has read."""
        if not self.offset:
            return None
        if not self.bookmark:
            unknown = "the page was fetched again, and may have changed since your last read"
            return None if self.copy else Sentence(unknown)
        if not self.bookmark.fits(digests, self.offset):
            return Sentence(
                "the page has changed before this {offset}, so the parts do not line up; "
                "read it again from the start"
            )
        if self.bookmark.is_ambiguous:
            return Sentence(
                "the page changed between reads that ended at this {offset}; this part continues "
                "the latest read, and does not line up with the earlier ones"
            )
        if self.is_outdated:
            return Sentence("this part continues an earlier read; the page has changed since")
        unchanged = "the page was fetched again; the text before this {offset} is unchanged"
        return None if self.copy else Sentence(unchanged)


class PageCopies:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._cache = TtlCache()
        self._bookmarks: OrderedDict[int, Bookmark] = OrderedDict()  # oldest first
        self._fetching: dict[_Name, tuple[str, asyncio.Event]] = {}  # with the fragment asked for
        self._timer: asyncio.TimerHandle | None = None

    def keep(
        self, copy: CacheEntry, digests: PrefixDigests, *, is_cut: bool, replaces_older: bool
    ) -> None:
        """Take note of a page that was just fetched."""
        older = self._versions(copy.call)
        if replaces_older and older:
            self._cache.keep_only(lambda each: all(each is not old for _, old in older))
        if is_cut or older:
            assert copy.result.answer
            page = _page(copy.result)
            version = (copy.result.answer.provider, digests.before(page_length(page)))
            urls = (_name(copy.call).bare.url, page.url.partition("#")[0])
            key = _Key(urls, copy.call.caller, copy.call.params, version, digests)
            key.answered.add(_identity(copy.call))
            self._cache.put(key, copy, _MAX_COPIES, _MAX_MB)
            if not self._timer:
                self._timer = asyncio.get_running_loop().call_later(_TTL_S, self.sweep)

    def bookmark(
        self,
        call: Call,
        route: RouteResult,
        digests: Mapping[int, int],
        *,
        any_formats: bool = False,
    ) -> None:
        """Take note of the offsets that the caller is given, each with its digest.

        With `any_formats`, they may also be followed by a call that names no formats.
        """
        page, asked = _page(route), _name(call)
        names = self._names(call, route)
        if any_formats:
            names |= {name._replace(formats=()) for name in names}
        for offset, digest in digests.items():
            is_end = offset >= page_length(page)
            for name in names:
                old = self._bookmarks.pop(key := hash((name, offset)), None)
                is_ambiguous = old is not None and (old.is_ambiguous or old.digest != digest)
                self._bookmarks[key] = Bookmark(digest, is_end, is_ambiguous, asked.formats)
        while len(self._bookmarks) > _MAX_BOOKMARKS:
            self._bookmarks.popitem(last=False)

    def formats_at(self, call: Call, offset: int) -> tuple[str, ...] | None:
        """For a call that names no formats: those of the outline that gave out its offset."""
        name = _name(call)
        if offset and self._bookmark_at(name, offset):
            return None
        bookmark = self._bookmark_at(name._replace(formats=()), offset)
        return bookmark.formats if bookmark else None

    def find(self, call: Call, offset: int) -> Continuation:
        """The newest copy that lines up with the offset, or else the newest of all."""
        bookmark = self._bookmark_at(_name(call), offset)
        versions = [(key, copy) for key, copy in self._versions(call) if self._suits(call, copy)]
        if not versions:
            return Continuation(offset, bookmark, is_at_end=bool(bookmark and bookmark.is_end))
        lined_up = (v for v in versions if bookmark and bookmark.fits(v[0].digests, offset))
        key, copy = next(lined_up, versions[0])
        if offset >= page_length(_page(copy.result)):
            return Continuation(offset, bookmark, is_at_end=True)
        is_outdated = copy is not versions[0][1] and not _page(copy.result).is_part
        replay = self._replay(key, copy)
        return Continuation(offset, bookmark, replay, is_outdated, digests=key.digests)

    def take_start(self, call: Call) -> RouteResult | None:
        """The copy whose outline gave out offset 0. Only once, since 0 also asks for a new read."""
        name = _name(call)._replace(formats=())
        marks = [self._bookmarks.pop(hash((each, 0)), None) for each in {name, name.bare}]
        return self.find(call, 0).copy if any(marks) else None

    @asynccontextmanager
    async def recent(self, call: Call) -> AsyncIterator[RouteResult | None]:
        """A copy to serve the call's fragment from, or None if the page must be fetched.

        Calls for the page's other fragments wait until the block ends, and then share its copy.
        """
        name = _name(call)
        fragment, other = fragment_of(name.url), self._fetching.get(name.bare)
        if other and other[0] != fragment and not is_hash_route(fragment):
            await other[1].wait()
        if (copy := self._recent(call)) or name.bare in self._fetching:
            yield copy
            return
        self._fetching[name.bare] = fragment, asyncio.Event()
        try:
            yield None
        finally:
            self._fetching.pop(name.bare)[1].set()

    def sweep(self) -> None:
        """Drop the copies that are too old, or that the config now forbids."""
        if self._timer:
            self._timer.cancel()
        oldest = time.monotonic() - _TTL_S
        self._cache.keep_only(lambda c: c.stored_at > oldest and self._kernel.still_allows(c))
        waits = [copy.stored_at - oldest + 1 for _, copy in self._cache.items()]
        self._timer = None
        if waits:
            self._timer = asyncio.get_running_loop().call_later(min(waits), self.sweep)

    def _recent(self, call: Call) -> RouteResult | None:
        key, copy = next(iter(self._versions(call)), (None, None))
        if not key or not copy or call.strategy or not self._suits(call, copy):
            return None
        is_old = time.monotonic() - copy.stored_at > _RECENT_S
        waited_alike = replace(copy.call.params, url="") == replace(call.params, url="")
        # The very same call again is how a caller looks for a change.
        if is_old or not waited_alike or _identity(call) in key.answered:
            return None
        key.answered.add(_identity(call))
        return self._replay(key, copy)

    def _replay(self, key: Hashable, copy: CacheEntry) -> RouteResult:
        self._cache.get(key, _TTL_S, time.monotonic())  # It is in use, so evict others first.
        replay = copy.replay()
        age_s = (replay.cache_age_s or 0) + (copy.result.cache_age_s or 0)
        return replace(replay, cache_age_s=age_s)

    def _bookmark_at(self, name: "_Name", offset: int) -> Bookmark | None:
        bookmark = self._bookmarks.get(hash((name, offset)))
        if bookmark or is_hash_route(fragment_of(name.url)):
            return bookmark
        return self._bookmarks.get(hash((name.bare, offset)))

    def _versions(self, call: Call) -> list[tuple["_Key", CacheEntry]]:
        """Newest first."""
        name = _name(call)
        bare, found = name.bare, []
        for key, copy in self._cache.items():
            if isinstance(key, _Key) and bare.url in key.urls:
                names = self._names(copy.call, copy.result)
                if _page(copy.result).is_part:
                    is_shared = bare in {each.bare for each in names} and has_pdf_pages(
                        _page(copy.result), fragment_of(name.url)
                    )
                else:
                    is_shared = bare in names and self._is_same_page(name.url, copy.result)
                if name in names or is_shared:
                    found.append((key, copy))
        return sorted(found, key=lambda item: -item[1].stored_at)

    def _names(self, call: Call, route: RouteResult) -> set["_Name"]:
        """The next part may be asked for by the final URL, and of the tool that really answered."""
        assert route.answer
        asked = _name(call)
        urls = {asked.url, _page(route).url}
        if self._is_same_page(asked.url, route):
            urls |= {url.partition("#")[0] for url in urls if self._is_same_page(url, route)}
        elif not fragment_of(_page(route).url):
            urls = {asked.url}
        return {
            asked._replace(url=url, capability=capability)
            for url in urls
            for capability in {asked.capability, route.answer.capability}
        }

    def _is_same_page(self, url: str, route: RouteResult) -> bool:
        """Whether the URL's fragment only names a place in this page, and does not choose it."""
        assert route.answer
        if _page(route).is_part:
            return False
        if not (fragment := fragment_of(url)) or has_anchor(_page(route), fragment):
            return True
        # A page's scripts, or a worker made for the site, may act on a plain word too.
        provider = self._kernel.config.workers.get(route.answer.provider)
        may_act = route.answer.capability == "browse" or bool(provider and provider.hosts)
        return not may_act and not is_hash_route(fragment)

    def _suits(self, call: Call, copy: CacheEntry) -> bool:
        assert copy.result.answer
        pinned = self._kernel.config.provider(call.pin) if call.pin else None
        is_pin_met = not call.pin or bool(pinned and pinned.name == copy.result.answer.provider)
        is_fresh = time.monotonic() - copy.stored_at < _TTL_S
        return is_pin_met and is_fresh and self._kernel.still_allows(copy)


@dataclass(frozen=True)
class _Key:
    urls: tuple[str, str]  # asked for and final: a quick test, since each read looks at every copy
    caller: str | None
    params: Params
    version: tuple[str, int]  # the provider, and a hash of the text
    digests: PrefixDigests = field(compare=False)
    answered: set[Hashable] = field(default_factory=set, compare=False)  # the calls served


class _Name(NamedTuple):
    """One caller's view of a page. Offsets mean nothing in another."""

    caller: str | None
    url: str
    capability: str
    formats: tuple[str, ...]
    scope: str

    @property
    def bare(self) -> "_Name":
        return self._replace(url=self.url.partition("#")[0])


def _name(call: Call) -> _Name:
    params = call.params
    assert isinstance(params, PageParams)
    return _Name(call.caller, params.url, params.capability, params.formats, params.scope)


def _identity(call: Call) -> Hashable:
    return call.params, call.loop_key


def _page(route: RouteResult) -> Page:
    page = route.result
    assert isinstance(page, Page)
    return page
