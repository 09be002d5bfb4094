"""`frugal__browse`: render a page in a browser, then read it."""

from kernel import Call
from kernel.config import Config
from mcp_front.addresses import as_url
from mcp_front.arguments import Argument, Arguments
from mcp_front.shaping.excerpts import TEXT_FORMATS
from mcp_front.tools.base import ROUTING_ARGUMENTS, Choice, Tool
from mcp_front.tools.page import PAGE_ARGUMENTS, URL, read_page, worker_formats
from protocol.params import BrowseParams


def _choose(_config: Config, arguments: Arguments) -> Choice:
    params = BrowseParams(
        url=as_url(arguments["url"]),
        formats=worker_formats([arguments.get("format", "markdown")]),
        wait_ms=arguments.get("wait_ms", 0),
        wait_for=arguments.get("wait_for"),
        scope=arguments.get("scope", "main"),
        screenshot=arguments.get("screenshot", False),
    )
    return Choice(Call(params))


TOOL = Tool(
    "browse",
    "Render a page that needs JavaScript in a browser, and return its content.",
    {
        "url": URL,
        "format": Argument("string", "Default markdown.", choices=(*TEXT_FORMATS, "outline")),
        "wait_ms": Argument("integer", "Extra wait after loading, at most 20000.", limit=20_000),
        "wait_for": Argument("string", "A CSS selector to wait for.", limit=1000),
        "screenshot": Argument("boolean", "Also return an image of the viewport."),
        **PAGE_ARGUMENTS,
        **ROUTING_ARGUMENTS,
    },
    _choose,
    read_page,
)
