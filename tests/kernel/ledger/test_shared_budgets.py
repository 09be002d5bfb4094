"""Budgets hold across kernels, crashes and a ledger in trouble."""

import asyncio
import os
import resource
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from kernel.call import Call
from kernel.config import load_config
from kernel.ledger.stores import open_store
from protocol.params import SearchParams
from tests.support.frugal import eventually, in_process
from tests.support.raw_client import MODERN_META, RawClient, request, tool_call
from tests.support.scripted import HANG, HITS, error, outcomes

BUDGET = "budget.daily_usd = 0.02"


def ledger_file():
    return Path(os.environ["FRUGAL_HOME"]) / "ledger.db"


def query(sql):
    with closing(open_store(load_config())) as store:
        return store.run(sql)


def four_kernels(stack, *layers):
    clients = [stack.enter_context(RawClient(*layers)) for _ in range(4)]
    for client in clients:
        client.ask(request("tools/list", {"_meta": MODERN_META}))
    return clients


def fifty_calls_each(clients):
    for number in range(50):
        for client in clients:
            client.send(tool_call("search", number, query=f"q{number}"))


def test_four_kernels_and_200_calls_send_exactly_what_the_budget_allows(providers, place):
    paid = providers.add("paid", HITS | {"delay": 0.05}, cost_per_call=0.001, timeout="60s")
    with ExitStack() as stack:
        clients = four_kernels(stack, providers.config, BUDGET, place)
        fifty_calls_each(clients)
        results = [client.receive()["result"] for client in clients for _ in range(50)]
    refused = [result["content"][0]["text"] for result in results if result.get("isError")]
    assert len(paid.requests) == 20
    assert len(refused) == 180 and all("daily budget reached" in text for text in refused)


async def test_kernels_killed_midway_never_pass_the_budget(providers):
    paid = providers.add("paid", HANG, cost_per_call=0.001, timeout="60s")
    for seen in (3, 12):
        with ExitStack() as stack:
            clients = four_kernels(stack, providers.config, BUDGET)
            for client in clients:
                for number in range(2):
                    client.send(tool_call("search", -1 - number, query="q"))
            await eventually(lambda seen=seen: len(paid.requests) >= seen)
            fifty_calls_each(clients[: seen > 3])
    paid.steps = [HITS]
    async with in_process(providers.config, BUDGET) as frugal:
        await asyncio.gather(*(frugal.call("search", query="q") for _ in range(30)))
    assert len(paid.requests) <= 20
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert query("SELECT SUM(amount) FROM spend") == [(20_000_000,)]


async def test_two_kernels_on_postgres_never_overspend_across_its_restart(providers, postgres):
    paid = providers.add("paid", cost_per_call=0.001)
    layers = (providers.config, BUDGET, {"ledger": {"url": postgres.new_database()}})

    async def keep_calling(frugal):
        while "daily budget reached" not in (await frugal.call("search", query="q")).text:
            await asyncio.sleep(0.3)

    async with in_process(*layers) as one, in_process(*layers) as other:
        calling = asyncio.gather(*map(keep_calling, (one, one, other, other)))
        await eventually(lambda: len(paid.requests) >= 4)
        await asyncio.to_thread(postgres.crash)
        during = await one.call("search", query="q")
        await asyncio.to_thread(postgres.start)
        await calling
    assert "budget cannot be checked" in during.text
    assert 16 <= len(paid.requests) <= 20


async def test_an_unbilled_failure_gives_its_reservation_back(providers, place):
    providers.add("paid", error("permanent"), HITS, cost_per_call=0.001, daily_budget_usd=0.001)
    async with in_process(providers.config, place) as frugal:
        results = [await frugal.call("search", query="q") for _ in range(3)]
    assert [result.is_error for result in results] == [True, False, True]
    assert "paid daily budget reached" in results[2].text


