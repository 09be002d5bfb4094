"""A window leaves a shared kernel that is suspended or stuck, but not one that is only slow."""

import asyncio
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters

from frugal_cli.control import shared
from mcp_front.serving import sockets
from tests.support.frugal import environment, eventually, write_config
from tests.support.scripted import HANG, HITS
from tests.support.shared_kernel import shared_kernels

SEARCH = {"name": "frugal__search", "arguments": {"query": "tides"}}
_IMPATIENT_WINDOW = """
from frugal_cli.control import attach, relay, shared
shared._TIMEOUT_S, relay._PING_EVERY_S = 3, 0.05
attach.attach()
"""


@asynccontextmanager
async def impatient_window():
    arguments = ["-c", _IMPATIENT_WINDOW]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment())
    async with Client(server) as client:
        yield client


async def test_a_call_in_flight_fails_once_and_the_next_reaches_a_new_kernel(providers):
    paid = providers.add("paid", HITS | {"delay": 0.5}, HANG, HITS, cost_per_call=0.001)
    write_config(providers.config)
    async with impatient_window() as client:
        assert not (await client.call_tool(**SEARCH)).is_error  # Pings were answered meanwhile.
        (frozen,) = shared_kernels()
        calling = asyncio.create_task(client.call_tool(**SEARCH))
        await eventually(lambda: len(paid.requests) == 2)
        frozen.suspend()
        with pytest.raises(MCPError, match="was not sent again"):
            await calling
        assert not (await client.call_tool(**SEARCH)).is_error
        assert len(shared_kernels()) == 2 and len(paid.requests) == 3


def test_a_new_window_waits_for_a_frozen_kernel_only_once(monkeypatch):
    connect, asked = sockets.connect, []
    monkeypatch.setattr(sockets, "connect", lambda e, _: asked.append(e) or connect(e, 0.01))
    frozen = sockets.Listener(sockets.SHARED)
    with frozen.socket:
        assert [shared.attach_to_any() for _ in range(3)] == [None] * 3
    assert asked == [frozen.path]
