"""`frugal__extract`: read what a URL holds, or what several do."""

from msgspec.structs import replace

from kernel import Call
from kernel.config import Config
from mcp_front.addresses import as_url
from mcp_front.arguments import Argument, Arguments, BadArgument
from mcp_front.results import Content
from mcp_front.shaping.excerpts import TEXT_FORMATS
from mcp_front.shaping.lookup import QUESTION_CHARS
from mcp_front.tools.base import ROUTING_ARGUMENTS, Choice, Invocation, Tool
from mcp_front.tools.page import PAGE_ARGUMENTS, URL, read_page, worker_formats
from mcp_front.tools.pages import read_pages
from protocol.params import ExtractParams

_MAX_URLS = 10


def _choose(_config: Config, arguments: Arguments) -> Choice:
    formats = worker_formats(arguments.get("formats", ["markdown"]))
    urls, scope = _urls(arguments), arguments.get("scope", "main")
    call = Call(ExtractParams(urls[0], formats, scope=scope))
    return Choice(call, implied={"urls": urls} if "urls" in arguments else None)


def _urls(arguments: Arguments) -> tuple[str, ...]:
    """In the order given, without repeats."""
    if "urls" not in arguments:
        if "url" not in arguments:
            raise BadArgument("url", "is required")
        return (as_url(arguments["url"]),)
    if "url" in arguments:
        raise BadArgument("urls", "cannot be used together with url")
    urls = tuple(dict.fromkeys(map(as_url, arguments["urls"])))
    if len(urls) > _MAX_URLS:
        raise BadArgument("urls", f"must be at most {_MAX_URLS}, not {len(urls)}")
    if len(urls) > 1 and arguments.get("offset"):
        raise BadArgument("offset", "applies to one page, so give only one URL")
    if 0 < arguments.get("max_chars", 0) < len(urls):
        raise BadArgument("max_chars", f"is shared by {len(urls)} pages, and is too small")
    return urls


async def _run(invocation: Invocation) -> Content:
    arguments, call = invocation.request.arguments, invocation.request.call
    if "urls" not in arguments:
        return await read_page(invocation)
    calls = [
        replace(call, params=replace(call.params, url=url), loop_key=(call.loop_key, url))
        for url in arguments["urls"]
    ]
    default = invocation.config.limits.max_chars
    if "focus" in arguments:
        default = min(default, QUESTION_CHARS)
    max_chars = arguments.get("max_chars") or default
    content = await read_pages(invocation, calls, arguments, max_chars, is_shared=True)
    # The receipt names the first route's provider, and says "cached" only if every page was.
    routes = invocation.routes
    routes.sort(key=lambda route: (not route.answer, route.cache_age_s is not None))
    invocation.warnings += routes[0].budget_warnings
    return content


TOOL = Tool(
    "extract",
    "Read a URL (web page, PDF, Office file, feed, text, JSON) and return its main content.",
    {
        "url": replace(URL, required=False),
        "urls": Argument(
            "array",
            f"Instead of url: up to {_MAX_URLS} URLs, sharing max_chars.",
            separator=r",?\s+|,(?=https?://)",  # A URL may hold a comma.
        ),
        "formats": Argument(
            "array", "Default markdown.", choices=(*TEXT_FORMATS, "links", "outline")
        ),
        **PAGE_ARGUMENTS,
        **ROUTING_ARGUMENTS,
    },
    _choose,
    _run,
    is_idempotent=True,
)
