"""The provider, and the site to be read, as a worker sees them during the check."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal, NamedTuple

Mode = Literal["answer", "fail", "hang"]


class ResponseBody(NamedTuple):
    content: bytes
    content_type: str


_PARAGRAPH = (
    b"<p>A worker answers each request once, and keeps its heartbeat going while it waits. "
    b"This page is here to be read by one, so it is long enough to pass for an article.</p>"
)
ARTICLE = ResponseBody(
    b"<!doctype html><title>A page to read</title><article><h1>A page to read</h1>"
    + _PARAGRAPH * 5
    + b"</article>",
    "text/html; charset=utf-8",
)
_OUTAGE = ResponseBody(b"Service Unavailable", "text/plain")


class MockServer(ThreadingHTTPServer):
    """Under `base_url` it serves `answer`; everywhere else, an article."""

    def __init__(self, answer: ResponseBody) -> None:
        super().__init__(("127.0.0.1", 0), _MockServerHandler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.base_url = f"{self.url}/provider"
        self.mode: Mode = "answer"
        self.requests: list[tuple[str, str, bytes]] = []  # method, path and body
        self.released = threading.Event()

    def __enter__(self) -> "MockServer":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.released.set()
        self.shutdown()
        self.server_close()

    def begin(self, mode: Mode) -> None:
        """Clear the request log, and release the requests that hang."""
        earlier, self.released = self.released, threading.Event()
        self.mode, self.requests = mode, []
        earlier.set()


class _MockServerHandler(BaseHTTPRequestHandler):
    server: MockServer

    def handle(self) -> None:
        with suppress(OSError):  # A cancelled worker hangs up.
            super().handle()

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/favicon.ico":  # Browsers fetch this unasked; do not count it.
            self.send_error(404)
            return
        mode, released = self.server.mode, self.server.released
        self.server.requests.append((self.command, self.path, body))
        if mode == "hang":
            released.wait()
        answer = self.server.answer if self.path.startswith("/provider") else ARTICLE
        status, (content, content_type) = (503, _OUTAGE) if mode == "fail" else (200, answer)
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET

    def log_message(self, *_: object) -> None:
        pass
