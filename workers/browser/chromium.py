"""One run of Chromium and its Playwright driver, with tabs made ready ahead of the calls.

Images and fonts can be switched off only for a whole browser, so the first screenshot starts a
second one that loads them. The two end together.
"""

import asyncio
import shutil
import tempfile
from collections import defaultdict, deque
from collections.abc import Coroutine
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import psutil
from playwright.async_api import Browser, CDPSession, Playwright, async_playwright

from protocol.errors import Failure
from protocol.process_tree import descendants
from workers.browser.launch import launch
from workers.browser.proxy import GuardProxy
from workers.browser.tab import Tab
from workers.congestion import waiting_for
from workers.net.proxies import proxy_settings

SPARE_TABS, SPARE_TABS_WITH_IMAGES = 2, 1
MAX_TAB_BYTES = 1536 * 1024 * 1024  # Below the worker's limit, at which every call would be lost.

_CHECK_EVERY_S = 0.25
_FROZEN_AFTER_S = 5.0
_START_WITHIN_S = 25.0
_REAPED_WITHIN_S = 0.5
_REPLY_SENT_S = 0.01  # A new tab takes every core that it finds, so the reply goes first.

T = TypeVar("T")


class BrowserLost(Exception):
    """Chromium or the driver died or froze."""


class Chromium:
    _browser: Browser
    _folder: Path

    def __init__(self, executable: Path) -> None:
        self._executable = executable
        self._proxy_settings = proxy_settings()
        self._refusing_proxy = GuardProxy({})  # It never gets a policy.
        self._no_network: dict[str, str] = {}  # that proxy, as Playwright takes it
        self._sessions: list[CDPSession] = []  # one for each browser
        self._with_images: asyncio.Task[Browser] | None = None
        self._spares: dict[bool, deque[asyncio.Task[Tab]]] = defaultdict(deque)  # by `has_images`
        self._open: dict[Tab, bool] = {}  # with its `has_images`
        self._in_use = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._driver: Playwright | None = None
        self._processes: list[psutil.Process] = []
        self._started = asyncio.Event()
        self._is_ending = False
        self._run_task = asyncio.create_task(self._run())
        self._run_task.add_done_callback(lambda task: task.cancelled() or task.exception())

    @property
    def is_gone(self) -> bool:
        return self._run_task.done()

    async def end(self) -> None:
        self._start_shutdown()
        await asyncio.wait([self._run_task])

    async def while_alive(self, work: Coroutine[Any, Any, T]) -> T:
        """Do `work`, or raise why the browser ended: Playwright's calls would wait for ever."""
        task = asyncio.create_task(work)
        try:
            await asyncio.wait([task, self._run_task], return_when=asyncio.FIRST_COMPLETED)
            if task.done() and not task.cancelled():
                return task.result()
            await self.end()  # Only the browser's end cancels the tab that work was waiting for.
            raise (not self._run_task.cancelled() and self._run_task.exception()) or BrowserLost()
        finally:
            task.cancel()

    async def is_responsive(self) -> bool:
        try:
            await self._renderer_ids()
        except BrowserLost:
            await self.end()
        return not self.is_gone

    async def take_tab(self, *, has_images: bool = False) -> Tab:
        await self._started.wait()
        self._in_use.set()
        spares = self._spares[has_images]
        while True:
            spare = spares.popleft() if spares else self._prepare(has_images)
            try:
                with waiting_for("a tab", behind_others=bool(self._open)):
                    tab = await asyncio.shield(spare)
            except asyncio.CancelledError:
                spares.appendleft(spare)
                raise
            if not tab.has_crashed:
                self._open[tab] = has_images
                return tab
            self._spawn(tab.close())

    def release_tab(self, tab: Tab) -> None:
        """No tab serves twice. Its successor is made now, when that slows no page down."""
        tab.proxy.disconnect()
        self._spawn(self._replace(tab))

    async def _replace(self, tab: Tab) -> None:
        await asyncio.sleep(_REPLY_SENT_S)
        has_images = self._open[tab]
        spares = self._spares[has_images]
        wanted = SPARE_TABS_WITH_IMAGES if has_images else SPARE_TABS
        while len(spares) < wanted and not self._is_ending:
            spares.append(self._prepare(has_images))
        try:
            await tab.close()
        finally:
            del self._open[tab]

    def _prepare(self, has_images: bool) -> asyncio.Task[Tab]:
        return self._spawn(self._open_tab(has_images))

    async def _open_tab(self, has_images: bool) -> Tab:
        browser = await self._browser_with_images() if has_images else self._browser
        tab = await Tab.open(browser, GuardProxy(self._proxy_settings))
        self._spawn(tab.warm_up())
        return tab

    async def _browser_with_images(self) -> Browser:
        if not self._with_images:
            self._with_images = self._spawn(self._launch(has_images=True))
        try:
            return await self._with_images
        except Failure:
            self._with_images = None  # The next call tries again.
            raise

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def _run(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="chromium-"))
        try:
            async with asyncio.timeout(_START_WITHIN_S):
                self._driver = await async_playwright().start()
                self._no_network = await self._refusing_proxy.start()
                self._browser = await self._launch(has_images=False)
            self._started.set()
            await self._watch()
        except TimeoutError:
            raise BrowserLost from None
        finally:
            self._is_ending = True
            self._kill()
            self._refusing_proxy.close()
            if self._driver:
                with suppress(Exception):
                    await asyncio.wait_for(self._driver.stop(), _REAPED_WITHIN_S)
            shutil.rmtree(self._folder, ignore_errors=True)

    async def _launch(self, *, has_images: bool) -> Browser:
        assert self._driver
        folder = Path(tempfile.mkdtemp(dir=self._folder)) if has_images else self._folder
        browser = await launch(
            self._driver, self._executable, folder, self._no_network, has_images=has_images
        )
        self._processes = _driver_and_browser()
        browser.on("disconnected", self._start_shutdown)
        session = await browser.new_browser_cdp_session()
        # Images and fonts have switches. Here, this covers frames in every process.
        session.on("Fetch.requestPaused", lambda event: self._refuse(session, event))
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Media"}]})
        self._sessions.append(session)
        return browser

    def _refuse(self, session: CDPSession, event: dict[str, Any]) -> None:
        refusal = {"requestId": event["requestId"], "errorReason": "BlockedByClient"}
        self._spawn(session.send("Fetch.failRequest", refusal))

    def _start_shutdown(self, *_: object) -> None:
        if not self._is_ending:
            self._is_ending = True
            self._run_task.cancel()

    async def _watch(self) -> None:
        while True:
            await self._in_use.wait()
            await asyncio.sleep(_CHECK_EVERY_S)
            if not self._open and not self._tasks:
                self._in_use.clear()
                continue
            for process_id in await self._renderer_ids():
                _kill_if_bloated(process_id)

    async def _renderer_ids(self) -> list[int]:
        try:
            async with asyncio.timeout(_FROZEN_AFTER_S):
                answers = [await s.send("SystemInfo.getProcessInfo") for s in self._sessions]
        except Exception:  # Playwright raises a bare Exception when its driver is gone.
            raise BrowserLost from None
        processes = (each for answer in answers for each in answer["processInfo"])
        return [each["id"] for each in processes if each["type"] == "renderer"]

    def _kill(self) -> None:
        """There is nothing to save, and a frozen process would not hear a request to quit."""
        for process in {*self._processes, *_driver_and_browser()}:
            with suppress(psutil.Error):
                process.kill()
        for tab in self._open:
            tab.proxy.close()
        for spare in chain(*self._spares.values()):
            if spare.done() and not spare.cancelled() and not spare.exception():
                spare.result().proxy.close()
        for task in self._tasks:
            task.cancel()


def _driver_and_browser() -> list[psutil.Process]:
    """Our descendants but for the parsers. One Chromium is killed before the next is started."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "run-driver" in child.cmdline():
                found += [child, *descendants(child)]
    return found


def _kill_if_bloated(process_id: int) -> None:
    with suppress(psutil.Error, OSError):
        renderer = psutil.Process(process_id)
        # A browser in a container of its own reports ids that mean other processes here.
        if renderer.memory_info().rss > MAX_TAB_BYTES and psutil.Process() in renderer.parents():
            renderer.kill()
