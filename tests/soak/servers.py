"""The providers and the site, on loopback. They log each request, and misbehave by the seed."""

import copy
import ctypes
import random
import socket
import struct
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from tests.soak import table_providers
from tests.soak.config import DEADLINE_S, SITE
from tests.soak.pages import PAGES
from tests.soak.records import Request
from tests.soak.workload import SLOWLY, TAG
from tests.support import providers
from tests.support.site import PARAGRAPH, Raw, Response, Site

FAULTS = ("hang", "trickle", "reset", "rate_limit", "rubbish", "outage", "empty")
REFUSALS = ("rate_limit", "outage")  # A provider bills every request but these.

_MOCKS = (
    providers.Searxng,
    providers.YoucomFree,
    providers.Serper,
    providers.Tavily,
    providers.Firecrawl,
    providers.Browserless,
    table_providers.ApiSearch,
    table_providers.ApiReader,
    table_providers.McpStdio,
    table_providers.McpHttp,
)
# The share of requests that go wrong by default. The last in each chain has none, so that most
# calls have a provider with no excuse. A rate limit outlasts its request, so only chaos sets one.
_USUAL_SHARE = {"searxng": 0.08, "youcom-free": 0.15, "serper": 0.1, SITE: 0.04}
_USUAL_SHARE |= {"mcp-stdio": 0.2, "api-search": 0.15, "mcp-http": 0.15, "api-reader": 0.3}
_USUAL_FAULTS = [fault for fault in FAULTS if fault != "rate_limit"]
_SLOW_S = 0.4
_SO_ATTACH_FILTER, _SO_DETACH_FILTER = 26, 27
_DROP_ALL = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))  # BPF's `return 0`


class FaultRate(NamedTuple):
    fault: str
    share: float


class MockServers(ExitStack):
    def __init__(self, run):
        super().__init__()
        self._run = run
        self._seen = Counter()
        self.fault_rates = {}  # by provider
        self.is_healthy = True
        self.site = self.enter_context(Site(dict.fromkeys([*PAGES, "/changing"], self._visit)))
        self.hung_site = self.enter_context(Site({"/article": self._hang}))
        self.mocks = {kind.name: self.enter_context(kind()) for kind in _MOCKS}
        for mock in self.mocks.values():
            mock.reply(partial(self._ask, mock))

    @property
    def keys(self):
        return {name: key for each in self.mocks.values() for name, key in each.env.items()}

    def _ask(self, mock, visit):
        if not TAG.search(_text_of(visit)):  # An MCP handshake.
            return mock.answer(mock.fields(visit), visit)
        tag, fault = self._log(mock.name, visit)
        if fault in mock.faults:
            return mock.faults[fault]
        own = copy.copy(mock)  # Requests are served at once, each with its own content.
        fields = own.fields(visit)
        own.results = [
            providers.Result(self.site.url(f"/article?{tag}{number}"), snippet=f"On {tag}.")
            for number in range(0 if fault == "empty" else 3)
        ]
        status = 404 if "/gone" in fields.get("url", "") else 200
        text = "" if fault == "empty" else f"On {tag}. {PARAGRAPH} {PARAGRAPH}"
        own.pages = {fields.get("url"): providers.TargetPage(text=text, status=status)}
        return _with_fault(own.answer(fields, visit), fault, mock, visit)

    def _visit(self, visit):
        tag, fault = self._log(SITE, visit)
        if fault == "rate_limit":
            return Response("Slow down", status=429, headers={"Retry-After": "1"})
        if fault == "empty":
            return Response("")
        if make_page := PAGES.get(visit.path.partition("?")[0]):
            page = make_page(tag)
        else:
            page = Response(f"On {tag}, edition {self._seen[SITE, tag]:04}.\n\n" * 30, "text/plain")
        return _with_fault(page, fault, self.site, visit)

    def _hang(self, visit):
        self._log(SITE, visit, "hang")
        held = sum(map(_is_open, list(self.hung_site.connections)))
        self._run.hung_site_peak = max(self._run.hung_site_peak, held)
        return _with_fault(None, "hang", self.hung_site, visit)

    def _log(self, name, visit, fault=None):
        """Returns the request's tag, and the fault to answer it with."""
        found = TAG.search(text := _text_of(visit))
        self._seen[name, found[0]] += 1
        rng = random.Random(f"{self._run.seed} {name} {found[0]} {self._seen[name, found[0]]}")
        fault = fault or self._choose_fault(name, rng)
        self._run.requests.append(Request(time.monotonic(), name, found[1], found[2], fault))
        if SLOWLY in text:
            time.sleep(_SLOW_S)
        return found[0], fault

    def _choose_fault(self, name, rng):
        if (rate := self.fault_rates.get(name)) and rng.random() < rate.share:
            return rate.fault
        if not self.is_healthy and rng.random() < _USUAL_SHARE.get(name, 0):
            return rng.choice(_USUAL_FAULTS)
        return None


@contextmanager
def dropping_packets(server):
    """Linux discards all that comes for this server, on new connections and open ones."""

    def set_on_all(option, value):
        for each in (server._server.socket, *server.connections):
            with suppress(OSError):  # Most have been closed.
                each.setsockopt(socket.SOL_SOCKET, option, value)

    set_on_all(_SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(_DROP_ALL)))
    yield
    set_on_all(_SO_DETACH_FILTER, 0)


def _text_of(visit):
    return unquote(visit.path) + visit.body.decode()


def _is_open(connection):
    try:
        return bool(connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
    except OSError as error:
        return isinstance(error, BlockingIOError)


def _with_fault(response, fault, server, visit):
    match fault:
        case "hang":
            server.closing.wait(DEADLINE_S + 5)
            return Raw()
        case "trickle":
            return Response(_drip(response.body, server), response.content_type)
        case "reset":
            _reset(server, visit.client_port)
            return Raw()
        case "rubbish":
            return _rubbish(response, random.Random(visit.path + visit.body.decode()))
        case "outage":
            return Response("<h1>Bad Gateway</h1>", status=502)
    return response


def _drip(body, server):
    body = body.encode() if isinstance(body, str) else body
    for index in range(len(body)):
        yield body[index : index + 1]
        if server.closing.wait(0.2):
            return


def _reset(server, client_port):
    for connection in reversed(server.connections):
        with suppress(OSError):  # Most have been closed.
            if connection.getpeername()[1] == client_port:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                connection.close()
                return


def _rubbish(response, rng):
    noise = b"\0" + rng.randbytes(300)
    kinds = [
        Raw(noise + b"\r\n\r\n"),
        Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n{"),
        Response(noise, "application/octet-stream"),
        Response(noise, response.content_type, headers={"Content-Encoding": "gzip"}),
    ]
    if "json" in response.content_type:
        kinds += [providers.as_json([7]), Response(response.body[:-9], response.content_type)]
    return rng.choice(kinds)
