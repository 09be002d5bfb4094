"""A worker that misbehaves costs only its own attempts."""

import asyncio
import os
import signal
import tempfile
import time

import psutil
import pytest

from tests.support.clock import run_watchdog
from tests.support.frugal import eventually, in_process, is_alive, kernels, mcp_client
from tests.support.scripted import HANG, HITS, fault, hits, outcomes

SEARCH = "frugal__search"
MISBEHAVIOURS = {
    name: fault(name)
    for name in ("freeze", "spin", "crash", "flood", "rubbish", "invalid", "two frames", "oversize")
} | {"never acknowledges": HANG | {"deaf": True}}


@pytest.mark.parametrize("step", MISBEHAVIOURS.values(), ids=MISBEHAVIOURS)
async def test_the_call_fails_over_others_go_on_and_the_provider_serves_again(providers, step):
    faulty = providers.add("faulty", HITS, step, HITS, cost_per_call=0.001, timeout="4s")
    providers.add("backup", cost_per_call=0.002)
    async with mcp_client(providers.config) as client:
        for name in ("faulty", "backup"):
            await client.call_tool(SEARCH, {"query": "warm", "provider": name})
        worker = psutil.Process(faulty.requests[0]["pid"])

        troubled = asyncio.create_task(client.call_tool(SEARCH, {"query": "trouble"}))
        await eventually(lambda: len(faulty.requests) == 2)
        other = await client.call_tool(SEARCH, {"query": "other", "provider": "backup"})
        assert outcomes(other) == [("backup", "won")]
        if step.get("fault") in ("freeze", "spin"):
            assert not troubled.done(), "the other call had to wait for the stuck one"

        assert outcomes(await troubled) == [("faulty", "error"), ("backup", "won")]
        assert (await troubled).structured_content["attempts"][0]["cost_uncertain"]
        await eventually(lambda: not is_alive(worker))
        assert outcomes(await client.call_tool(SEARCH, {"query": "again"})) == [("faulty", "won")]
    queries = [request["params"]["query"] for request in faulty.requests]
    assert queries == ["warm", "trouble", "again"]


async def test_what_a_worker_prints_never_reaches_the_client(providers):
    noisy = providers.add("noisy", fault("print"), cost_per_call=0.001)
    async with mcp_client(providers.config) as client:
        for _ in range(2):
            assert outcomes(await client.call_tool(SEARCH, {"query": "q"})) == [("noisy", "won")]
    assert len(noisy.requests) == 2


async def test_a_late_reply_is_discarded_not_given_to_the_next_call(providers):
    stale = hits("https://stale.org/", delay=3.3) | {"deaf": True}
    late = providers.add(
        "late", HITS, stale, hits("https://fresh.org/", delay=1), cost_per_call=0.001, timeout="3s"
    )
    async with in_process(providers.config) as frugal:
        await frugal.call("search", query="warm")
        assert (await frugal.call("search", query="first")).is_error
        result = await frugal.call("search", query="second")
    assert result.fields["results"][0]["url"] == "https://fresh.org/"
    assert len(late.requests) == 3


async def test_a_silent_idle_worker_is_killed(providers):
    free = providers.add("free")
    async with in_process(providers.config, 'supervision.heartbeat_timeout = "2s"') as frugal:
        await frugal.call("search", query="q")
        worker = psutil.Process(free.requests[0]["pid"])
        worker.suspend()
        await eventually(lambda: not is_alive(worker))
        assert not (await frugal.call("search", query="q")).is_error


async def test_a_worker_past_its_memory_limit_is_killed(providers):
    providers.add("greedy", fault("hoard"), memory_limit_mb=100, timeout="30s")
    async with in_process(providers.config) as frugal:
        assert "memory limit of 100 MB" in (await frugal.call("search", query="q")).text


async def test_a_crash_is_reported_with_its_last_words_but_not_the_key(providers, caplog):
    providers.add("crashy", fault("crash"), api_key_env="MY_KEY")
    caplog.set_level("INFO")
    async with in_process(providers.config, env={"MY_KEY": "sk-123456"}) as frugal:
        result = await frugal.call("search", query="q")
    assert "exited with 3 after printing: dying with the key [key]" in result.text
    assert "dying" in caplog.text and "sk-123456" not in caplog.text


async def test_a_crash_loop_parks_that_provider_alone(providers):
    crashy, _ = providers.add("crashy", fault("crash")), providers.add("steady")
    async with in_process(providers.config, 'routing.hedge_after = "0"') as frugal:
        for _ in range(8):
            assert (await frugal.call("search", query="q")).fields["provider_used"] == "steady"
        pinned = await frugal.call("search", query="q", provider="crashy")
    assert len(crashy.requests) == 5 and "keeps crashing" in pinned.text


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"command": ["no-such-program"]}, "cannot run no-such-program"),
        ({"command": ["{python}", "-c", "def ("]}, "SyntaxError"),
        ({"options": {"hello": {"token": "guess"}}}, "FRUGAL_WORKER_TOKEN"),
        ({"options": {"hello": {"version": 2}}}, "protocol version 2"),
    ],
)
async def test_a_worker_that_cannot_start_says_why_and_costs_nothing(providers, table, complaint):
    providers.add("paid", cost_per_call=0.001, **table)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("search", query="q")
    assert complaint in result.text and result.fields["total_cost_usd"] == 0
    assert "frugal doctor" in result.text and "transient" not in result.text


