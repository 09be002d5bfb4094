"""What the browser's tests share."""

import itertools
import time
from contextlib import aclosing, asynccontextmanager

from protocol.messages import Request
from protocol.params import BrowseParams
from tests.support.frugal import is_alive
from tests.support.needs import require
from tests.support.site import Response
from workers.browser.find import find_browser, install_command
from workers.browser.renderer import Renderer
from workers.parsers import ParserPool

SHELL = "<p>The harbour office.</p>"
ARRIVED = "High water is at noon."
ARRIVE = f"document.body.innerHTML = '<p>{ARRIVED}</p>'"
# With `allow`, not even a faulty test can reach anything else.
LOOPBACK_ONLY = {"routing": {"domains": {"allow": ["127.0.0.1"], "allow_private": ["127.0.0.1"]}}}


def chromium():
    return require(find_browser(), install_command())


def page(script="", body=SHELL, **options):
    script = script and f"<script>{script}</script>"
    return Response(f"<!doctype html><title>Harbour</title><body>{body}{script}", **options)


def after(seconds, response):
    def route(_):
        time.sleep(seconds)
        return response

    return route


def endless(site, start, content_type="text/html"):
    def chunks():
        yield start.encode()
        site.closing.wait()

    return lambda _: Response(chunks(), content_type)


async def browse(client, url, **arguments):
    """The result's fields, with the error's text under `error` if it failed."""
    result = await client.call_tool("frugal__browse", {"url": url, **arguments})
    fields = {"warnings": [], **result.structured_content}
    assert result.is_error == ("error" in fields)
    return fields


class Visitor:
    """Puts pages on a site and browses them."""

    def __init__(self, client, site):
        self.client, self.site = client, site
        self._numbers = itertools.count()

    def serve(self, route, host=None):
        path = f"/{next(self._numbers)}"
        self.site.routes[path] = route
        return self.site.url(path, host)

    async def browse(self, route, **arguments):
        return await browse(self.client, self.serve(route), **arguments)

    async def read(self, route, **arguments):
        fields = await self.browse(route, **arguments)
        assert "error" not in fields, fields["error"]
        return fields["markdown"]


@asynccontextmanager
async def own_renderer(executable=""):
    """The worker's renderer in this process, for tests that replace DNS or the user's id."""
    async with ParserPool() as parsers, aclosing(Renderer(parsers, executable)) as renderer:

        async def render(url, policy, **params):
            request = Request("1", BrowseParams(url, **params), 60_000, policy=policy)
            return await renderer.browse(request)

        yield render


def descendants(process, word=""):
    """The living descendants that have `word` in their command line."""
    return [child for child in process.children(recursive=True) if word in _command_line(child)]


def _command_line(process):
    try:
        return " ".join(process.cmdline())
    except Exception:
        assert not is_alive(process)
        return ""
