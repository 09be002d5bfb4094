"""Background tasks are watched, and survive a bad tick."""

import asyncio
import sys
from pathlib import Path

import psutil
import pytest

import kernel
from kernel import repeat, watched
from tests.support.clock import run_watchdog
from tests.support.frugal import eventually, in_process, is_alive, kernels, mcp_client
from tests.support.scripted import outcomes

QUICK_HEARTBEAT = 'supervision.heartbeat_timeout = "2s"'


async def test_a_bad_tick_is_logged_once_and_the_next_one_runs(caplog):
    ticks = []

    def tick():
        ticks.append(None)
        raise OSError("no descriptors")

    task = repeat("the bad ticker", 0, tick)
    await eventually(lambda: len(ticks) > 3)
    task.cancel()
    assert caplog.messages == ["the bad ticker failed: no descriptors"]


async def test_a_task_that_dies_is_logged(caplog):
    async def work():
        raise ValueError("broken")

    await asyncio.wait([watched("the one-off", work())])
    assert caplog.messages == ["the one-off failed: broken"]


def test_only_tasks_that_a_call_awaits_are_unwatched():
    files = Path(kernel.__file__).parent.rglob("*.py")
    makers = {file.name for file in files if "create_task(" in file.read_text(encoding="utf-8")}
    assert makers == {"tasks.py", "attempt.py", "single_flight.py"}


async def test_a_fault_in_one_pool_does_not_stop_the_watch_on_another(providers, monkeypatch):
    providers.add("first")
    second = providers.add("second")
    async with in_process(providers.config, QUICK_HEARTBEAT) as frugal:
        monkeypatch.setattr(frugal.kernel._services.supervisor.pool("first"), "tick", None)
        await frugal.call("search", query="q", provider="second")
        (worker := psutil.Process(second.requests[0]["pid"])).suspend()
        run_watchdog(frugal.kernel, seconds=2)
        await eventually(lambda: not is_alive(worker))


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's limits")
async def test_a_frozen_worker_is_killed_after_descriptors_ran_out_in_a_restart(providers):
    restarted, frozen = providers.add("restarted"), providers.add("frozen")
    short_wait = 'limits.call_timeout = "6s"'  # A starved call waits until its deadline.
    async with mcp_client(providers.config, QUICK_HEARTBEAT, short_wait) as client:

        def search(provider):
            return client.call_tool("frugal__search", {"query": "q", "provider": provider})

        await search("restarted")
        await search("frozen")
        (server,) = kernels()
        limits = server.rlimit(psutil.RLIMIT_NOFILE)
        server.rlimit(psutil.RLIMIT_NOFILE, (3, limits[1]))
        reaper = psutil.Process(restarted.requests[0]["pid"]).parent()
        reaper.terminate()
        await eventually(lambda: not reaper.is_running())
        starved = await search("restarted")
        await asyncio.sleep(1.5)  # Both watchdogs tick without descriptors.
        server.rlimit(psutil.RLIMIT_NOFILE, limits)

        (worker := psutil.Process(frozen.requests[0]["pid"])).suspend()
        await eventually(lambda: not is_alive(worker))
        assert "Too many open files" in starved.content[0].text
        assert outcomes(await search("restarted")) == [("restarted", "won")]
