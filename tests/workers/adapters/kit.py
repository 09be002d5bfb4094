"""Runs an adapter in this process, where a failure's cause and wait can be seen."""

import asyncio
from importlib import import_module

import pytest

from protocol.errors import Failure
from protocol.launch import Settings
from protocol.params import BrowseParams, ExtractParams, SearchParams
from tests.support.providers import KEY, READERS, SEARCH
from workers.adapter.call import AdapterCall
from workers.net.client import open_client

SEARCH_NAMES = [kind.name for kind in SEARCH]
READER_NAMES = [kind.name for kind in READERS]
PAGE_URL = "https://example.org/tides"


def adapter_of(name):
    package = "search" if name in SEARCH_NAMES else "readers"
    return import_module(f"workers.{package}.{name.replace('-', '_')}").ADAPTER


def call_to(name, base_url="http://127.0.0.1:1", *, key="", options=None, usd=0.001, **params):
    timeout_ms = params.pop("timeout_ms", 30_000)
    if name in SEARCH_NAMES:
        params = SearchParams(**{"query": "tides"} | params)
    else:
        kind = BrowseParams if name == "browserless" else ExtractParams
        params = kind(**{"url": PAGE_URL} | params)
    settings = Settings(provider=name, base_url=base_url, api_key=key, options=options or {})
    return AdapterCall(params, settings, usd, timeout_ms)


def ask(mock, **given):
    """The adapter's answer and its warnings."""
    given.setdefault("key", KEY if mock.key_env else "")
    given.setdefault("options", mock.table.get("options"))
    call = call_to(mock.name, mock.table["base_url"], **given)

    async def run():
        async with open_client() as client:
            return await adapter_of(mock.name).ask(client, call)

    return asyncio.run(run()), call.warnings


def failure_of(mock, **given):
    with pytest.raises(Failure) as raised:
        ask(mock, **given)
    return raised.value
