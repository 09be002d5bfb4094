import asyncio
import os
import signal
from pathlib import Path

from frugal_cli.control.client import reload_kernels
from tests.mcp_front.serving.kit import frugal, is_replaced, searching, worker_when
from tests.support.frugal import ALLOW_LOOPBACK, eventually, mcp_client, write_config
from tests.support.held import Held
from tests.support.http_kernel import NO_READERS, http_kernel
from tests.support.providers import Brave, Serper
from tests.support.site import Site, article


async def test_a_reload_drops_no_call_and_restarts_only_what_changed(serper):
    with Serper() as moved, Brave() as brave:
        async with http_kernel(searching(serper, brave), env=serper.env | brave.env) as kernel:
            changed, kept = await kernel.worker("serper"), await kernel.worker("brave")
            held = Held(serper)
            call = asyncio.create_task(kernel.call("search", query="before"))
            await held.arrived()

            write_config(searching(moved, brave))
            kernel.process.send_signal(signal.SIGHUP)
            await eventually(lambda: "reloaded" in kernel.log)
            await kernel.call("search", query="after")
            held.release()

            assert (await call)["structuredContent"]["provider_used"] == "serper"
            assert (serper.requests, moved.requests, brave.requests) == (1, 1, 0)
            await worker_when(kernel, "serper", is_replaced(changed))
            assert (await kernel.worker("brave"))["pids"] == kept["pids"]


async def test_steady_traffic_survives_reloads_and_restarts(serper):
    results, changing = [], True

    async def caller():
        while changing:
            results.append(await kernel.call("search", query="tides"))

    serper.delay_s = 0.05
    unlimited = {"http": {"rate_limit_rpm": 0}}
    async with http_kernel(searching(serper), unlimited, env=serper.env) as kernel:
        callers = asyncio.gather(*(caller() for _ in range(8)))
        for turn in range(4):
            enough = len(results) + 16
            changed = {"workers": {"serper": {"env": {"TURN": str(turn)}}}}
            await kernel.reload(searching(serper), unlimited, changed)
            if turn % 2:  # while the reload's new worker is still starting
                await kernel.control("restart", worker="serper")
            await eventually(lambda enough=enough: len(results) >= enough, timeout=60)
        changing = False
        await callers
    assert not [result for result in results if result["isError"]]
    assert serper.requests == len(results)


async def test_a_bad_file_leaves_the_old_config_running(serper):
    async with http_kernel(searching(serper), env=serper.env) as kernel:
        for bad, cause in [
            ({"limits": {"retrys": 1}}, "retries"),
            ({"http": {"tokens": {"ada": "FRUGAL_AUTH_TOKEN"}}}, "same token"),
            ({"ledger": {"url": "postgresql://127.0.0.1:1/x"}}, "needs a restart"),
        ]:
            write_config(NO_READERS, bad)
            refused = await frugal("reload")
            assert refused.returncode == 1
            assert "kept the old config" in refused.stderr and cause in refused.stderr
            assert not (await kernel.call("search", query="tides"))["isError"]
        assert "needs a restart" in (await frugal("status")).stderr


async def test_a_provider_is_warmed_when_it_comes_and_stopped_when_it_goes(serper):
    async with http_kernel(NO_READERS, env=serper.env) as kernel:

        async def is_gone():
            return not await kernel.worker("serper")

        await kernel.reload(searching(serper))
        await worker_when(kernel, "serper", lambda worker: worker["state"] == "ready")
        await kernel.reload(NO_READERS)
        await eventually(is_gone)


async def test_a_cached_page_does_not_outlive_the_policy_that_allowed_it():
    base = {"cache": {"enabled": True}, "workers": {"playwright": {"enabled": False}}}
    with Site({"/": article()}) as site:
        async with http_kernel(base, ALLOW_LOOPBACK) as kernel:
            await kernel.call("extract", url=site.url())
            await kernel.reload(base, ALLOW_LOOPBACK, {"limits": {"retries": 1}})
            assert (await kernel.call("extract", url=site.url()))["structuredContent"]["cached"]
            await kernel.reload(base)
            refused = await kernel.call("extract", url=site.url())
    assert refused["isError"] and "allow_private" in refused["content"][0]["text"]


async def test_a_token_is_revoked_by_removing_its_line_or_its_key():
    keys = Path(os.environ["FRUGAL_HOME"], "keys.toml")
    keys.write_text('ADA = "ada"\nBO = "bo"\n')
    tokens = {"http": {"tokens": {"ada": "ADA", "bo": "BO"}}}
    async with http_kernel(NO_READERS, tokens, token=None) as kernel:

        async def statuses():
            tried = ("ada", "bo", None)
            return [(await kernel.post("tools/list", token=t)).status_code for t in tried]

        assert await statuses() == [200, 200, 401]
        await kernel.reload(NO_READERS, {"http": {"tokens": {"bo": "BO"}}})
        assert await statuses() == [401, 200, 401]
        keys.unlink()
        assert "bo has no token" in (await frugal("reload")).stderr
        assert await statuses() == [401, 401, 401]


async def test_a_stored_key_reaches_every_running_kernel(serper):
    config = searching(serper)
    assert reload_kernels() == []
    async with http_kernel(config) as kernel, mcp_client(config) as client:
        assert (await client.call_tool("frugal__search", {"query": "tides"})).is_error
        Path(kernel.home, "keys.toml").write_text(
            f'SERPER_API_KEY = "{serper.env[serper.key_env]}"'
        )

        supervised, stdio = await asyncio.to_thread(reload_kernels)

        assert supervised.startswith(f"kernel {kernel.process.pid} (http): reloaded")
        assert "(stdio): reloaded" in stdio
        assert not (await client.call_tool("frugal__search", {"query": "tides"})).is_error
        assert not (await kernel.call("search", query="tides"))["isError"]
