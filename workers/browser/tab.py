"""A tab in a context of its own, which serves one call."""

from contextlib import suppress
from importlib.resources import files
from typing import Any, Self

from playwright.async_api import Browser, CDPSession, Error, Frame, Page, Request

from workers.browser.navigation import Navigation
from workers.browser.proxy import GuardProxy

_TIMERS = (files(__package__) / "timers.js").read_text("utf-8")
_SIGHT = (files(__package__) / "sight.js").read_text("utf-8")
_MAY_BRING_CONTENT = frozenset({"document", "stylesheet", "script", "xhr", "fetch"})


class Tab:
    def __init__(self, page: Page, session: CDPSession, frame_id: str, proxy: GuardProxy) -> None:
        self.page = page
        self.proxy = proxy
        self.navigation = Navigation(page, session, frame_id, proxy)
        self.has_crashed = False
        self.scripts_stopped = False
        self.requests_ended = 0
        self._session = session
        self._frame_id = frame_id
        self._requests: set[Request] = set()
        self._has_socket = False
        page.on("request", lambda request: self._requests.add(request))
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
            await context.add_init_script(_TIMERS)
            page = await context.new_page()
            session = await context.new_cdp_session(page)
            frame_id = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
            tab = cls(page, session, frame_id, proxy)
            await tab.navigation.watch()
        except BaseException as error:
            try:
                if context and isinstance(error, Error):
                    await context.close()
            finally:
                proxy.close()
            raise
        return tab

    async def close(self) -> None:
        try:
            self.navigation.close()
            await self.page.context.close()
        finally:
            self.proxy.close()

    def is_fetching(self, frame: Frame) -> bool:
        return any(r.resource_type in _MAY_BRING_CONTENT for r in self._requests_of(frame))

    def is_listening(self, frame: Frame) -> bool:
        """Whether something may speak to the page at any time, or never."""
        streams = any(r.resource_type == "eventsource" for r in self._requests_of(frame))
        return streams or self._has_socket or bool(self.page.workers)

    async def run(self, frame: Frame, call: str) -> Any:
        """Call a function of `sight.js`. Raises Error if the frame navigates meanwhile."""
        expression = f"{_SIGHT}.{call}"
        if frame.parent_frame:  # It may be in another process, which our session cannot reach.
            return await frame.evaluate(expression)
        # In a world of our own, what the page has done to the builtins does not matter.
        world = await self._session.send(
            "Page.createIsolatedWorld", {"frameId": self._frame_id, "worldName": "frugal"}
        )
        answer = await self._session.send(
            "Runtime.evaluate",
            {
                "expression": expression,
                "contextId": world["executionContextId"],
                "awaitPromise": True,
                "returnByValue": True,
            },
        )
        if "exceptionDetails" in answer:
            raise Error(answer["result"].get("description", ""))
        return answer["result"]["value"]

    async def stop_scripts(self) -> None:
        """Break out of a loop that the page is stuck in, and let it start no other."""
        self.scripts_stopped = True
        await self._session.send("Emulation.setScriptExecutionDisabled", {"value": True})
        await self._session.send("Runtime.terminateExecution")

    def _requests_of(self, frame: Frame) -> list[Request]:
        return [request for request in self._requests if request.frame == frame]

    def _on_request_end(self, request: Request) -> None:
        self._requests.discard(request)
        self.requests_ended += request.resource_type in _MAY_BRING_CONTENT

    def _on_socket(self, _: object) -> None:
        self._has_socket = True

    def _on_crash(self, _: Page) -> None:
        self.has_crashed = True
        self.navigation.fail("the page crashed its tab, or passed the tab's memory limit")


async def _close(popup: Page) -> None:
    with suppress(Error):
        await popup.close()
