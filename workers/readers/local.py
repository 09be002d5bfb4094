"""What the `readability` worker does with a request: fetch the page, and have it parsed."""

import gc
from functools import partial

import httpx

from protocol.errors import Cause, Failure
from protocol.messages import Request
from protocol.params import ExtractParams
from protocol.results import Page
from workers.adapter.dates import wait_of
from workers.net.body import partial_content_warnings
from workers.net.client import USER_AGENT, open_client
from workers.net.redirects import follow
from workers.net.sign_in import unless_sign_in
from workers.page.media import Resource, screen_download
from workers.parsers import ParserPool
from workers.runtime import load_settings, serve
from workers.site_readers.reading import SiteReaders

_WANT_HTML = {
    "User-Agent": f"Mozilla/5.0 (compatible; {USER_AGENT})",
    "Accept": "text/html, application/xhtml+xml;q=0.9, */*;q=0.8",
}
_WANT_MARKDOWN = _WANT_HTML | {"Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}


async def extract(
    client: httpx.AsyncClient, parsers: ParserPool, sites: SiteReaders, request: Request
) -> Page:
    return await sites.read(request, partial(_fetch, client, parsers, request))


async def _fetch(client: httpx.AsyncClient, parsers: ParserPool, request: Request) -> Page:
    params = request.params
    assert isinstance(params, ExtractParams)
    get = partial(follow, client, params.url, request.policy, screen=_refuse_other_types)
    # A site's own Markdown holds only the main content.
    wants_html = "html" in params.formats or params.scope == "page"
    response = await get(_WANT_HTML if wants_html else _WANT_MARKDOWN)
    if not wants_html and _lacks_only_markdown(response):
        response = await get(_WANT_HTML)
    body, headers, url = response.content, response.headers, str(response.url)
    status, content_type = response.status_code, headers.get("content-type", "")
    reading = parsers.read_document(
        body, content_type, url, params.formats, status=status, scope=params.scope
    )
    try:
        page = await unless_sign_in(reading, params.url, url, body)
    except Failure as failure:
        failure.retry_after_s = wait_of(headers.get("retry-after", ""))
        raise
    page.warnings += partial_content_warnings(status, headers.get("content-range"))
    return page


def _refuse_other_types(response: httpx.Response, start: bytes, passed_limit: int | None) -> None:
    """Spares the download of a video or an archive."""
    if response.is_success:
        content_type = response.headers.get("content-type", "")
        screen_download(Resource(start, content_type, str(response.url)), passed_limit)


def _lacks_only_markdown(response: httpx.Response) -> bool:
    """Some sites look for a Markdown twin of the page, and answer with an error if it has none."""
    varies = response.headers.get_list("vary", split_commas=True)
    negotiated = "accept" in map(str.lower, varies)
    return response.status_code == 406 or (response.status_code == 404 and negotiated)


async def serve_pages(parsers: ParserPool) -> None:
    async with open_client() as client:
        gc.freeze()  # As `run` did for what was imported before it.
        sites = SiteReaders(client, parsers, load_settings(), _refuse_other_types)
        await serve(partial(extract, client, parsers, sites), slow=Cause.TARGET)
