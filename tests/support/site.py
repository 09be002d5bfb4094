"""A scripted web site on loopback.

with Site({"/": article("Tides"), "/old": redirect("/")}) as site:
    read(site.url("/old"))
    assert site.paths == ["/old", "/"]

A route is a `Response`, or a function of the `Visit` that returns one. Other paths are 404.
"""

import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PARAGRAPH = (
    "The harbour office records the height of the water every ten minutes, and has done so for "
    "more than a century. Pilots, fishing crews and builders all plan their days by its tables."
)


@dataclass
class Response:
    body: str | bytes | Iterable[bytes] = b""  # an iterable is sent in chunks, with no length
    content_type: str | None = "text/html; charset=utf-8"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Raw:
    """Bytes sent in place of a response, after which the connection is closed."""

    data: bytes = b""


@dataclass
class Visit:
    method: str
    path: str  # with its query; a whole URL when the site is used as a proxy
    headers: Message
    body: bytes
    client_port: int  # equal for visits that shared a connection


def article_html(title="Tide tables", extra=""):
    paragraphs = "".join(f"<p>Part {n}. {PARAGRAPH}</p>" for n in range(1, 5))
    return (
        f"<!doctype html><html><head><title>{title}</title></head><body>"
        f"<article><h1>{title}</h1>{paragraphs}{extra}</article></body></html>"
    )


def article(title="Tide tables", extra=""):
    return Response(article_html(title, extra))


def redirect(location, status=302, headers=None):
    return Response(status=status, headers={"Location": location, **(headers or {})})


class Site:
    def __init__(self, routes=None, *, host="127.0.0.1", tls=None):
        self.routes = dict(routes or {})
        self.visits = []
        self.connections = []
        self.closing = threading.Event()  # A route that must hang waits for this.
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        self._scheme = "https" if tls else "http"
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.host, self.port = self._server.server_address

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self.hang_up()

    def url(self, path="/", host=None):
        return f"{self._scheme}://{host or self.host}:{self.port}{path}"

    @property
    def paths(self):
        return [visit.path for visit in self.visits]

    def hang_up(self):
        """Close every connection, as a server does when its keep-alive time runs out."""
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # Clients hang up on purpose.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.site.connections.append(self.connection)

    def do_GET(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        visit = Visit(self.command, self.path, self.headers, body, self.client_address[1])
        site.visits.append(visit)
        route = site.routes.get(self.path) or site.routes.get(self.path.partition("?")[0])
        answer = route(visit) if callable(route) else route
        if isinstance(answer, Raw):
            self.wfile.write(answer.data)
            self.close_connection = True
        else:
            self._send(answer or Response("<h1>Not found</h1>", status=404))

    do_POST = do_GET

    def _send(self, response):
        body = response.body.encode() if isinstance(response.body, str) else response.body
        whole = isinstance(body, bytes)
        length = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        self.send_response(response.status)
        for name, value in (
            {"Content-Type": response.content_type} | length | response.headers
        ).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if whole:
            self.wfile.write(body)
            return
        for chunk in body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
