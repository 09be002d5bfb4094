"""`frugal__extract`: read what a URL holds."""

from kernel import Call
from kernel.config import Config
from mcp_front.addresses import as_url
from mcp_front.arguments import Argument, Arguments
from mcp_front.shaping.excerpts import TEXT_FORMATS
from mcp_front.tools.base import ROUTING_ARGUMENTS, Choice, Tool
from mcp_front.tools.page import PAGE_ARGUMENTS, URL, read_page, worker_formats
from protocol.params import ExtractParams


def _choose(_config: Config, arguments: Arguments) -> Choice:
    formats = worker_formats(arguments.get("formats", ["markdown"]))
    url, scope = as_url(arguments["url"]), arguments.get("scope", "main")
    return Choice(Call(ExtractParams(url, formats, scope=scope)))


TOOL = Tool(
    "extract",
    "Read a URL (web page, PDF, text, JSON) and return its main content.",
    {
        "url": URL,
        "formats": Argument(
            "array", "Default markdown.", choices=(*TEXT_FORMATS, "links", "outline")
        ),
        **PAGE_ARGUMENTS,
        **ROUTING_ARGUMENTS,
    },
    _choose,
    read_page,
    is_idempotent=True,
)
