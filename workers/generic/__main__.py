"""Serves search or extract from the API or MCP server that the worker's table describes."""

import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import TypeVar

import httpx
import msgspec
from msgspec.structs import replace

from protocol.errors import Cause, Failure
from protocol.generic import GenericProvider
from protocol.launch import Settings
from protocol.messages import Request
from protocol.params import ExtractParams, SearchParams
from protocol.results import Hits, Page
from workers.adapter.call import AdapterCall
from workers.adapter.errors import ErrorReply
from workers.adapter.reader import read_capture
from workers.adapter.search import given
from workers.generic.json_api import JsonApi
from workers.generic.mcp_http import HttpServer
from workers.generic.mcp_stdio import StdioServer
from workers.generic.results import Payload, Refused, explain, read_hits, read_page
from workers.generic.templates import Values, search_values
from workers.net.client import open_client
from workers.parsers import ParserPool
from workers.runtime import load_settings, run, serve

Answer = TypeVar("Answer")
Upstream = JsonApi | HttpServer | StdioServer


class GenericWorker:
    def __init__(self, provider: GenericProvider, settings: Settings, upstream: Upstream) -> None:
        self._provider, self._settings, self._upstream = provider, settings, upstream

    async def search(self, request: Request) -> Hits:
        source, result = self._provider.api or self._provider.mcp, self._provider.result
        assert source and isinstance(request.params, SearchParams)
        call = AdapterCall.of(request, request.params, self._settings)
        values = search_values(call, source.max_results)
        try:
            found = await self._ask(request, values, partial(read_hits, result=result))
        except Refused as refused:
            if not refused.error.says(*result.no_hits):
                raise explain(refused, result, has_target=False) from None
            found = Hits([])
        return replace(found, warnings=call.warnings)

    async def extract(self, parsers: ParserPool, request: Request) -> Page:
        assert isinstance(request.params, ExtractParams)
        url, result = request.params.url, self._provider.result
        read = partial(read_page, result=result, url=url, cost_usd=request.max_cost_usd)
        try:
            capture = await self._ask(request, {"url": url}, read)
        except Refused as refused:
            raise explain(refused, result, has_target=True) from None
        call = AdapterCall.of(request, request.params, self._settings)
        return await read_capture(capture, call, parsers)

    async def _ask(
        self, request: Request, values: Values, read: Callable[[Payload], Answer]
    ) -> Answer:
        key, result = self._settings.api_key, self._provider.result
        payload = await self._upstream.ask({**values, **given(key=key)}, request.timeout_ms / 1000)
        try:
            return read(payload)
        except Failure as failure:
            # What holds no answer may be a refusal that came as a success.
            error = ErrorReply(httpx.Response(200), key, payload.text)
            is_challenge = self._provider.api and error.is_web_page
            if is_challenge or error.says(*result.no_hits, *result.quota):
                raise Refused(error) from None
            quoted = error.failure(failure.kind, failure.cause, failure.message)
            if self._provider.capability == "search":  # A page's text is never logged.
                failure.message = quoted.message
            raise


async def main(settings: Settings) -> None:
    provider = msgspec.convert(settings.options, GenericProvider)
    is_search, slow = provider.capability == "search", Cause.PROVIDER
    upstream: Upstream
    async with AsyncExitStack() as stack:
        if provider.mcp and provider.mcp.command:
            slow = Cause.PROVIDER if is_search else Cause.TARGET
            upstream = StdioServer(provider.mcp, settings, provider.base_url_env, slow)
            await upstream.running_child()  # Before the hello, so that `frugal doctor` tries it.
        elif provider.mcp:
            upstream = HttpServer(
                provider.mcp, settings, await stack.enter_async_context(open_client())
            )
        else:
            assert provider.api
            upstream = JsonApi(
                provider.api, settings, await stack.enter_async_context(open_client())
            )
        worker = GenericWorker(provider, settings, upstream)
        if is_search:
            await serve(worker.search)
        else:
            parsers = await stack.enter_async_context(ParserPool())
            await serve(partial(worker.extract, parsers), slow=slow)


if __name__ == "__main__":
    try:
        run(main(load_settings()))
    except Failure as failure:
        sys.exit(failure.message)
