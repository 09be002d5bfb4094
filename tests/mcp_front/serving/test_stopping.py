import asyncio
import signal
from pathlib import Path

import psutil

from tests.mcp_front.serving.kit import searching
from tests.support.frugal import eventually, is_alive
from tests.support.held import Held
from tests.support.http_kernel import http_kernel
from tests.support.raw_client import HANDSHAKE

SEARCH = {"name": "frugal__search", "arguments": {"query": "tides"}}


async def test_sigterm_finishes_the_calls_in_flight_and_takes_no_more(serper):
    async with (
        http_kernel(searching(serper), env=serper.env) as kernel,
        kernel.attached() as editor,
    ):
        family = psutil.Process(kernel.process.pid).children(recursive=True)
        held = Held(serper, times=3)
        calls = asyncio.gather(
            kernel.call("search", query="new"),
            kernel.call("search", query="old", version=HANDSHAKE),
            editor.call_tool("frugal__search", {"query": "attached"}),
        )
        await held.arrived()

        kernel.process.terminate()
        await eventually(lambda: "stopping; calls in flight: 3" in kernel.log)
        assert (await kernel.get("/readyz")).status_code == 503
        assert (await kernel.get("/healthz")).status_code == 200
        assert (await kernel.post("tools/list")).status_code == 503
        assert await kernel.control("attach") == {"error": "it is stopping"}
        late = editor.call_tool("frugal__search", {"query": "late"})
        assert "stopping" in str(*await asyncio.gather(late, return_exceptions=True))
        held.release()

        new, old, attached = await calls
        assert not (new["isError"] or old["isError"] or attached.is_error)
        assert await kernel.exit_code() == 0
    assert serper.requests == 3
    await eventually(lambda: not any(map(is_alive, family)))
    assert not list(Path(kernel.home, "run").iterdir())


async def test_a_second_signal_ends_the_wait(serper):
    async with http_kernel(searching(serper), env=serper.env) as kernel:
        held = Held(serper)
        call = asyncio.create_task(kernel.post("tools/call", SEARCH))
        await held.arrived()
        kernel.process.send_signal(signal.SIGINT)
        await eventually(lambda: "stopping" in kernel.log)
        kernel.process.send_signal(signal.SIGINT)
        assert await kernel.exit_code() == 0
        assert "without finishing the calls in flight: 1" in kernel.log
        assert "Traceback" not in kernel.log
        assert "stopped during the call" in (await call).json()["error"]["message"]
