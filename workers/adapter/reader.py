"""What hosted readers share. Their pages pass the same checks as those that we fetch ourselves."""

from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from protocol.errors import Failure
from protocol.messages import Request
from protocol.params import BrowseParams, ExtractParams
from protocol.results import Page
from protocol.url_policy import parse_url
from workers.adapter.call import Adapter, AdapterCall
from workers.net.client import open_client
from workers.net.sign_in import unless_sign_in
from workers.parsers import ParserPool
from workers.runtime import load_settings, run, serve

P = TypeVar("P", ExtractParams, BrowseParams)


@dataclass(frozen=True)
class Capture:
    """What a provider got from the target, which may be an error page or a bot check."""

    content: str | bytes  # Markdown as text, rendered HTML as UTF-8, or a PDF
    url: str  # the final one
    status: int  # the target's
    cost_usd: float
    title: str = ""
    is_pdf: bool = False


def final_url(reported: object, asked: str) -> str:
    if not isinstance(reported, str):
        return asked
    try:
        parse_url(reported)
    except Failure:
        return asked
    return reported


def http_status(reported: object) -> int:
    text = str(reported)
    return int(text) if len(text) == 3 and text.isdecimal() else 200


def provider_timeout_ms(call: AdapterCall[P]) -> int:
    """Shorter than ours, so that a slow target is reported as that and not as a dead provider."""
    return call.timeout_ms - min(2_500, call.timeout_ms // 4)


async def read_capture(capture: Capture, call: AdapterCall[P], parsers: ParserPool) -> Page:
    content, url, formats = capture.content, capture.url, call.params.formats
    status, scope = capture.status, call.params.scope
    if isinstance(content, bytes):
        html = b"" if capture.is_pdf else content
        content_type = "application/pdf" if capture.is_pdf else "text/html; charset=utf-8"
        reading = parsers.read_document(
            content,
            content_type,
            url,
            formats,
            status=status,
            rendered=not capture.is_pdf,
            scope=scope,
        )
    else:
        html = b""
        reading = parsers.read_markdown(content, url, formats, title=capture.title, status=status)
    try:
        page = await unless_sign_in(reading, call.params.url, url, html)
    except Failure as failure:
        failure.cost_usd = capture.cost_usd  # A page that is gone or walled is billed all the same.
        raise
    return replace(page, cost_usd=capture.cost_usd, warnings=call.warnings + page.warnings)


def serve_pages(adapter: Adapter[P, Capture], params_type: type[P]) -> None:
    settings = load_settings()

    async def main() -> None:
        async with open_client() as client, ParserPool() as parsers:

            async def read(request: Request) -> Page:
                assert isinstance(request.params, params_type)
                call = AdapterCall.of(request, request.params, settings)
                return await read_capture(await adapter.ask(client, call), call, parsers)

            await serve(read)

    run(main())
