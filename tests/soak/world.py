"""The providers and the site, on loopback. They log each request, and misbehave by the seed."""

import copy
import random
import socket
import struct
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from tests.soak.evidence import Request
from tests.soak.terms import DEADLINE_S, SITE
from tests.soak.workload import TAG
from tests.support import providers
from tests.support.site import PARAGRAPH, Raw, Response, Site, article

FAULTS = ("hang", "trickle", "reset", "rate_limit", "rubbish", "outage", "empty")
REFUSALS = ("rate_limit", "outage")  # A provider bills every request but these.

_STAND_INS = (
    providers.Searxng,
    providers.YoucomFree,
    providers.Serper,
    providers.Tavily,
    providers.Firecrawl,
    providers.Browserless,
)
# The share of requests that go wrong outside a spell. The last in each chain has none, so that
# most calls have a provider with no excuse. A rate limit outlasts its request: it needs a spell.
_USUAL_SHARE = {"searxng": 0.08, "youcom-free": 0.15, "serper": 0.1, SITE: 0.04}
_USUAL_FAULTS = [fault for fault in FAULTS if fault != "rate_limit"]


class Spell(NamedTuple):
    fault: str
    share: float


class World(ExitStack):
    def __init__(self, seed, requests):
        super().__init__()
        self._seed, self._requests = seed, requests
        self._seen = Counter()
        self.spells = {}  # by provider
        self.is_calm = True
        pages = dict.fromkeys(("/article", "/shell", "/gone", "/archive", "/changing"), self._visit)
        self.site = self.enter_context(Site(pages))
        self.stand_ins = {kind.name: self.enter_context(kind()) for kind in _STAND_INS}
        for stand_in in self.stand_ins.values():
            stand_in.reply(partial(self._ask, stand_in))

    @property
    def keys(self):
        return {name: key for each in self.stand_ins.values() for name, key in each.env.items()}

    def _ask(self, stand_in, visit):
        tag, fault = self._log(stand_in.name, visit)
        if fault == "rate_limit":
            return stand_in.faults[fault]
        own = copy.copy(stand_in)  # Requests are served at once, each with its own content.
        fields = own.fields(visit)
        own.results = [
            providers.Result(self.site.url(f"/article?{tag}{number}"), snippet=f"On {tag}.")
            for number in range(0 if fault == "empty" else 3)
        ]
        status = 404 if "/gone" in fields.get("url", "") else 200
        text = "" if fault == "empty" else f"On {tag}. {PARAGRAPH} {PARAGRAPH}"
        own.pages = {fields.get("url"): providers.TargetPage(text=text, status=status)}
        return _spoil(own.answer(fields, visit), fault, stand_in, visit)

    def _visit(self, visit):
        tag, fault = self._log(SITE, visit)
        if fault == "rate_limit":
            return Response("Slow down", status=429, headers={"Retry-After": "1"})
        if fault == "empty":
            return Response("")
        if visit.path.startswith("/gone"):
            page = Response("<h1>Not found</h1>", status=404)
        elif visit.path.startswith("/archive"):
            page = Response("PK\3\4" + "\0" * 99, "application/zip")
        elif visit.path.startswith("/changing"):
            line = f"On {tag}, edition {self._seen[SITE, tag]:04}.\n\n"
            page = Response(line * 30, "text/plain")
        elif visit.path.startswith("/shell"):
            script = f"root.innerHTML = '<p>On {tag}. {PARAGRAPH * 3}</p>'"
            page = Response(f'<!doctype html><div id="root"></div><script>{script}</script>')
        else:
            page = article(f"On {tag}")
            page.body = page.body.replace("Part 1.", f"On {tag}.")
        return _spoil(page, fault, self.site, visit)

    def _log(self, name, visit):
        found = TAG.search(unquote(visit.path) + visit.body.decode())
        self._seen[name, found[0]] += 1
        dice = random.Random(f"{self._seed} {name} {found[0]} {self._seen[name, found[0]]}")
        spell, fault = self.spells.get(name), ""
        if spell and dice.random() < spell.share:
            fault = spell.fault
        elif not self.is_calm and dice.random() < _USUAL_SHARE.get(name, 0):
            fault = dice.choice(_USUAL_FAULTS)
        self._requests.append(Request(time.monotonic(), name, found[1], found[2], fault))
        return found[0], fault


def _spoil(response, fault, server, visit):
    match fault:
        case "hang":
            server.closing.wait(DEADLINE_S + 5)
            return Raw()
        case "trickle":
            return Response(_drip(response.body.encode(), server), response.content_type)
        case "reset":
            _reset(server, visit.client_port)
            return Raw()
        case "rubbish":
            return _rubbish(response, random.Random(visit.path + visit.body.decode()))
        case "outage":
            return Response("<h1>Bad Gateway</h1>", status=502)
    return response


def _drip(body, server):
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


def _rubbish(response, dice):
    noise = b"\0" + dice.randbytes(300)
    kinds = [
        Raw(noise + b"\r\n\r\n"),
        Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n{"),
        Response(noise, "application/octet-stream"),
        Response(noise, response.content_type, headers={"Content-Encoding": "gzip"}),
    ]
    if "json" in response.content_type:
        kinds += [providers.as_json([7]), Response(response.body[:-9], response.content_type)]
    return dice.choice(kinds)
