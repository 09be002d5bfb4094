import asyncio
import os
import re
import signal

import psutil

from tests.mcp_front.serving.kit import (
    frugal,
    is_replaced,
    running_kernels,
    searching,
    worker_when,
)
from tests.support.frugal import eventually, kernels
from tests.support.held import Held
from tests.support.http_kernel import http_kernel
from tests.support.raw_client import RawClient


async def test_with_no_kernel_each_command_says_so():
    for arguments in (["status"], ["reload"], ["restart", "serper"]):
        ended = await frugal(*arguments)
        assert ended.returncode == 1
        assert "No kernel is running" in ended.stderr


async def test_status_follows_a_worker_through_a_call_a_cooldown_and_a_crash(serper):
    async with http_kernel(searching(serper), env=serper.env) as kernel:
        (status,) = await running_kernels()
        (warm,) = status["workers"]
        assert (status["pid"], status["url"]) == (kernel.process.pid, kernel.url)
        assert (warm["state"], warm["restarts"]) == ("ready", 0)
        assert "workers.search.serper" in psutil.Process(*warm["pids"]).cmdline()
        assert warm["memory_bytes"] > 5e6

        held = Held(serper)
        call = asyncio.create_task(kernel.call("search", query="tides"))
        await held.arrived()
        table = (await frugal("status")).stdout
        assert re.search(rf"^serper +busy +{warm['pids'][0]} +\d+ MB +0 +1 +-", table, re.M)
        held.release()
        await call

        os.kill(warm["pids"][0], signal.SIGKILL)
        assert (await worker_when(kernel, "serper", is_replaced(warm)))["restarts"] == 1

        serper.fail("quota")
        await kernel.call("search", query="tides")
        table = (await frugal("status")).stdout
        assert re.search(r"^serper +resting .* \d+ min +cooling .* its quota", table, re.M)
        assert serper.env[serper.key_env] not in table


async def test_restart_replaces_a_worker_without_dropping_its_call_and_ends_its_cooldown(serper):
    async with http_kernel(searching(serper), env=serper.env) as kernel:
        before, held = await kernel.worker("serper"), Held(serper)
        call = asyncio.create_task(kernel.call("search", query="tides"))
        await held.arrived()
        serper.fail("quota", times=1)
        assert (await kernel.call("search", query="tides"))["isError"]

        assert "restarted serper" in (await frugal("restart", "Serper")).stdout
        held.release()

        assert not (await call)["isError"]
        assert (await worker_when(kernel, "serper", is_replaced(before)))["restarts"] == 1
        assert not (await kernel.call("search", query="tides"))["isError"]
        misspelt = await frugal("restart", "serpr")
        assert misspelt.returncode == 1 and "serper" in misspelt.stderr


async def test_a_worker_that_cannot_start_is_parked_and_the_kernel_is_ready(serper):
    broken = {"workers": {"broken": {"capability": "search", "command": ["no-such-program"]}}}
    async with http_kernel(searching(serper), broken, env=serper.env) as kernel:
        parked = await worker_when(kernel, "broken", lambda worker: worker["state"] == "parked")
        assert "no-such-program" in parked["note"] and parked["rest_remaining_s"] > 0
        assert parked["note"].startswith("paused because it keeps crashing")
        assert not (await kernel.call("search", query="tides"))["isError"]


async def test_asking_a_stdio_kernel_starts_no_worker(serper):
    with RawClient(searching(serper), env=serper.env):  # It sends no handshake.
        (status,) = await eventually(running_kernels)
        assert (await frugal("restart", "serper")).returncode == 0
        assert [worker["state"] for worker in status["workers"]] == ["stopped"]
        assert (status["pid"], kernels()[0].children()) == (kernels()[0].pid, [])
    assert await running_kernels() == []
