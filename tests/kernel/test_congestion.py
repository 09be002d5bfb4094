"""A queue on this machine means waiting or "busy", and never another provider."""

import asyncio
import errno
import random
import sys

import psutil
import pytest

from kernel import steps
from kernel.supervision.fair_queue import FairQueue
from kernel.supervision.launch import Launch
from tests.support.frugal import eventually, in_process, kernels
from tests.support.raw_client import RawClient, tool_call
from tests.support.scripted import HANG, HITS, error, fault, outcomes, page

BUSY = error("transient", "busy", "it waited for a parser")


def add_readers(providers, *script, **table):
    local = providers.add("local", *script, capability="extract", **table)
    return local, providers.add("paid", page(), capability="extract", cost_per_call=0.001)


def read(frugal, url):
    return asyncio.create_task(frugal.call("extract", url=url))


async def test_300_reads_of_a_slow_site_cost_nothing(providers):
    """Thirteen rounds of 0.4 s take far longer than the time-out."""
    _, paid = add_readers(providers, page(delay=0.4), max_concurrency=32, timeout="3s")
    async with in_process(providers.config) as frugal:
        results = await asyncio.gather(*(read(frugal, f"https://a.org/{n}") for n in range(300)))
    assert all(outcomes(result) == [("local", "won")] for result in results)
    assert not paid.requests


async def test_a_hung_site_leaves_slots_for_a_healthy_one(providers):
    def answer(request):
        return page(delay=3600 if "hung" in request["params"]["url"] else 0)

    local, _ = add_readers(providers, answer, max_concurrency=32, timeout="50s")
    async with in_process(providers.config) as frugal:
        hung = [read(frugal, f"https://hung{n % 3}.org/{n}") for n in range(96)]
        await eventually(lambda: len(local.requests) >= 24)
        assert outcomes(await read(frugal, "https://a.org/")) == [("local", "won")]
        assert not any(task.done() for task in hung)
        for task in hung:
            task.cancel()


async def test_a_call_that_gets_no_slot_in_time_is_told_so(providers, clock):
    local, paid = add_readers(providers, HANG, max_concurrency=1, timeout="5m")
    async with in_process(providers.config, 'limits.call_timeout = "30s"') as frugal:
        calls = asyncio.gather(*(read(frugal, f"https://a.org/{n}") for n in range(6)))
        pool = frugal.kernel._services.supervisor.pool("local")
        await eventually(lambda: local.requests and pool.calls == 6)
        clock.skip(30)
        results = await calls
    assert all(result.is_error and "busy: " in result.text for result in results[1:])
    assert not paid.requests


async def test_a_queued_search_is_not_hedged(providers):
    providers.add("single", HITS | {"delay": 0.2}, max_concurrency=1)
    other = providers.add("other")
    async with in_process(providers.config, 'routing.hedge_after = "1500ms"') as frugal:
        assert await frugal.kernel.check_worker("single") is None
        await asyncio.gather(*(frugal.call("search", query=f"q{n}") for n in range(12)))
    assert not other.requests


async def test_a_busy_free_worker_is_asked_until_it_has_room(providers):
    add_readers(providers, *[BUSY] * 4, page(), timeout="1s")
    async with in_process(providers.config) as frugal:
        assert outcomes(await read(frugal, "https://a.org/")) == [("local", "won")]


async def test_a_reader_that_was_busy_and_then_gives_no_verdict_is_still_busy(providers, clock):
    local, paid = add_readers(providers, BUSY, HANG, timeout="20s")
    async with in_process(providers.config) as frugal:
        call = read(frugal, "https://a.org/")
        await eventually(lambda: len(local.requests) == 2)
        clock.skip(22)
        assert "busy: " in (await call).text
    assert not paid.requests


@pytest.mark.parametrize("price", [0, 0.0005])
async def test_a_worker_that_stays_busy_ends_the_chain(providers, price):
    local, paid = add_readers(providers, BUSY, cost_per_call=price)
    async with in_process(providers.config, 'limits.call_timeout = "2s"') as frugal:
        assert await frugal.kernel.check_worker("local") is None
        result = await read(frugal, "https://a.org/")
    assert "busy: " in result.text and "it waited for a parser" in result.text
    assert not paid.requests and (len(local.requests) == 1 or not price)


