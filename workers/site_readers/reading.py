"""Chooses between a URL's site reader and the ordinary fetch. Each is the other's fallback."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module

import httpx
import msgspec

from protocol.errors import Failure, declined
from protocol.launch import Settings
from protocol.messages import Request
from protocol.params import ExtractParams
from protocol.results import Page
from workers.net.body import Screen
from workers.parsers import ParserPool
from workers.site_readers.pacing import HostPacer
from workers.site_readers.registry import ANY_HOST, SITES, Site, site_of
from workers.site_readers.visit import FinalFailure, Visit

Fetch = Callable[[], Awaitable[Page]]

_SHARE_OF_TIME = 0.6  # The rest is kept for the ordinary fetch.


class Options(msgspec.Struct):
    site_readers: bool | list[str] = True  # all, none, or the ones named
    site_addresses: dict[str, str] = {}


class SiteReaders:
    def __init__(
        self, client: httpx.AsyncClient, parsers: ParserPool, settings: Settings, screen: Screen
    ) -> None:
        try:
            options = msgspec.convert(settings.options, Options)
        except msgspec.ValidationError as error:
            raise SystemExit(f"its options table is invalid: {error}") from None
        chosen, names = options.site_readers, {site.name for site in SITES}
        self._enabled = set(chosen) if isinstance(chosen, list) else names if chosen else set()
        if unknown := self._enabled - names:
            raise SystemExit(
                f"options.site_readers: there is no {min(unknown)!r}; "
                f"choose from {', '.join(sorted(names))}"
            )
        self._client, self._parsers, self._screen = client, parsers, screen
        self._addresses, self._token = options.site_addresses, settings.api_key or None
        self._pacer = HostPacer()

    async def read(self, request: Request, ordinary: Fetch) -> Page:
        params = request.params
        assert isinstance(params, ExtractParams)
        site = site_of(params.url)
        if not site or site.name not in self._enabled:
            return await ordinary()
        request.policy.check_url(params.url)
        if params.scope == "page":  # Only the page itself has all of its visible text.
            try:
                return await ordinary()
            except Failure as failure:
                if isinstance(page := await self._try(site, request, params), Page):
                    page.warnings.append(f"this is the main content only: {failure.message}")
                    return page
                raise
        outcome = await self._try(site, request, params)
        if isinstance(outcome, Page):
            return outcome
        # On an unknown host, a failure most likely means that the path only looked familiar.
        if outcome is None or site.host == ANY_HOST:
            return await ordinary()
        note = f"the {site.name} site reader failed ({outcome.message})"
        try:
            page = await ordinary()
        except Failure as failure:
            failure.message = f"{failure.message}; {note}"
            raise
        page.warnings.append(f"{note}, so the web page was read instead")
        return page

    async def _try(
        self, site: Site, request: Request, params: ExtractParams
    ) -> Page | Failure | None:
        """None if the reader has no better way to this URL."""
        visit = Visit(
            params=params,
            policy=request.policy,
            client=self._client,
            parsers=self._parsers,
            pacer=self._pacer,
            addresses=self._addresses,
            screen=self._screen,
            github_token=self._token if site.name == "github" else None,
        )
        reader = import_module(f"{__package__}.{site.name}")
        try:
            async with asyncio.timeout(request.timeout_ms / 1000 * _SHARE_OF_TIME):
                page: Page | None = await reader.read(visit)
        except FinalFailure:
            raise
        except Failure as failure:
            return failure
        except TimeoutError:
            return declined("it timed out")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return declined("the reply was not understood")  # The error may quote the reply.
        if page:
            page.url, page.site_reader = params.url, site.name
        return page
