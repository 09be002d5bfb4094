"""Follows a tab from one document to the next, and takes over those that are not web pages.

Chromium would show a PDF in a viewer, reformat JSON and save the rest to disk. So each response
for the tab is held at its headers, and a file's bytes go to the page pipeline instead.
"""

import asyncio
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import CDPSession, Error, Page, Request

from protocol.errors import Cause, ErrorKind, Failure
from protocol.url_policy import MAX_REDIRECTS, parse_url
from workers.browser.proxy import GuardProxy, too_much_data
from workers.net.body import partial_content_warnings
from workers.net.client import MAX_BODY_BYTES
from workers.page.media import HTML_TYPES, Resource, is_readable_type, screen_download

_REDIRECTS = (301, 302, 303, 307, 308)
_HELD = [{"resourceType": "Document", "requestStage": "Response"}]
_TRANSIENT_FAULTS = ("CONNECTION", "EMPTY_RESPONSE", "TIMED_OUT", "NETWORK_CHANGED", "HTTP2")
_READ_BYTES = 512 * 1024


class Document(NamedTuple):
    body: bytes
    content_type: str
    url: str
    status: int
    warnings: tuple[str, ...] = ()
    screenshot: bytes | None = None  # a PNG
    errors: tuple[str, ...] = ()  # if the page has little text, or `is_private`
    is_private: bool = False  # `allow_private` covers its host


