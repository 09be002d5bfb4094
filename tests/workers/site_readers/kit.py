"""A real kernel in which no name resolves, and every site is one loopback server.

    with Site({"/api.example.com/items/1": as_json({...})}) as web:
        async with frugal(web, "api.example.com") as reader:
            page = await reader.read("http://example.com/item/1")

An API host's routes start with `/HOST`. The ordinary fetch of an `http://` URL reaches the same
server as its proxy, so its route is the whole URL.
"""

import json
from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.frugal import ALLOW_LOOPBACK, mcp_client
from tests.support.site import Response
from tests.workers.readers.test_readability import NO_RETRIES, Reader

WITHOUT_DNS = {"PYTHONPATH": str(Path(__file__).with_name("without_dns"))}


def as_json(value, status=200, headers=None):
    return Response(json.dumps(value), "application/json; charset=utf-8", status, headers or {})


def as_text(text, status=200):
    return Response(text, "text/plain; charset=utf-8", status)


@asynccontextmanager
async def frugal(web, *api_hosts, config=None, options=None, env=None):
    addresses = {host: web.url(f"/{host}") for host in api_hosts}
    proxy = {"HTTP_PROXY": web.url(), "HTTPS_PROXY": web.url(), "NO_PROXY": "127.0.0.1"}
    worker = {"options": {"site_addresses": addresses, **(options or {})}, "env": WITHOUT_DNS}
    layers = ALLOW_LOOPBACK, NO_RETRIES, {"workers": {"readability": worker}}, config or {}
    async with mcp_client(*layers, env=WITHOUT_DNS | proxy | (env or {})) as client:
        reader = Reader(client)
        reader.client = client
        yield reader
