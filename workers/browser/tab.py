"""A tab in a context of its own, which serves one call."""

import asyncio
import json
from base64 import b64decode
from contextlib import suppress
from importlib.resources import files
from typing import Any, Self

from playwright.async_api import Browser, CDPSession, Error, Frame, Page, Request, WebSocket

from workers.browser.navigation import Navigation
from workers.browser.proxy import GuardProxy
from workers.browser.settling import VITE_CLIENT, is_live_reload

MAX_REQUESTS = 3_000

_MAY_BRING_CONTENT = frozenset({"stylesheet", "script", "xhr", "fetch"})


def _source(*names: str) -> str:
    folder = files(__package__) / "scripts"
    return "".join((folder / f"{name}.js").read_text("utf-8") for name in names)


_ACTIVITY = _source("activity")
# Each function that can be called in a frame, with the code that defines it.
_SOURCES = {
    **dict.fromkeys(("state", "isSelector"), _source("dom", "state")),
    **dict.fromkeys(
        ("scrollDown", "scrollBack", "heightOutOfView", "hasVirtualPane"),
        _source("dom", "scroll"),
    ),
    "snapshot": _source("dom", "visibility", "layout", "snapshot"),
}
# The text is the same for every call, so that V8 can reuse what it has compiled.
_FUNCTIONS = {name: f"(...a) => {{{code}return {name}(...a)}}" for name, code in _SOURCES.items()}
_WARM_UP_AFTER_S = 0.1  # Back-to-back calls take the tab sooner, and have no CPU to spare.