async def test_a_worker_that_sends_no_hello_may_only_have_been_slow(providers):
    providers.add("paid", cost_per_call=0.001, command=["sleep", "60"], timeout="30s")
    async with in_process(providers.config) as frugal:
        call = asyncio.create_task(frugal.call("search", query="q"))
        await eventually(lambda: frugal.kernel._services.supervisor.pool("paid").is_starting)
        run_watchdog(frugal.kernel, seconds=20)
        result = await call
    assert (
        "sent no `hello` message within 20 s" in result.text
        and result.fields["total_cost_usd"] == 0
    )
    assert "transient" in result.text and "frugal doctor" not in result.text


async def test_a_numeric_title_or_a_bad_hit_does_not_cost_the_reply(providers):
    found = [{"title": "No address"}, {"url": "https://example.org/", "title": 1984}]
    providers.add("sloppy", HITS | {"reply": {"search": {"hits": found}}})
    async with in_process(providers.config) as frugal:
        result = await frugal.call("search", query="q")
    assert [hit["title"] for hit in result.fields["results"]] == ["1984"]
    assert "left out: hit 1" in result.text


async def test_an_idle_worker_is_stopped_and_started_again(providers):
    free = providers.add("free", idle_timeout="3s")
    async with in_process(providers.config, 'supervision.heartbeat_timeout = "60s"') as frugal:
        await frugal.call("search", query="q")
        (connection,) = frugal.kernel._services.supervisor.pool("free").connections
        run_watchdog(frugal.kernel, seconds=2)
        assert not connection.closed.done()
        run_watchdog(frugal.kernel, seconds=1.2)
        assert connection.closed.done()
        await eventually(lambda: not psutil.pid_exists(free.requests[0]["pid"]))
        assert not (await frugal.call("search", query="q")).is_error


async def test_a_sleeping_laptop_kills_nobody(providers):
    free = providers.add("free")
    async with mcp_client(providers.config, 'supervision.heartbeat_timeout = "2s"') as client:
        await client.call_tool(SEARCH, {"query": "q"})
        (kernel,) = kernels()
        family = [kernel, *kernel.children(recursive=True)]
        for process in family:
            process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(3)
        for process in family:
            process.send_signal(signal.SIGCONT)
        await asyncio.sleep(0.5)
        await client.call_tool(SEARCH, {"query": "q"})
    assert free.requests[0]["pid"] == free.requests[1]["pid"]


async def test_a_worker_gets_its_own_key_and_no_other_secret(providers):
    mine = providers.add("mine", api_key_env="MY_KEY")
    others = {"SERPER_API_KEY": "theirs", "FRUGAL_AUTH_TOKEN": "theirs", "AWS_SECRET": "theirs"}
    async with in_process(providers.config, env={"MY_KEY": "sk-mine", **others}) as frugal:
        await frugal.call("search", query="q")
        seen = mine.requests[0]["env"]
        worker = psutil.Process(mine.requests[0]["pid"])
        argv = " ".join(worker.cmdline() + worker.parent().cmdline())
        assert os.stat(seen["TMPDIR"]).st_mode & 0o077 == 0  # noqa: PTH116
    assert seen["MY_KEY"] == "sk-mine" and "theirs" not in seen.values()
    assert "sk-mine" not in argv and seen["FRUGAL_WORKER_TOKEN"] not in argv


async def test_a_temporary_folder_too_long_for_a_socket_is_no_obstacle(
    providers, tmp_path, monkeypatch
):
    (long := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    providers.add("free")
    async with in_process(providers.config) as frugal:
        assert not (await frugal.call("search", query="q")).is_error


async def test_cancelling_a_call_cancels_its_attempt_and_spares_the_worker(providers):
    free = providers.add("free", HANG, HITS, timeout="60s")
    async with mcp_client(providers.config, "limits.max_calls = 1") as client:
        hung = asyncio.create_task(client.call_tool(SEARCH, {"query": "q"}))
        await eventually(lambda: free.requests)
        hung.cancel()
        await asyncio.sleep(1.5)
        assert not (await client.call_tool(SEARCH, {"query": "q"})).is_error
    assert free.requests[0]["pid"] == free.requests[1]["pid"]


async def test_a_worker_that_is_replaced_while_it_starts_gets_no_calls(providers):
    providers.add("free")
    async with in_process(providers.config) as frugal:
        for step in range(12):
            call = asyncio.create_task(frugal.call("search", query="q"))
            await asyncio.sleep(0.04 + step * 0.02)
            frugal.kernel.restart("free")
            assert not (await call).is_error
            frugal.kernel.restart("free")


async def test_a_request_that_never_reached_a_dead_worker_goes_to_its_successor(providers):
    paid = providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        await frugal.call("search", query="first")
        os.kill(paid.requests[0]["pid"], signal.SIGKILL)
        time.sleep(1)  # Holds up the loop, so that the kernel has not heard of the death.
        result = await frugal.call("search", query="second")
    assert (result.fields["total_cost_usd"], len(paid.requests)) == (0.001, 2)


async def test_a_busy_kernel_does_not_kill_a_worker_whose_replies_it_has_yet_to_read(providers):
    free = providers.add("free", HANG, timeout="60s")
    async with in_process(providers.config) as frugal:
        calls = [asyncio.create_task(frugal.call("search", query=f"q{n}")) for n in range(120)]
        await eventually(lambda: len(free.requests) == 120)
        for call in calls:
            call.cancel()
        for _ in range(130):
            time.sleep(0.02)  # Each turn of the loop is slow, as under a burst of calls.
            await asyncio.sleep(0)
        assert not frugal.kernel._services.supervisor.pool("free").last_fault
