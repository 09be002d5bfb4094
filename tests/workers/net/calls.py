import asyncio

import httpx
import pytest

from protocol.errors import Failure
from protocol.url_policy import DomainPolicy
from workers.net.client import fetch, open_client

LOOPBACK = DomainPolicy(allow_private=("127.0.0.1",))


async def get(url, client=None, headers=None, **options):
    if client:
        return await fetch(client, httpx.Request("GET", url, headers=headers), **options)
    async with open_client() as client:
        return await get(url, client, headers, **options)


async def failure_of(call):
    with pytest.raises(Failure) as caught:
        await call
    return caught.value


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)