class Navigation:
    def __init__(self, page: Page, session: CDPSession, frame_id: str, proxy: GuardProxy) -> None:
        # Set when there is no page to look at: to a file, or to what went wrong.
        self.outcome: asyncio.Future[Document | Failure]
        self.outcome = asyncio.get_running_loop().create_future()
        self.status = 0  # of the latest web page
        self.refresh: str | None = None  # its Refresh header
        self.warnings: list[str] = []  # about its response
        self.pages = 0
        self.is_navigating = False
        self.was_cut_short = False
        self.embedded_pdf: str | None = None
        self._page, self._session, self._frame_id, self._proxy = page, session, frame_id, proxy
        self._hops = 0
        self._latest_status = 0
        self._latest: Request | None = None
        self._handlers: set[asyncio.Task[None]] = set()

    async def watch(self) -> None:
        self._page.on("request", self._on_request)
        self._page.on("requestfailed", self._on_request_failed)
        self._page.on("close", lambda _: self.fail("the page closed its own tab"))
        self._session.on("Fetch.requestPaused", self._on_held)
        await self._session.send("Fetch.enable", {"patterns": _HELD})

    async def go(self, url: str) -> None:
        """Return once a web page is arriving. For anything else, `outcome` is set."""
        answer = await self._session.send("Page.navigate", {"url": url})
        if error := answer.get("errorText"):
            self._failed_to_load(url, error)
            await asyncio.shield(self.outcome)

    async def sent_body(self) -> bytes | None:
        """The latest web page as the site sent it, if Chromium still has that."""
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(1):
                if self._latest and (response := await self._latest.response()):
                    return await response.body()
        return None

    def fail(self, message: str, kind: ErrorKind = ErrorKind.PERMANENT) -> None:
        self._end(Failure(kind, message, Cause.TARGET))

    def close(self) -> None:
        for handler in self._handlers:
            handler.cancel()

    def _end(self, outcome: Document | Failure) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)

    def _is_ours(self, request: Request) -> bool:
        return request.is_navigation_request() and request.frame == self._page.main_frame

    def _on_request(self, request: Request) -> None:
        if self._is_ours(request) and request.url.startswith("http"):
            self._latest, self.is_navigating = request, True
            self._hops += 1
            if self._hops > MAX_REDIRECTS + 1:
                self.fail(f"the page redirects more than the limit of {MAX_REDIRECTS} times")

    def _on_request_failed(self, request: Request) -> None:
        if request != self._latest:
            return
        error = request.failure or ""
        if "ERR_ABORTED" not in error:  # An abandoned navigation leaves the page in place.
            if self.is_navigating or "RESPONSE_CODE" in error:
                self._failed_to_load(request.url, error)
            else:
                self.was_cut_short = True
        self.is_navigating = False

    def _failed_to_load(self, url: str, error: str) -> None:
        try:
            target = parse_url(url)
        except Failure as refusal:
            return self._end(refusal)
        error = error.removeprefix("net::")
        if (
            failure := too_much_data()
            if self._proxy.is_over_limit
            else self._proxy.failures.get(target)
        ):
            return self._end(failure)
        if error == "ERR_HTTP_RESPONSE_CODE_FAILURE":  # an error status with no body
            return self._end(Document(b"", "text/html", url, self._latest_status))
        if error == "ERR_UNSAFE_REDIRECT":
            return self.fail(
                "the page redirects to a URL that is not http or https", ErrorKind.FATAL
            )
        if error == "ERR_CERT_AUTHORITY_INVALID":
            error += (
                ". If your network has its own certificate authority, add it to the system's "
                "store or set SSL_CERT_FILE to its PEM file"
            )
        is_transient = any(fault in error for fault in _TRANSIENT_FAULTS)
        kind = ErrorKind.TRANSIENT if is_transient else ErrorKind.PERMANENT
        return self.fail(f"cannot load {target}: {error}", kind)

    def _on_held(self, event: dict[str, Any]) -> None:
        handler = asyncio.create_task(self._release(event))
        self._handlers.add(handler)
        handler.add_done_callback(self._handlers.discard)

    async def _release(self, event: dict[str, Any]) -> None:
        held = {"requestId": event["requestId"]}
        with suppress(Error, Failure):  # The page may have moved on.
            if await self._may_show(event):
                await self._session.send("Fetch.continueRequest", held)
            else:
                await self._session.send("Fetch.failRequest", held | {"errorReason": "Aborted"})

    async def _may_show(self, event: dict[str, Any]) -> bool:
        status, url = event.get("responseStatusCode"), event["request"]["url"]
        headers = {h["name"].lower(): h["value"] for h in event.get("responseHeaders", ())}
        if not status or (status in _REDIRECTS and "location" in headers):
            return True
        content_type = headers.get("content-type", "")
        label = content_type.strip().lower()
        is_saved = headers.get("content-disposition", "").lower().startswith("attachment")
        is_page = label.startswith(HTML_TYPES) and not is_saved and status not in (204, 205)
        if event["frameId"] != self._frame_id:
            if label.startswith("application/pdf"):
                self.embedded_pdf = self.embedded_pdf or url
            return is_page or label.startswith("text/plain")
        self._latest_status = status
        if status == 401 and not (parse_url(url).has_credentials and self._hops == 1):
            # Chromium would ask who we are.
            body = b"" if is_page else await self._body(event["requestId"], url, headers)
            self._end(Document(body, content_type, url, status))
            return False
        warnings = partial_content_warnings(status, headers.get("content-range"))
        if is_page:
            self._arrive(status, headers, warnings)
            return True
        if self.pages and (status >= 204 or not is_readable_type(label)):
            return False  # "Your download will start shortly": the page is what there is to read.
        body = await self._body(event["requestId"], url, headers)
        if not label and body.lstrip().startswith(b"<"):
            self._arrive(status, headers, warnings)
            await self._show_as_page(event, body)
        else:
            url += event["request"].get("urlFragment", "")
            self._end(Document(body, content_type, url, status, (*warnings,)))
        return False

    def _arrive(self, status: int, headers: dict[str, str], warnings: list[str]) -> None:
        self.status, self.refresh, self.warnings = status, headers.get("refresh"), warnings
        self.pages += 1
        self.is_navigating = self.was_cut_short = False

    async def _body(self, request_id: str, url: str, headers: dict[str, str]) -> bytes:
        stream = await self._session.send(
            "Fetch.takeResponseBodyAsStream", {"requestId": request_id}
        )
        body = bytearray()
        part: dict[str, Any] = {"eof": False}
        while not part["eof"] and len(body) <= MAX_BODY_BYTES:
            part = await self._session.send(
                "IO.read", {"handle": stream["stream"], "size": _READ_BYTES}
            )
            body += b64decode(part["data"]) if part.get("base64Encoded") else part["data"].encode()
        # A stream that breaks simply ends, so only the stated length can show it.
        length = "" if "content-encoding" in headers else headers.get("content-length", "")
        if len(body) > MAX_BODY_BYTES:
            start = Resource(bytes(body[:4096]), headers.get("content-type", ""), url)
            try:
                screen_download(start, MAX_BODY_BYTES)
            except Failure as refusal:
                self._end(refusal)
            self.fail(f"the response is over the size limit of {MAX_BODY_BYTES:,} bytes")
        elif length.isdecimal() and len(body) < int(length):
            self.fail(f"{parse_url(url)} did not send a whole HTTP response", ErrorKind.TRANSIENT)
        return bytes(body)

    async def _show_as_page(self, event: dict[str, Any], body: bytes) -> None:
        label = {"name": "Content-Type", "value": "text/html"}
        await self._session.send(
            "Fetch.fulfillRequest",
            {
                "requestId": event["requestId"],
                "responseCode": event["responseStatusCode"],
                "responseHeaders": [*event["responseHeaders"], label],
                "body": b64encode(body).decode(),
            },
        )
