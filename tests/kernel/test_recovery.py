"""Slow failures cool a provider down; this machine's outage and a wrong clock do not."""

import asyncio
import re
import time

import pytest

from kernel.ledger.records import Health
from tests.support.frugal import eventually, in_process
from tests.support.outage import black_hole, search_through_outage
from tests.support.scripted import HANG, HITS, error, outcomes

BROKEN = error("permanent")
NO_RETRIES = "limits.retries = 0"


def search(frugal, **arguments):
    return frugal.call("search", query="q", **arguments)


def cooling(frugal):
    return [worker.name for worker in frugal.kernel.status().workers if worker.cooldown_s]


async def test_behind_a_provider_that_drops_packets_the_fifth_search_skips_it(providers):
    providers.add("paid", cost_per_call=0.001)
    with black_hole() as url:
        layer, env = 'workers.searxng.timeout = "500ms"', {"SEARXNG_URL": url}
        async with in_process(providers.config, layer, env=env) as frugal:
            results = [await search(frugal) for _ in range(5)]
    assert outcomes(results[0]) == [("searxng", "error"), ("paid", "won")]
    assert outcomes(results[4]) == [("paid", "won")]


async def test_a_retry_that_runs_out_of_time_counts_and_reports_the_whole_time(providers, clock):
    def fail_slowly(_request):
        clock.skip(15)
        return error("transient", message="no connection")

    slow = providers.add("slow", fail_slowly, HANG, timeout="30s")
    async with in_process(providers.config, "routing.failure_threshold = 1") as frugal:
        call = asyncio.create_task(search(frugal))
        await eventually(lambda: len(slow.requests) == 2)
        clock.skip(15)
        (attempt,) = (await call).fields["attempts"]
        assert cooling(frugal) == ["slow"]
    said_s = float(re.match(r"timed out after ([\d.]+) s", attempt["error"])[1])
    assert 30 <= said_s == pytest.approx(attempt["latency_ms"] / 1000, abs=0.1)
    assert attempt["error"].endswith("no connection")


@pytest.mark.parametrize(
    ("first", "second", "cooled"),
    [
        (error("transient", "unreachable"), error("transient", "unreachable"), []),
        (BROKEN, error("transient", "offline"), []),
        (error("transient", "offline"), HITS, ["first"]),
        (error("transient", "unreachable"), HITS, ["first"]),
        (error("transient", "unreachable"), BROKEN, ["first", "second"]),
        (error("permanent", "quota"), error("transient", "offline"), ["first"]),
    ],
)
async def test_failures_count_unless_the_call_shows_an_outage(providers, first, second, cooled):
    providers.add("first", first)
    providers.add("second", second)
    async with in_process(providers.config, NO_RETRIES, 'routing.hedge_after = "0"') as frugal:
        for _ in range(3):
            await search(frugal)
        assert cooling(frugal) == cooled


async def test_when_every_circuit_is_open_they_are_probed_in_turn(providers):
    providers.add("free", *[BROKEN] * 4, HITS)
    providers.add("paid", *[BROKEN] * 3, HITS, cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        for _ in range(3):
            await search(frugal)
        assert outcomes(await search(frugal)) == [("free", "error")]
        assert max(worker.cooldown_s for worker in frugal.kernel.status().workers) <= 60
        assert outcomes(await search(frugal)) == [("paid", "won")]
        assert outcomes(await search(frugal)) == [("free", "won")]
        assert not cooling(frugal)


async def test_a_burst_sends_one_probe_and_a_spent_quota_gets_none(providers):
    spent, broken = providers.add("spent", error("permanent", "quota")), providers.add("b", BROKEN)
    async with in_process(providers.config) as frugal:
        for _ in range(3):
            await search(frugal)
        await asyncio.gather(*(search(frugal) for _ in range(10)))
    assert len(spent.requests) == 1 and 4 <= len(broken.requests) <= 5


async def test_a_cooldown_from_a_fast_clock_is_void_and_can_be_replaced(providers):
    providers.add("free", HITS, error("permanent", "quota"), HITS)
    later = time.time() + 8 * 3600

    def record_wrongly(frugal):
        account = frugal.kernel.config.workers["free"].account
        frugal.kernel._services.ledger.record_health(
            account, Health(1, 1, later + 60, "quota", later)
        )

    async def search_afresh():
        async with in_process(providers.config) as frugal:
            return outcomes(await search(frugal))

    async with in_process(providers.config) as frugal:
        record_wrongly(frugal)
        assert outcomes(await search(frugal)) == [("free", "won")]
    assert await search_afresh() == [("free", "error")]
    assert await search_afresh() == []  # The true cooldown took its place.
    async with in_process(providers.config) as frugal:
        record_wrongly(frugal)
    async with in_process(providers.config) as frugal:
        frugal.kernel.restart("free")
    async with in_process(providers.config) as frugal:
        await frugal.kernel.measured_status()
        await frugal.kernel._services.ledger.refresh_fully()
        (stored,) = frugal.kernel._services.ledger.health.values()
    assert not stored.cooldown_until


def test_the_first_search_after_the_networks_return_succeeds():
    report = search_through_outage()
    assert len(report["offline"]) >= 4
    assert all("network is unreachable" in text for text in report["offline"])
    assert report["then"] == [["searxng", "won"]]
