"""What a site reader is given: the caller's URL, guarded requests, and the parser processes."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, urljoin, urlsplit

import httpx

from protocol.errors import Failure, declined
from protocol.params import ExtractParams
from protocol.results import Page
from protocol.url_policy import DomainPolicy, parse_url
from workers.adapter.dates import seconds_until, wait_of
from workers.net.body import Screen
from workers.net.client import fetch
from workers.net.redirects import follow
from workers.net.sign_in import unless_sign_in
from workers.parsers import ParserPool
from workers.site_readers.document import Document, HtmlDocument
from workers.site_readers.pacing import HostPacer

_DEFAULT_COOLDOWN_S = 60.0


class FinalFailure(Failure):
    """The site's own word on the page, which the ordinary fetch could only repeat."""


@dataclass
class Visit:
    """One read of one URL. Any other Failure that a reader raises leads to the ordinary fetch."""

    params: ExtractParams
    policy: DomainPolicy
    client: httpx.AsyncClient
    parsers: ParserPool
    pacer: HostPacer
    addresses: Mapping[str, str]  # the base URL to use in place of a host
    screen: Screen  # stops the download of a file that cannot be read
    github_token: str | None = None

    @property
    def url(self) -> str:
        return self.params.url

    @property
    def host(self) -> str:
        return parse_url(self.url).host.removeprefix("www.")

    @property
    def path(self) -> str:
        """Still percent-encoded."""
        return urlsplit(self.url).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    async def get(
        self,
        url: str,
        *,
        gap_s: float = 0.1,
        headers: Mapping[str, str] | None = None,
        authorization: str | None = None,
        accept: tuple[int, ...] = (),
    ) -> httpx.Response:
        """GET `url`, at least `gap_s` after the last request to its host.

        Raises Failure unless the status is 200 or in `accept`. No redirect gets `authorization`.
        """
        target = self.policy.check_url(url)
        if wait_s := self.pacer.book(target.host, gap_s):
            await asyncio.sleep(wait_s)
            self.pacer.check(target.host)
        if base := self.addresses.get(target.host):
            url = base.rstrip("/") + urlsplit(url)._replace(scheme="", netloc="").geturl()
        response = await self._send(url, dict(headers or {}), authorization)
        response.extensions["asked"], status = url, response.status_code
        if (pause_s := _pause_of(response)) is not None:
            refusal = self.cool_down(target.host, pause_s)
            if status != 200:
                raise refusal
        if status != 200 and status not in accept:
            raise declined(f"{target.host} answered HTTP {status}")
        return response

    async def _send(
        self, url: str, headers: dict[str, str], authorization: str | None
    ) -> httpx.Response:
        if authorization:
            request = httpx.Request("GET", url, headers=headers | {"Authorization": authorization})
            response = await fetch(self.client, request, policy=self.policy, screen=self.screen)
            if not response.has_redirect_location:
                return response
            url = urljoin(url, response.headers["location"])
        return await follow(self.client, url, self.policy, headers, self.screen)

    def cool_down(self, host: str, seconds: float) -> Failure:
        """For a limit that is stated in a reply's body. Raise the result to fall back."""
        return self.pacer.cool_down(host, seconds)

    async def read_file(
        self, response: httpx.Response, *, content_type: str | None = None, url: str | None = None
    ) -> Page:
        """Read a reply as the ordinary fetch would: HTML, a PDF, Markdown, code or an image.

        `url` gives the file's name and the base of its links. It defaults to the reply's.
        """
        body, final = response.content, str(response.url)
        fragment = urlsplit(self.url).fragment  # It chooses the pages of a long PDF.
        reading = self.parsers.read_document(
            body,
            content_type or response.headers.get("content-type", ""),
            urljoin(url or final, f"#{fragment}") if fragment else url or final,
            self.params.formats,
            scope=self.params.scope,
        )
        return await unless_sign_in(reading, response.extensions["asked"], final, body)

    async def render(
        self, write: Callable[..., Document | HtmlDocument], *arguments: object
    ) -> Page:
        """Run `write(*arguments)` in a parser process. Give it the largest body first.

        `write` is a module's function. Its arguments go as msgpack, so lists arrive as tuples.
        """
        writer = f"{write.__module__}:{write.__name__}"
        return await self.parsers.read_site(writer, arguments, self.url, self.params.formats)


def _pause_of(response: httpx.Response) -> float | None:
    """How long the host wants no more requests. The last one of a quota says so too."""
    headers, status = response.headers, response.status_code
    if status in (403, 429, 503) and (wait_s := wait_of(headers.get("retry-after", ""))):
        return wait_s
    if headers.get("x-ratelimit-remaining") == "0":
        return seconds_until(headers.get("x-ratelimit-reset", "")) or _DEFAULT_COOLDOWN_S
    return _DEFAULT_COOLDOWN_S if status == 429 else None
