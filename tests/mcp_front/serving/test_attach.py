import asyncio
import json
import subprocess
from contextlib import AsyncExitStack

import pytest

from tests.mcp_front.serving.kit import searching, worker_when
from tests.support.frugal import FRUGAL_KERNEL, environment, eventually
from tests.support.held import Held
from tests.support.http_kernel import http_kernel
from tests.support.raw_client import encode, tool_call

SEARCH = {"name": "frugal__search", "arguments": {"query": "tides"}}


async def attach_and_search():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    attach = await asyncio.create_subprocess_exec(
        FRUGAL_KERNEL, "--attach", env=environment(), **pipes
    )
    attach.stdin.write(encode(tool_call("search", query="tides")) + b"\n")
    return attach


async def test_windows_of_both_eras_share_one_cache_and_one_worker(serper):
    config = searching(serper) | {"cache": {"enabled": True}}
    async with http_kernel(config, env=serper.env) as kernel, AsyncExitStack() as stack:
        modes = ["auto", "legacy"] * 5
        windows = [await stack.enter_async_context(kernel.attached(mode=mode)) for mode in modes]
        results = [await window.call_tool(**SEARCH) for window in windows]
        status = await kernel.control("status")
    assert [bool(r.structured_content.get("cached")) for r in results] == [False] + [True] * 9
    assert (serper.requests, status["attached"], len(status["workers"][0]["pids"])) == (1, 10, 1)


async def test_each_window_has_its_own_loop_guard(serper):
    async with (
        http_kernel(searching(serper), {"routing": {"loop_limit": 1}}, env=serper.env) as kernel,
        kernel.attached() as first,
        kernel.attached() as second,
    ):
        failed = [(await window.call_tool(**SEARCH)).is_error for window in (first, first, second)]
    assert failed == [False, True, False]


async def test_a_window_that_closes_cancels_its_call_and_exits_with_0(serper):
    async with http_kernel(searching(serper), env=serper.env) as kernel:
        held, attach = Held(serper), await attach_and_search()
        await held.arrived()
        attach.stdin.close()
        assert await attach.wait() == 0
        await worker_when(kernel, "serper", lambda worker: not worker["calls_in_flight"])
        assert (await kernel.control("status"))["attached"] == 0


@pytest.mark.parametrize("how", ["kill", "terminate"])
async def test_when_the_kernel_goes_attach_says_so_and_replays_nothing(serper, how):
    async with http_kernel(searching(serper), env=serper.env) as kernel:
        held, attach = Held(serper), await attach_and_search()
        await held.arrived()
        getattr(kernel.process, how)()
        await eventually(lambda: kernel.process.poll() or "stopping" in kernel.log)
        held.release()
        reply = json.loads(await attach.stdout.readline())
        await kernel.exit_code()
        attach.stdin.close()
        assert (await attach.wait(), await attach.stdout.read()) == (0, b"")
    if how == "kill":
        assert "was not sent again" in reply["error"]["message"]
    else:
        assert not reply["result"]["isError"]
    assert serper.requests == 1
