"""Serves browse requests from one warm Chromium, which is replaced when it is lost."""

from time import monotonic

from playwright.async_api import Error

from protocol.errors import ErrorCode, ErrorKind, Failure, declined
from protocol.messages import Request
from protocol.params import BrowseParams
from protocol.results import Page
from workers.browser.chromium import BrowserLost, Chromium
from workers.browser.find import find_browser, install_hint
from workers.browser.loading import PageLoader
from workers.browser.navigation import Document
from workers.net.sign_in import unless_sign_in
from workers.page.limits import unreadable
from workers.page.tracebacks import TRACEBACK
from workers.page.verdict import judge_body
from workers.parsers import ParserPool

_RESERVED_FOR_PARSING_S = 3.0  # of the time-out, or a third of a short one


class Renderer:
    def __init__(self, parsers: ParserPool, executable: str = "") -> None:
        self._parsers = parsers
        self._executable = executable
        self._chromium: Chromium | None = None

    async def aclose(self) -> None:
        if self._chromium:
            await self._chromium.end()

    async def browse(self, request: Request) -> Page:
        params = request.params
        if not isinstance(params, BrowseParams):
            raise declined('this worker renders pages: its capability must be "browse"')
        request.policy.check_url(params.url)
        allowed_s = request.timeout_ms / 1000
        wait_until = monotonic() + allowed_s - min(_RESERVED_FOR_PARSING_S, allowed_s / 3)
        # A browser may have been lost long before this call, which then gets a new one.
        for _ in range(2):
            chromium = self._running()
            try:
                return await chromium.while_alive(
                    self._render(chromium, request, params, wait_until)
                )
            except BrowserLost:
                continue
        raise Failure(ErrorKind.UNKNOWN, "the browser died or froze twice during this call")

    def _running(self) -> Chromium:
        if not self._chromium or self._chromium.is_gone:
            if not (executable := find_browser(self._executable)):
                raise declined(install_hint(self._executable))
            self._chromium = Chromium(executable)
        return self._chromium

    async def _render(
        self, chromium: Chromium, request: Request, params: BrowseParams, wait_until: float
    ) -> Page:
        tab = None
        try:
            tab = await chromium.take_tab(has_images=params.screenshot)
            tab.proxy.policy = request.policy
            try:
                document = await PageLoader(tab, params, wait_until).result()
            except Error as error:
                raise unreadable(f"the page cannot be read: {_first_line(error)}") from None
            tab.proxy.disconnect()
            try:
                return await self._parse(document, params)
            except Failure:
                # An empty response renders as a blank page, as does an app that failed to start.
                is_file = tab.navigation.outcome.done()
                sent = document.body if is_file else await tab.navigation.sent_body()
                if sent is not None:
                    judge_body(sent, document.status)
                    # A debug page hides its plain traceback, so that is read from its source.
                    if document.status == 500 and not is_file and TRACEBACK.encode() in sent:
                        await self._parse(document._replace(body=sent), params)
                raise
        except Exception:
            # A dying browser looks like a failing page.
            if tab and await chromium.is_responsive():
                raise
            await chromium.end()
            raise BrowserLost from None
        finally:
            if tab:
                chromium.release_tab(tab)

    async def _parse(self, document: Document, params: BrowseParams) -> Page:
        body, url, errors = document.body, document.url, document.errors
        reading = self._parsers.read_document(
            body,
            document.content_type,
            url,
            params.formats,
            status=document.status,
            rendered=True,
            scope=params.scope,
        )
        try:
            page = await unless_sign_in(reading, params.url, url, body)
        except Failure as failure:
            is_blank = failure.kind is ErrorKind.PERMANENT and not failure.code
            if not (document.screenshot and is_blank and document.status < 400):
                # A page is often empty because of what a warning says.
                failure.message = "; ".join((failure.message, *document.warnings))
                failure.body = failure.body or "\n".join(errors) or None
                if is_blank and errors and document.is_private and document.status < 400:
                    failure.code = ErrorCode.BROKEN_PAGE
                raise
            page = Page(url, warnings=[failure.message])
        else:
            errors = errors if document.is_private else ()
        page.warnings = [*page.warnings, *document.warnings]
        page.browser_errors = [*errors] or None
        if document.screenshot:
            scaled = await self._parsers.read_document(document.screenshot, "image/png", url, ())
            page.image = scaled.image
        elif params.screenshot and page.kind not in ("html", "image"):
            page.warnings.append("there is no screenshot, because this is a file, not a web page")
        return page


def _first_line(error: Error) -> str:
    return error.message.partition("\n")[0][:200]
