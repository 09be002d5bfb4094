"""Nothing outlives the kernel."""

from pathlib import Path

import psutil
import pytest

from tests.support.frugal import eventually, is_alive
from tests.support.raw_client import RawClient, tool_call
from tests.support.scripted import fault

ENDINGS = {
    "end of stdin": lambda process: process.stdin.close(),
    "SIGTERM": lambda process: process.terminate(),
    "SIGKILL": lambda process: process.kill(),
}


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
async def test_no_descendant_is_alive_three_seconds_after(providers, end):
    escaper = providers.add("escaper", fault("escape"))
    wedged = [providers.add(name, fault(name), timeout="60s") for name in ("freeze", "spin")]
    with RawClient(providers.config, 'supervision.heartbeat_timeout = "60s"') as client:
        client.ask(tool_call("search", query="q", provider="escaper"))
        client.send(tool_call("search", 2, query="q", provider="freeze"))
        client.send(tool_call("search", 3, query="q", provider="spin"))
        await eventually(lambda: all(provider.requests for provider in wedged))
        kernel = psutil.Process(client.process.pid)

        def frozen():
            return [p for p in kernel.children(recursive=True) if p.status() == "stopped"]

        await eventually(lambda: len(frozen()) == 2)
        family = kernel.children(recursive=True)
        end(client.process)
        await eventually(lambda: not any(map(is_alive, family)), timeout=3)
        client.process.wait(10)
    assert not Path(escaper.requests[0]["env"]["TMPDIR"]).exists()


async def test_a_crashed_workers_orphans_die_with_it(providers):
    provider = providers.add("parent", fault("escape"), fault("crash"))
    with RawClient(providers.config) as client:
        client.ask(tool_call("search", query="q"))
        reaper = psutil.Process(provider.requests[0]["pid"]).parent()
        family = reaper.children(recursive=True)
        assert len(family) == 2
        client.ask(tool_call("search", query="q"))
        assert not any(map(is_alive, family))


async def test_a_worker_goes_when_its_reaper_is_killed(providers):
    provider = providers.add("free", fault("freeze"), timeout="3s")
    with RawClient(providers.config) as client:
        client.send(tool_call("search", query="q"))
        await eventually(lambda: provider.requests)
        worker = psutil.Process(provider.requests[0]["pid"])
        worker.parent().kill()
        await eventually(lambda: not is_alive(worker))
