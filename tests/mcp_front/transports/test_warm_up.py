"""After the handshake, each chain's first worker is started, and nobody is called."""

import sys

import pytest

from tests.mcp_front.serving.kit import running_kernels
from tests.support.frugal import eventually, in_process, kernels, mcp_client, write_config
from tests.support.raw_client import MODERN_META, RawClient, request
from tests.support.scripted import error
from tests.support.shared_kernel import window


def started(kernel):
    return {each.name for each in kernel.status().workers if each.state in ("starting", "ready")}


async def running_workers():
    (status,) = await running_kernels()
    return {worker["name"]: worker["pids"] for worker in status["workers"] if worker["pids"]}


@pytest.mark.parametrize(("mode", "attach"), [("auto", False), ("legacy", False), ("auto", True)])
async def test_the_first_call_finds_its_worker_running(providers, mode, attach):
    first, second = providers.add("first"), providers.add("second")
    write_config(providers.config)
    async with window(mode=mode) if attach else mcp_client(providers.config, mode=mode) as client:
        before = await eventually(running_workers)
        assert list(before) == ["first"] and not first.requests
        assert not (await client.call_tool("frugal__search", {"query": "tides"})).is_error
        assert await running_workers() == before
    assert (len(first.requests), len(second.requests)) == (1, 0)


async def test_a_stateless_tool_list_warms_a_worker_that_stops_when_idle(providers):
    providers.add("first", idle_timeout="500ms")
    with RawClient(providers.config) as client:
        client.ask(request("tools/list", {"_meta": MODERN_META}))
        (kernel,) = kernels()
        await eventually(kernel.children)
        await eventually(lambda: not kernel.children())


async def test_the_reader_is_warmed_and_the_browser_is_not(providers):
    providers.add("browser", capability="browse")
    providers.add("reader", capability="extract")
    async with in_process(providers.config) as frugal:
        frugal.kernel.warm_up(0)
        assert await eventually(lambda: started(frugal.kernel)) == {"reader"}


async def test_another_mcp_server_is_not_started(providers):
    mcp = {"command": [sys.executable, "-c", ""], "tool": "search", "arguments": {"q": "{query}"}}
    providers.workers["other"] = {"capability": "search", "mcp": mcp}
    providers.add("reader", capability="extract")
    async with in_process(providers.config) as frugal:
        assert (await frugal.kernel.plan("search")).problem is None
        frugal.kernel.warm_up(0)
        assert await eventually(lambda: started(frugal.kernel)) == {"reader"}


async def test_a_provider_in_cooldown_does_not_lead_its_chain(providers):
    providers.add("first", error("transient", "rate_limit", retry_after_s=600))
    providers.add("second")
    async with in_process(providers.config) as earlier:
        await earlier.call("search", query="tides")
    async with in_process(providers.config) as frugal:
        frugal.kernel.warm_up(0)
        assert await eventually(lambda: started(frugal.kernel)) == {"second"}