async def test_a_cancelled_paid_request_stays_counted(providers):
    paid = providers.add("paid", HANG, cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        call = asyncio.create_task(frugal.call("search", query="q"))
        await eventually(lambda: paid.requests)
        call.cancel()
        await asyncio.wait([call])
    assert query("SELECT SUM(amount) FROM spend") == query("SELECT cost FROM entries") == [(10**6,)]


async def test_results_warn_from_80_percent_and_when_a_budget_skips_a_provider(providers):
    providers.add("first", cost_per_call=0.001, daily_budget_usd=0.005)
    providers.add("second", cost_per_call=0.002)
    async with in_process(providers.config) as frugal:
        warnings = [
            (await frugal.call("search", query="q")).fields.get("warnings") for _ in range(6)
        ]
    assert warnings[:4] == [None] * 3 + [["$0.004 of $0.005 spent of the first daily budget"]]
    assert warnings[5] == ["skipped first: first daily budget reached ($0.005 of $0.005 spent)"]


async def test_a_free_allowance_sorts_and_bills_at_zero_until_it_is_used_up(providers, place):
    providers.add("cheap", cost_per_call=0.001)
    generous = providers.add("generous", cost_per_call=0.008, free_calls_per_month=3)
    async with in_process(providers.config, place) as frugal:
        ledger = frugal.kernel._services.ledger
        while not ledger.spend:
            await ledger.refresh()
            await asyncio.sleep(0.01)
        results = await asyncio.gather(*(frugal.call("search", query="q") for _ in range(5)))
    bills = sorted((r.fields["cost_usd"], r.fields["provider_used"]) for r in results)
    assert bills == [(0, "generous")] * 3 + [(0.001, "cheap")] * 2
    assert len(generous.requests) == 3


async def test_a_provider_on_its_allowance_is_still_not_retried(providers):
    paid = providers.add("paid", error("transient"), cost_per_call=0.008, free_calls_per_month=9)
    async with in_process(providers.config) as frugal:
        await frugal.call("search", query="q")
    assert len(paid.requests) == 1


@pytest.mark.parametrize("content", [b"", b"not a database, " * 500], ids=["emptied", "rubbish"])
async def test_a_damaged_ledger_stays_put_and_stops_only_budgeted_calls(providers, content):
    ledger_file().write_bytes(content)
    providers.add("free")
    providers.add("unlimited", cost_per_call=0.001)
    capped = providers.add("capped", cost_per_call=0.001, daily_budget_usd=5)
    async with in_process(providers.config) as frugal:
        for name in ("free", "unlimited"):
            assert not (await frugal.call("search", query="q", provider=name)).is_error
        refused = await frugal.call("search", query="q", provider="capped")
    assert f"budget cannot be checked: the ledger ({ledger_file()})" in refused.text
    assert not capped.requests and ledger_file().read_bytes() == content


async def test_a_locked_ledger_stops_only_budgeted_calls_and_loses_nothing(providers):
    providers.add("free")
    providers.add("unlimited", cost_per_call=0.001)
    providers.add("capped", cost_per_call=0.002, daily_budget_usd=5)
    async with in_process(providers.config) as frugal:
        await frugal.call("search", query="q", provider="capped")
        with closing(sqlite3.connect(ledger_file(), isolation_level=None)) as lock:
            lock.execute("BEGIN IMMEDIATE")
            for name in ("free", "unlimited"):
                result = await frugal.call("search", query="q", provider=name)
                assert outcomes(result) == [(name, "won")]
            assert "locked" in (await frugal.call("search", query="q", provider="capped")).text
        await eventually(lambda: query("SELECT COUNT(*) FROM entries") == [(3,)])
        assert not (await frugal.call("search", query="q", provider="capped")).is_error
    assert query("SELECT SUM(amount) FROM spend") == [(5_000_000,)]


async def test_the_ledger_is_private_and_holds_no_query_url_or_key(providers):
    providers.add(
        "paid", error("permanent", message="zebra"), HITS, api_key_env="K", cost_per_call=1
    )
    async with in_process(providers.config, env={"K": "zebra-key"}) as frugal:
        for _ in range(2):
            await frugal.call("search", query="zebra")
    assert query("SELECT outcome FROM entries ORDER BY at") == [("error",), ("won",)]
    stored = b"".join(path.read_bytes() for path in ledger_file().parent.glob("ledger.db*"))
    assert b"zebra" not in stored and b"example.org" not in stored
    assert ledger_file().stat().st_mode & 0o077 == 0


async def test_with_stats_off_only_what_budgets_need_is_kept(providers):
    providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, env={"FRUGAL_STATS": "off"}) as frugal:
        await frugal.call("search", query="q")
    assert query("SELECT amount FROM spend") == [(10**6,)]
    assert query("SELECT * FROM entries") == query("SELECT * FROM latency") == []


def test_a_full_disk_stops_only_budgeted_calls(providers):
    providers.add("free")
    capped = providers.add("capped", cost_per_call=0.001, daily_budget_usd=5)
    with RawClient(providers.config) as client:

        def search(provider):
            return client.ask(tool_call("search", query="q", provider=provider))["result"]

        assert not search("free").get("isError") and not search("capped").get("isError")
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (1, 1))
        assert "budget cannot be checked" in search("capped")["content"][0]["text"]
        assert not search("free").get("isError") and len(capped.requests) == 1


async def test_nothing_is_bought_in_an_attempts_last_moment(providers, clock):
    paid = providers.add("paid", cost_per_call=0.001, daily_budget_usd=1)
    async with in_process(providers.config) as frugal:
        await frugal.call("search", query="warm")
        budget, ledger = frugal.kernel.new_budget(), frugal.kernel._services.ledger
        budget.deadline, reserve = time.monotonic() + 2, ledger.reserve

        async def slow_ledger(*arguments):
            clock.skip(budget.deadline - time.monotonic() - 0.1)
            return await reserve(*arguments)

        ledger.reserve = slow_ledger
        routed = await frugal.kernel.route(Call(SearchParams("q")), budget)
    assert (routed.total_cost, len(paid.requests)) == (0, 1)
