"""Makes the parts of a page line up, or says that they do not.

A page that was cut is kept for a while, even with the cache off. A page that changes has a copy for
each version, since several agents may be reading it through one client. An offset alone must then
tell which version it continues, so each offset that is handed out leaves a bookmark: a hash of the
text before it. Bookmarks are small and outlive the copies.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from msgspec.structs import replace

from kernel import CacheEntry, Call, Kernel, RouteResult, TtlCache
from mcp_front.shaping.excerpts import TEXT_FORMATS, page_length
from mcp_front.wording import Sentence
from protocol.params import PageParams, Params
from protocol.results import Page

_TTL_S = 600
_MAX_COPIES = 256
_MAX_MB = 128
_MAX_BOOKMARKS = 20_000


class Bookmark(NamedTuple):
    digest: int  # of the text before the offset, when it was last handed out
    is_end: bool
    is_ambiguous: bool  # it was also handed out after other text

    def fits(self, page: Page, offset: int) -> bool:
        return self.digest == _digest(page, offset)


class Continuation(NamedTuple):
    """What is known of an offset."""

    offset: int
    bookmark: Bookmark | None = None
    copy: RouteResult | None = None  # None if the page must be fetched
    is_outdated: bool = False  # a later read found the page changed
    is_at_end: bool = False  # at or past the end of the page as it was last seen

    def warning(self, page: Page) -> Sentence | None:
        """How `page`, from the offset on, relates to what the caller has read."""
        if not self.offset:
            return None
        if not self.bookmark:
            unknown = "the page was fetched again and may have changed since"
            return None if self.copy else Sentence(unknown)
        if not self.bookmark.fits(page, self.offset):
            return Sentence(
                "the page has changed before this {offset}, so the parts do not line up; "
                "read it again from the start"
            )
        if self.bookmark.is_ambiguous:
            return Sentence(
                "the page changed between reads that ended at this {offset}; this part continues "
                "the latest, and does not line up with the others"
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
        self._timer: asyncio.TimerHandle | None = None

    def keep(self, copy: CacheEntry, *, is_cut: bool, replaces_older: bool) -> None:
        """Take note of a page that was just fetched."""
        older = self._versions(copy.call)
        if replaces_older and older:
            self._cache.keep_only(lambda each: all(each is not old for _, old in older))
        if is_cut or older:
            assert copy.result.answer
            page = _page(copy.result)
            version = (copy.result.answer.provider, _digest(page, page_length(page)))
            urls = (_name(copy.call).url, page.url)
            key = _Key(urls, copy.call.caller, copy.call.params, version)
            self._cache.put(key, copy, _MAX_COPIES, _MAX_MB)
            if not self._timer:
                self._timer = asyncio.get_running_loop().call_later(_TTL_S, self.sweep)

    def bookmark(self, call: Call, route: RouteResult, offset: int) -> None:
        """Take note of an offset that the caller is given."""
        page = _page(route)
        digest, is_end = _digest(page, offset), offset >= page_length(page)
        for name in _names(call, route):
            old = self._bookmarks.pop(key := hash((name, offset)), None)
            is_ambiguous = old is not None and (old.is_ambiguous or old.digest != digest)
            self._bookmarks[key] = Bookmark(digest, is_end, is_ambiguous)
        while len(self._bookmarks) > _MAX_BOOKMARKS:
            self._bookmarks.popitem(last=False)

    def find(self, call: Call, offset: int) -> Continuation:
        """The newest copy that lines up with the offset, or else the newest of all."""
        if not offset:
            return Continuation(0)
        bookmark = self._bookmarks.get(hash((_name(call), offset)))
        versions = [(key, copy) for key, copy in self._versions(call) if self._suits(call, copy)]
        if not versions:
            return Continuation(offset, bookmark, is_at_end=bool(bookmark and bookmark.is_end))
        lined_up = (v for v in versions if bookmark and bookmark.fits(_page(v[1].result), offset))
        key, copy = next(lined_up, versions[0])
        if offset >= page_length(_page(copy.result)):
            return Continuation(offset, bookmark, is_at_end=True)
        self._cache.get(key, _TTL_S, time.monotonic())  # It is in use, so evict others first.
        replay = copy.replay()
        age_s = (replay.cache_age_s or 0) + (copy.result.cache_age_s or 0)
        is_outdated = copy is not versions[0][1]
        return Continuation(offset, bookmark, replace(replay, cache_age_s=age_s), is_outdated)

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

    def _versions(self, call: Call) -> list[tuple[Hashable, CacheEntry]]:
        """Newest first."""
        name = _name(call)
        found = (
            (key, copy)
            for key, copy in self._cache.items()
            if isinstance(key, _Key)
            and name.url in key.urls
            and name in _names(copy.call, copy.result)
        )
        return sorted(found, key=lambda item: -item[1].stored_at)

    def _suits(self, call: Call, copy: CacheEntry) -> bool:
        assert copy.result.answer
        pinned = self._kernel.config.provider(call.pin) if call.pin else None
        is_pin_met = not call.pin or bool(pinned and pinned.name == copy.result.answer.provider)
        is_fresh = time.monotonic() - copy.stored_at < _TTL_S
        return is_pin_met and is_fresh and self._kernel.still_allows(copy)


class _Key(NamedTuple):
    urls: tuple[str, str]  # asked for and final: a quick test, since each read looks at every copy
    caller: str | None
    params: Params
    version: tuple[str, int]  # the provider, and a hash of the text


class _Name(NamedTuple):
    """One caller's view of a page. Offsets mean nothing in another."""

    caller: str | None
    url: str
    capability: str
    formats: tuple[str, ...]
    scope: str


def _name(call: Call) -> _Name:
    params = call.params
    assert isinstance(params, PageParams)
    return _Name(call.caller, params.url, params.capability, params.formats, params.scope)


def _names(call: Call, route: RouteResult) -> set[_Name]:
    """The next part may be asked for by the final URL, and of the tool that really answered."""
    assert route.answer
    asked = _name(call)
    return {
        asked._replace(url=url, capability=capability)
        for url in {asked.url, _page(route).url}
        for capability in {asked.capability, route.answer.capability}
    }


def _page(route: RouteResult) -> Page:
    page = route.result
    assert isinstance(page, Page)
    return page


def _digest(page: Page, offset: int) -> int:
    """A hash of the text before `offset`, which runs through the formats in turn."""
    before = []
    for name in TEXT_FORMATS:
        before.append((getattr(page, name) or "")[:offset])
        offset -= len(before[-1])
    return hash(tuple(before))
