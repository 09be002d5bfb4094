"""One loopback server that plays a small web site, a SearXNG instance and Serper."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn

ARTICLE = """<!doctype html>
<title>Reading a tide table</title>
<nav><a href="/">Home</a> <a href="/shop">Shop</a> <a href="/login">Sign in</a></nav>
<article>
<h1>Reading a tide table</h1>
<p>High water comes about 50 minutes later each day, as the moon moves on.</p>
<table>
<tr><th>Day</th><th>High water</th><th>Height</th></tr>
<tr><td>Monday</td><td>06:12</td><td>4.8 m</td></tr>
<tr><td>Tuesday</td><td>07:01</td><td>4.6 m</td></tr>
</table>
<p>Heights are above chart datum: add them to the depth on your chart.</p>
</article>
<footer><a href="/terms">Terms</a> <a href="/newsletter">Newsletter</a></footer>
"""
APP = """<!doctype html>
<title>Harbour gauge</title>
<div id="root"></div>
<script>
const height = (4.8 - 1.6).toFixed(1);
root.innerHTML = `<h1>Harbour gauge</h1><p>The water stands at ${height} m and is rising.</p>`;
</script>
"""
NOTICE = "<!doctype html><title>Notice</title><p>The north slipway is closed until Friday.</p>"
PAGES = {"/tides": ARTICLE, "/notice": NOTICE, "/gauge": APP}


class MockServer(ThreadingMixIn, HTTPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _DemoHandler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.searxng_is_down = False
        self.requests: Counter[str] = Counter()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would also ask DNS for our name.

    def handle_error(self, request: object, client_address: object) -> None:
        """Stay silent: the demo kills a worker, which drops its connection."""

    def url(self, path: str) -> str:
        return f"http://{self.address}{path}"

    def answer(self, path: str) -> tuple[int, str, str]:
        self.requests[path] += 1
        title, url = "Reading a tide table", self.url("/tides")
        if path == "/searxng/search" and self.searxng_is_down:
            return 503, "text/plain", "Service Unavailable"
        if path == "/searxng/search":
            return 200, "application/json", json.dumps({"results": [{"title": title, "url": url}]})
        if path == "/serper/search":
            return 200, "application/json", json.dumps({"organic": [{"title": title, "link": url}]})
        return (200, "text/html", PAGES[path]) if path in PAGES else (404, "text/plain", "")


class _DemoHandler(BaseHTTPRequestHandler):
    server: MockServer

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content_type, text = self.server.answer(self.path.partition("?")[0])
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve_mocks() -> Iterator[MockServer]:
    with MockServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