class Tab:
    def __init__(self, page: Page, session: CDPSession, frame_id: str, proxy: GuardProxy) -> None:
        self.page = page
        self.proxy = proxy
        self.navigation = Navigation(page, session, frame_id, proxy)
        self.has_crashed = False
        self.scripts_stopped: str | None = None  # why, if they were
        self.requests_ended = 0
        self._session = session
        self._frame_id = frame_id
        self._requests: set[Request] = set()
        self._requests_made = 0
        self._has_socket = False
        self._vite_client: str | None = None  # its URL
        self._is_taken = False
        self._warming = asyncio.Lock()
        self._world = (-1, 0)  # the last that answered, and the number of the page that it is in
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_request_end)
        page.on("requestfailed", self._on_request_end)
        page.on("websocket", self._on_socket)
        page.on("crash", self._on_crash)
        page.on("popup", _close)

    @classmethod
    async def open(cls, browser: Browser, proxy: GuardProxy) -> Self:
        context = None
        try:
            settings: Any = await proxy.start()
            context = await browser.new_context(
                proxy=settings, no_viewport=True, accept_downloads=False
            )
            await context.add_init_script(_ACTIVITY)
            page = await context.new_page()
            session = await context.new_cdp_session(page)
            frame_id = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
            tab = cls(page, session, frame_id, proxy)
            await asyncio.gather(tab.navigation.watch(), session.send("Performance.enable"))
        except BaseException as error:
            try:
                if context and isinstance(error, Error):
                    await context.close()
            finally:
                proxy.close()
            raise
        return tab

    async def warm_up(self) -> None:
        """Have our scripts compiled while the tab is a spare, unless it is taken first."""
        await asyncio.sleep(_WARM_UP_AFTER_S)
        async with self._warming:
            if not self._is_taken:
                sample = {"frameId": self._frame_id, "html": "<p>Text</p>"}
                await self._session.send("Page.setDocumentContent", sample)
                await self.run(self.page.main_frame, "state", None, False)
                await self.run(self.page.main_frame, "snapshot", "", 9, 999, False)

    async def take(self) -> None:
        """Wait for a warm-up that has begun, whose sample must not land in the caller's page."""
        async with self._warming:
            self._is_taken = True

    async def close(self) -> None:
        try:
            self.navigation.close()
            await self.page.context.close()
        finally:
            self.proxy.close()

    def is_fetching(self, frame: Frame) -> bool:
        kinds = {request.resource_type for request in self._requests_of(frame)}
        is_leaving = "document" in kinds if frame.parent_frame else self.navigation.is_navigating
        return is_leaving or not kinds.isdisjoint(_MAY_BRING_CONTENT)

    def is_loading_images(self) -> bool:
        return any(request.resource_type in ("image", "font") for request in self._requests)

    async def screenshot(self) -> bytes:
        """The viewport, as a PNG."""
        answer = await self._session.send("Page.captureScreenshot")
        return b64decode(answer["data"])

    async def set_height(self, height: int) -> None:
        """Of the viewport. A width or scale of 0 stays as it is."""
        size = {"width": 0, "height": height, "deviceScaleFactor": 0, "mobile": False}
        await self._session.send("Emulation.setDeviceMetricsOverride", size)

    def is_listening(self, frame: Frame) -> bool:
        """Whether the page holds a channel open, on which content may come at any time."""
        streams = any(
            request.resource_type == "eventsource" and not is_live_reload(request.url)
            for request in self._requests_of(frame)
        )
        return streams or self._has_socket or bool(self.page.workers)

    async def run(self, frame: Frame, function: str, *arguments: object) -> Any:
        """Call a function of `scripts/`. Raises Error if the frame navigates meanwhile."""
        source = _FUNCTIONS[function]
        if frame.parent_frame:  # It may be in another process, which our session cannot reach.
            return await frame.evaluate(f"({source})(...{json.dumps(arguments)})")
        # In a world of our own, what the page has done to the builtins does not matter.
        page, world = self._world
        self._world = (-1, 0)
        if page != self.navigation.pages:
            page = self.navigation.pages
            where = {"frameId": self._frame_id, "worldName": "frugal"}
            made = await self._session.send("Page.createIsolatedWorld", where)
            world = made["executionContextId"]
        answer = await self._session.send(
            "Runtime.callFunctionOn",
            {
                "functionDeclaration": source,
                "arguments": [{"value": argument} for argument in arguments],
                "executionContextId": world,
                "awaitPromise": True,
                "returnByValue": True,
            },
        )
        self._world = (page, world)
        if "exceptionDetails" in answer:
            raise Error(answer["result"].get("description", ""))
        return answer["result"]["value"]

    async def cpu_time_s(self) -> float:
        """What the page's thread has used. Chromium interrupts a running script to answer."""
        metrics = (await self._session.send("Performance.getMetrics"))["metrics"]
        return float(sum(each["value"] for each in metrics if each["name"] == "ThreadTime"))

    async def stop_scripts(self, reason: str) -> None:
        """Break out of a loop that the page is stuck in, and let it start no other."""
        self.scripts_stopped = self.scripts_stopped or reason
        with suppress(Error):
            await self._session.send("Emulation.setScriptExecutionDisabled", {"value": True})
            await self._session.send("Runtime.terminateExecution")

    def _requests_of(self, frame: Frame) -> list[Request]:
        return [request for request in self._requests if request.frame == frame]

    def _on_request(self, request: Request) -> None:
        self._requests.add(request)
        self._requests_made += 1
        if request.url.endswith(VITE_CLIENT):
            self._vite_client = request.url
        # Every request is reported through the one driver, which a flood would take from all.
        if self._requests_made == MAX_REQUESTS + 1:
            self._stopping = asyncio.create_task(
                self.stop_scripts(f"exceeded the limit of {MAX_REQUESTS:,} requests")
            )

    def _on_request_end(self, request: Request) -> None:
        self._requests.discard(request)
        self.requests_ended += request.resource_type in _MAY_BRING_CONTENT

    def _on_socket(self, socket: WebSocket) -> None:
        self._has_socket |= not is_live_reload(socket.url, self._vite_client)

    def _on_crash(self, _: Page) -> None:
        self.has_crashed = True
        self.navigation.fail("the page crashed its tab, or exceeded the tab's memory limit")


async def _close(popup: Page) -> None:
    with suppress(Error):
        await popup.close()
