"""Reads one URL in one tab: loads it, waits, scrolls, and copies what it shows."""

import asyncio
import re
import secrets
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple

import msgspec
from playwright.async_api import Error, Frame

from protocol.errors import Cause, ErrorKind, Failure
from protocol.params import BrowseParams
from protocol.url_policy import Target, parse_url
from workers.browser.errors import browser_errors
from workers.browser.navigation import Document
from workers.browser.proxy import too_much_data
from workers.browser.screenshot import take_screenshot
from workers.browser.settling import MAX_WAIT_S, FrameState, Settling
from workers.browser.tab import Tab
from workers.net.client import MAX_BODY_BYTES
from workers.page.limits import MAX_DEPTH, too_deep, unreadable
from workers.page.verdict import SHORT_PAGE

MAX_WAIT_FOR_S = 15.0
MAX_FRAMES = 6  # in one page or frame
MAX_SCROLLS = 4  # to the end of a page that keeps growing
TALL_WINDOW_PX = 20_000

_STUCK_AFTER_S = 5.0
_STUCK_CPU_S = 3.0  # A page that has had less is waiting for a busy machine.
_CPU_TIME_WITHIN_S = 5.0
_FRAMES_WITHIN_S = 6.0
_MAX_FRAME_DEPTH = 2
_MAX_TRIES = 20
_SCROLL_WITHIN_S = 8.0
_ONE_SCROLL_S = 3.0
_MUCH_FADED_TEXT = 400
_LITTLE_TEXT = 100  # A clock or a counter adds less.
_LARGE_FRAME = 0.25  # of the window
_FIRST_CHECK_S, _SLOWEST_CHECK_S = 0.005, 0.1
_VIRTUAL_LIST = "a list holds only the rows that are scrolled into view; this is only its start"


class _Snapshot(NamedTuple):
    html: str
    url: str
    size: int
    status: int


class _InnerFrame(msgspec.Struct):
    share: float  # of the window; 0 in a closed panel
    is_own: bool  # from the page's origin


