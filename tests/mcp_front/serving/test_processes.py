import asyncio

from tests.mcp_front.serving.kit import worker_when
from tests.support.frugal import ALLOW_LOOPBACK, eventually
from tests.support.http_kernel import NO_READERS, http_kernel
from tests.support.site import Site, article

# Holds its whole process, as a CPU-heavy provider does, for as long as the query names a file.
BLOCKING_WORKER = """
import os, time
from protocol.results import Hit, Hits
from workers.runtime import run, serve

async def search(request):
    while os.path.exists(request.params.query):
        time.sleep(0.01)
    return Hits([Hit("https://example.org/", str(os.getpid()))])

run(serve(search))
"""


async def test_a_busy_process_does_not_hold_up_the_next_call(tmp_path):
    command = ["{python}", "-c", BLOCKING_WORKER]
    heavy = {"capability": "search", "command": command, "processes": 2, "timeout": "50s"}
    config = {"workers": {"heavy": heavy}, "supervision": {"heartbeat_timeout": "50s"}}
    (busy := tmp_path / "busy").touch()
    async with http_kernel(NO_READERS, config) as kernel:
        pids = (await kernel.worker("heavy"))["pids"]
        slow = asyncio.create_task(kernel.call("search", query=str(busy)))
        await worker_when(kernel, "heavy", lambda worker: worker["calls_in_flight"])
        quick = [await kernel.call("search", query="quick") for _ in range(3)]
        assert not slow.done()
        busy.unlink()
        results = [await slow, *quick]
    first, *others = (int(each["structuredContent"]["results"][0]["title"]) for each in results)
    assert sorted([first, *set(others)]) == sorted(pids)


async def test_a_slow_page_does_not_hold_up_a_quick_one():
    with Site({"/quick": article()}) as site:
        site.routes["/slow"] = lambda _: site.closing.wait() and article()
        async with http_kernel(ALLOW_LOOPBACK) as kernel:
            slow = asyncio.create_task(kernel.call("extract", url=site.url("/slow")))
            await eventually(lambda: site.visits)
            assert not (await kernel.call("extract", url=site.url("/quick")))["isError"]
            assert not slow.done()
            site.closing.set()
            assert not (await slow)["isError"]