async def test_a_worker_killed_for_memory_in_a_burst_takes_fewer_calls_at_once(providers):
    """Only the page that passes the limit by itself goes on to the paid reader."""

    def answer(request):
        if request["params"]["url"].endswith("huge"):
            return fault("hoard")
        return page(delay=3600 if request["pid"] == local.requests[0]["pid"] else 0.1)

    local, paid = add_readers(providers, answer, memory_limit_mb=100, timeout="30s")
    async with in_process(providers.config) as frugal:
        urls = ("https://a.org/1", "https://b.org/huge", "https://c.org/3")
        results = await asyncio.gather(*(read(frugal, url) for url in urls))
    assert outcomes(results[0]) == outcomes(results[2]) == [("local", "won")]
    assert outcomes(results[1]) == [("local", "error"), ("paid", "won")]
    assert len(paid.requests) == 1


async def test_running_out_of_descriptors_is_no_crash(providers, monkeypatch):
    providers.add("free")
    paid = providers.add("paid", HANG, cost_per_call=0.001)
    refusals = []

    def start(*_):
        refusals.append(1)
        if len(refusals) == 6:  # One more than parks a worker that crashes.
            monkeypatch.undo()
        raise OSError(errno.EMFILE, "Too many open files")

    async with in_process(providers.config, 'routing.hedge_after = "0"') as frugal:
        monkeypatch.setattr(Launch, "start", start)
        assert outcomes(await frugal.call("search", query="q")) == [("free", "won")]
        assert not any(worker.restarts for worker in frugal.kernel.status().workers)
    assert not paid.requests


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limit")
async def test_a_kernel_with_no_descriptors_is_busy_until_it_has_some(providers):
    providers.add("free")
    # It sends no handshake, so no worker is started ahead of the call.
    with RawClient(providers.config, 'limits.call_timeout = "4s"') as client:
        client.ask(tool_call("search", query="q", provider="nobody"))
        (kernel,) = kernels()
        limits = kernel.rlimit(psutil.RLIMIT_NOFILE)
        kernel.rlimit(psutil.RLIMIT_NOFILE, (kernel.num_fds() + 2, limits[1]))
        refusal = client.ask(tool_call("search", query="q"))["result"]["content"][0]["text"]
        kernel.rlimit(psutil.RLIMIT_NOFILE, limits)
        answered = client.ask(tool_call("search", query="q"))["result"]["structuredContent"]
    assert "busy: " in refusal and "open files" in refusal
    assert [(each["provider"], each["outcome"]) for each in answered["attempts"]] == [
        ("free", "won")
    ]


@pytest.mark.parametrize(
    ("queued_s", "allowed_s", "used_s", "is_ours"),
    [(50, 10, 7, True), (50, 10, 1, False), (25, 30, 30, False), (0, 10, 10, False)],
)
def test_a_late_failure_is_ours_only_if_the_queue_cut_its_time(
    queued_s, allowed_s, used_s, is_ours
):
    assert steps.queue_took_its_time(30, queued_s, allowed_s, used_s) is is_ours


@pytest.mark.parametrize("slots", [1, 2, 6, 32])
async def test_slots_are_never_overdrawn_nor_kept_from_a_site_that_has_none(slots):
    dice, queue, waiting, held = random.Random(slots), FairQueue(), {}, []
    for _ in range(2000):
        if dice.random() < 0.55 or not held:
            site = dice.choice("aaaaabbcd")
            waiting[queue.join(site)] = site
        else:
            queue.release(held.pop(dice.randrange(len(held))))
        if waiting and dice.random() < 0.05:
            gone = dice.choice(list(waiting))
            gone.cancel()
            queue.leave(waiting.pop(gone), gone)
        while queue.grant("slot", slots - len(held), slots):
            held.append(waiting.pop(next(each for each in waiting if each.done())))
        assert len(held) <= slots and len(queue) == len(waiting)
        assert len(held) == slots or set(waiting.values()) <= set(held)