class PageLoader:
    def __init__(self, tab: Tab, params: BrowseParams, wait_until: float) -> None:
        """`wait_until` is when to stop waiting and take the page as it is."""
        self._tab, self._params, self._wait_until = tab, params, wait_until
        self._navigation = tab.navigation
        self._warnings: list[str] = []
        self._screenshot: bytes | None = None
        self._is_starved = False  # of CPU

    async def result(self) -> Document:
        showing = asyncio.create_task(self._show())
        either: list[asyncio.Future[Any]] = [showing, self._navigation.outcome]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            showing.cancel()
            showing.add_done_callback(lambda task: task.cancelled() or task.exception())
        if not self._navigation.outcome.done():
            return showing.result()
        if isinstance(outcome := self._navigation.outcome.result(), Failure):
            raise outcome
        return outcome

    async def _show(self) -> Document:
        await self._tab.take()
        frame, selector = self._tab.page.main_frame, self._params.wait_for
        if selector and not await self._tab.run(frame, "isSelector", selector):
            message = f"wait_for is not a valid CSS selector: {selector[:200]!r}"
            raise Failure(ErrorKind.FATAL, message, Cause.DECLINED)
        await self._navigation.go(self._params.url)
        if selector:
            await self._wait_for(selector)
        if self._params.wait_ms:
            await self._pause(self._params.wait_ms / 1000)
        copy = await self._read(frame, self._wait_until, depth=0)
        if not copy.url.startswith("http"):
            await asyncio.sleep(0.5)  # If this is Chromium's error page, the cause is on its way.
            raise unreadable("the page navigated to a URL that is not http or https")
        self._warn_of_missing_parts()
        body, status = copy.html.encode(errors="replace"), self._navigation.status
        is_private = self._is_private(copy.url)
        may_be_asked = is_private or copy.size < _LITTLE_TEXT
        return Document(
            body,
            "text/html; charset=utf-8",
            copy.url,
            status,
            warnings=(*self._warnings,),
            screenshot=self._screenshot,
            errors=(*await browser_errors(self._tab.page),) if may_be_asked else (),
            is_private=is_private,
        )

    def _is_private(self, url: str) -> bool:
        with suppress(Failure):  # A script may have made the URL too long.
            target = parse_url(url)
            return Target(target.host, target.port) in self._tab.proxy.exceptions
        return False

    async def _wait_for(self, selector: str) -> None:
        started = monotonic()
        until = min(started + MAX_WAIT_FOR_S, self._wait_until)
        while not (await self._state(self._tab.page.main_frame, selector)).found:
            if monotonic() >= until or self._tab.scripts_stopped:
                self._warnings.append(
                    f"nothing matched wait_for in {monotonic() - started:.0f} s; "
                    "this is the page as it was then"
                )
                return
            await asyncio.sleep(_SLOWEST_CHECK_S / 2)

    async def _pause(self, seconds: float) -> None:
        left = max(0, self._wait_until - monotonic())
        if seconds > left:
            self._warnings.append(f"wait_ms was cut to {left * 1000:,.0f} to fit the timeout")
        await asyncio.sleep(min(seconds, left))

    async def _read(self, frame: Frame, until: float, depth: int) -> _Snapshot:
        token = f"frame-{secrets.token_hex(8)}-"
        while True:
            settling = Settling(monotonic())
            state = await self._settle(frame, settling, until)
            if self._params.screenshot and not depth:  # before scrolling changes what is in view
                self._screenshot, warning = await take_screenshot(self._tab, state, until)
                if warning:
                    self._warn(warning)
            if state.watches_scroll and not self._tab.scripts_stopped:
                state = await self._scroll(frame, settling, state, until)
                if await self._run(frame, "hasVirtualPane"):
                    self._warn(_VIRTUAL_LIST)
            pages = self._navigation.pages
            copy = await self._run(frame, "snapshot", token, MAX_DEPTH, MAX_BODY_BYTES, depth > 0)
            if pages == self._navigation.pages:
                break
        if copy["too_deep"]:
            raise too_deep()
        if copy["too_large"]:
            raise unreadable(
                f"the rendered page is over the size limit of {MAX_BODY_BYTES:,} bytes"
            )
        if copy["shows_faded"]:
            self._warn("most of the page's text was still transparent or covered, and is included")
        elif (faded := int(copy["faded_chars"])) > _MUCH_FADED_TEXT:
            self._warn(f"left out {faded:,} characters of text that stayed transparent or covered")
        html, size = copy["html"], state.size
        if copy["frames"]:
            frames = msgspec.convert(copy["frames"], list[_InnerFrame])
            inner = await self._read_frames(frame, frames, size, depth)
            size += sum(each.size for each in inner.values())
            parts = {str(index): each.html for index, each in inner.items()}
            # A frame that is not read stays as an element, which the pipeline links to.
            marked = re.compile(rf"{token}(\d+);(.*?){token}", re.S)
            html = marked.sub(lambda match: parts.get(match[1], match[2]), html)
        return _Snapshot(html, copy["url"], size, copy["status"])

    async def _scroll(
        self, frame: Frame, settling: Settling, state: FrameState, until: float
    ) -> FrameState:
        """Scroll to the end and back, waiting for whatever that loads."""
        until = min(monotonic() + _SCROLL_WITHIN_S, until)
        scrolls, grew = 0, True
        while grew and scrolls < MAX_SCROLLS and (left := until - monotonic()) > 0:
            if not await self._run(frame, "scrollDown", min(left / 2, _ONE_SCROLL_S) * 1000):
                grew = False
                break
            scrolls += 1
            settling.resume(monotonic())
            before, state = state, await self._settle(frame, settling, until)
            grew = state.size > before.size + _LITTLE_TEXT
        if not scrolls:
            return state
        if grew:
            self._warn("the page loads more as it is scrolled; this is only its start")
        if not await self._run(frame, "scrollBack"):
            return state
        # A virtual list draws only the rows in view, so the window is made tall enough for all.
        settling.resume(monotonic())
        before = await self._settle(frame, settling, until)
        if not frame.parent_frame:
            await self._tab.set_height(TALL_WINDOW_PX)
        await self._run(frame, "heightOutOfView")  # It waits for the page to be redrawn.
        settling.resume(monotonic())
        state = await self._settle(frame, settling, until)
        if state.size <= before.size or await self._run(frame, "heightOutOfView") > 1:
            self._warn(_VIRTUAL_LIST)
        return state

    async def _read_frames(
        self, parent: Frame, frames: list[_InnerFrame], parent_size: int, depth: int
    ) -> dict[int, _Snapshot]:
        """Read the site's own frames, any in a short page, and large ones that say more."""
        if depth == _MAX_FRAME_DEPTH:
            return {}
        is_short = parent_size < SHORT_PAGE
        certain = {i for i, each in enumerate(frames) if each.share and (is_short or each.is_own)}
        wanted = [i for i, each in enumerate(frames) if i in certain or each.share >= _LARGE_FRAME]
        wanted = sorted(wanted, key=lambda index: -frames[index].share)[:MAX_FRAMES]
        copies = await asyncio.gather(*(self._read_frame(parent, i, depth + 1) for i in wanted))
        return {
            index: copy
            for index, copy in zip(wanted, copies, strict=True)
            if copy and copy.size > (0 if index in certain else parent_size)
        }

    async def _read_frame(self, parent: Frame, index: int, depth: int) -> _Snapshot | None:
        until = min(monotonic() + _FRAMES_WITHIN_S / depth, self._wait_until)
        try:
            async with asyncio.timeout(max(0, until - monotonic()) + 1):
                element = await parent.query_selector(f'[data-frugal-frame="{index}"]')
                frame = element and await element.content_frame()
                # A frame that was refused its first page would never answer.
                if frame and (frame.url or self._tab.is_fetching(frame)):
                    copy = await self._read(frame, until, depth)
                    failed = copy.status >= 400 or copy.url.startswith("chrome-error:")
                    return None if failed else copy
        except (Error, Failure, TimeoutError, msgspec.ValidationError):
            self._warn("a frame in the page could not be read")
        return None

    async def _settle(self, frame: Frame, settling: Settling, until: float) -> FrameState:
        started = monotonic()
        while True:
            asked = monotonic()
            state = await self._state(frame)
            now = monotonic()
            settled = settling.has_settled(
                state, now, page=self._navigation.pages, requests_ended=self._tab.requests_ended
            )
            if self._tab.scripts_stopped and state.ready_state != "loading":
                return state
            if settled or now >= until or (now - started >= MAX_WAIT_S and not self._is_starved):
                if not frame.parent_frame and (state.is_loading or not settled):
                    self._warn("the page was still loading; for more, set wait_for or wait_ms")
                return state
            # Check often at first, and never so often that a large page has no time for itself.
            pause = min(max((now - started) / 8, _FIRST_CHECK_S), _SLOWEST_CHECK_S)
            await asyncio.sleep(max(pause, min(now - asked, 1) if state.size > 20_000 else 0))

    async def _state(self, frame: Frame, selector: str | None = None) -> FrameState:
        answer = await self._run(frame, "state", selector, not self._tab.scripts_stopped)
        answer["fetching"] = self._tab.is_fetching(frame)
        answer["listening"] = self._tab.is_listening(frame)
        if not frame.parent_frame:
            answer["refresh"] = answer["refresh"] or self._navigation.refresh
            if self._navigation.was_cut_short:
                answer["ready_state"] = "complete"
        return msgspec.convert(answer, FrameState)

    async def _run(self, frame: Frame, function: str, *arguments: object) -> Any:
        """Ask until the frame answers, through navigations and endless loops."""
        allowed_s = _STUCK_AFTER_S
        for _ in range(_MAX_TRIES):
            try:
                async with asyncio.timeout(allowed_s):
                    return await self._tab.run(frame, function, *arguments)
            except TimeoutError:
                # While the next page is on its way, Chromium holds our calls back.
                is_late = not frame.parent_frame and not self._navigation.is_navigating
                if is_late and (reason := await self._reason_to_stop()):
                    await self._tab.stop_scripts(reason)
                    allowed_s *= 3  # Perhaps it is only large.
            except Error:
                await asyncio.sleep(_SLOWEST_CHECK_S / 4)
        return await self._tab.run(frame, function, *arguments)

    async def _reason_to_stop(self) -> str | None:
        """Why an unresponsive page gets no more time, or None if it is only short of CPU."""
        self._is_starved = False
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(min(_CPU_TIME_WITHIN_S, self._wait_until - monotonic())):
                self._is_starved = await self._tab.cpu_time_s() < _STUCK_CPU_S
        if not self._is_starved:
            return "stopped responding"
        has_time = monotonic() + _STUCK_AFTER_S < self._wait_until
        return None if has_time else "got too little CPU time to finish loading"

    def _warn_of_missing_parts(self) -> None:
        proxy = self._tab.proxy
        self._warnings += self._navigation.warnings
        if reason := self._tab.scripts_stopped:
            self._warn(f"the page {reason}, so its scripts were stopped")
        if self._navigation.was_cut_short:
            self._warn("the connection broke before the whole page had arrived")
        if proxy.is_over_limit:
            self._warn(too_much_data().message)
        if pdf := self._navigation.embedded_pdf:
            self._warn(f"the page embeds a PDF; extract its URL to read it: {pdf[:500]}")
        # Not the refusal's own words: a page must not get to suggest what the operator allows.
        if refused := [str(t) for t, f in proxy.failures.items() if f.kind is ErrorKind.FATAL]:
            more = f" and {len(refused) - 3} more" if refused[3:] else ""
            self._warn(
                f"routing.domains refused the page's requests to {', '.join(refused[:3])}{more}"
            )

    def _warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)
