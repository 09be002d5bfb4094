"""The routing rules, through real workers."""

import asyncio
import threading

import pytest

from kernel.config import load_config
from tests.support.frugal import environment, eventually, in_process, write_config
from tests.support.scripted import EMPTY, HANG, HITS, error, hits, outcomes

pytestmark = pytest.mark.quick


async def search(providers, *layers, env=None, **arguments):
    async with in_process(providers.config, *layers, env=env) as frugal:
        return await frugal.call("search", query="tides", **arguments)


async def test_the_cheapest_provider_answers_and_nobody_else_is_asked(providers):
    dear, _ = (
        providers.add("dear", cost_per_call=0.005),
        providers.add("cheap", cost_per_call=0.001),
    )
    result = await search(providers)
    assert outcomes(result) == [("cheap", "won")]
    assert (result.fields["cost_usd"], result.fields["total_cost_usd"]) == (0.001, 0.001)
    assert not dear.requests


async def test_an_error_moves_on_and_costs_nothing(providers):
    providers.add("first", error("permanent"), cost_per_call=0.001)
    providers.add("second", cost_per_call=0.005)
    result = await search(providers)
    assert outcomes(result) == [("first", "error"), ("second", "won")]
    assert result.fields["attempts"][0]["error_kind"] == "permanent"
    assert result.fields["total_cost_usd"] == 0.005


async def test_a_billed_failure_is_in_the_total_and_money_prints_exactly(providers):
    providers.add("first", error("permanent", cost_usd=0.001), cost_per_call=0.001)
    providers.add("second", cost_per_call=0.005)
    result = await search(providers)
    assert repr(result.fields["total_cost_usd"]) == "0.006"
    assert "Receipt: second, $0.006," in result.text


async def test_a_fatal_error_ends_the_chain(providers):
    providers.add("first", error("fatal", "target", "it is gone"))
    second = providers.add("second")
    result = await search(providers)
    assert result.is_error and not second.requests
    assert result.text.startswith("frugal__search: first: fatal: it is gone\nNext: ")
    assert result.text.endswith("Total cost: $0")


async def test_zero_hits_move_on_after_a_free_provider_and_stop_after_a_paid_one(providers):
    providers.add("free", EMPTY)
    providers.add("paid", EMPTY, cost_per_call=0.001)
    providers.add("dearer", cost_per_call=0.002)
    result = await search(providers)
    assert outcomes(result) == [("free", "empty"), ("paid", "empty")]
    assert (result.is_error, result.fields["results"], result.fields["cost_usd"]) == (
        False,
        [],
        0.001,
    )


async def test_an_empty_answer_is_preferred_to_later_errors(providers):
    providers.add("first", EMPTY)
    providers.add("second", error("permanent"))
    result = await search(providers)
    assert (result.is_error, result.fields["provider_used"]) == (False, "first")


async def test_a_free_providers_retries_are_one_attempt(providers):
    free = providers.add("free", error("transient"), error("transient"), HITS)
    assert outcomes(await search(providers)) == [("free", "won")]
    assert len(free.requests) == 3


async def test_a_paid_request_is_never_retried(providers):
    paid = providers.add("paid", error("transient"), HITS, cost_per_call=0.001)
    assert (await search(providers)).is_error
    assert len(paid.requests) == 1


async def test_a_hang_leaves_time_to_fail_over_and_counts_in_full(providers, clock):
    hung = providers.add("hung", HANG, cost_per_call=0.001, timeout="20s")
    providers.add("next", cost_per_call=0.002)
    call = asyncio.create_task(search(providers))
    await eventually(lambda: hung.requests)
    clock.skip(20)
    result = await call
    assert outcomes(result) == [("hung", "error"), ("next", "won")]
    assert result.fields["attempts"][0]["cost_uncertain"]
    assert result.fields["total_cost_usd"] == 0.003


async def test_the_ceiling_bounds_the_total_not_each_price(providers):
    providers.add("first", error("transient", cost_uncertain=True), cost_per_call=0.002)
    second = providers.add("second", cost_per_call=0.002)
    result = await search(providers, max_cost_usd=0.003)
    assert result.is_error and not second.requests
    assert "second: skipped: costs $0.002 per call, above max_cost_usd" in result.text


async def test_a_ceiling_of_zero_means_free_only(providers):
    paid = providers.add("paid", cost_per_call=0.001)
    result = await search(providers, max_cost_usd=0)
    assert "no search provider fits under max_cost_usd" in result.text and not paid.requests


async def test_a_request_carries_its_time_and_the_amount_reserved(providers):
    paid = providers.add("paid", cost_per_call=0.004, timeout="30s")
    await search(providers, max_cost_usd=1)
    assert paid.requests[0]["max_cost_usd"] == 0.004
    assert 0 < paid.requests[0]["timeout_ms"] <= 30_000


async def test_one_deadline_covers_the_chain_and_nobody_is_paid_at_its_edge(providers, clock):
    hung = providers.add("hung", HANG, timeout="5m")
    paid = providers.add("paid", cost_per_call=0.001)
    call = asyncio.create_task(search(providers, {"limits": {"call_timeout": "30s"}}))
    await eventually(lambda: hung.requests)
    clock.skip(30)
    result = await call
    assert result.text.startswith("frugal: call deadline exceeded") and not paid.requests


async def test_a_pin_has_no_fallback_and_ignores_case_and_aliases(providers):
    first = providers.add("first")
    providers.add("second", error("permanent"), aliases=["other"])
    assert outcomes(await search(providers, provider="OTHER")) == [("second", "error")]
    assert not first.requests


@pytest.mark.parametrize(
    ("pin", "complaint"),
    [
        ("banned", 'provider "banned" is denied by routing.search.deny'),
        ("keyless", "provider keyless not configured: SOME_KEY is not set"),
        ("paid", "paid costs $0.01 per call, above max_cost_usd"),
        ("pade", "provider pade not configured; did you mean paid?"),
        ("reader", "provider reader is for extract, not search"),
    ],
)
async def test_a_pin_that_cannot_be_honoured_says_why(providers, pin, complaint):
    providers.add("banned")
    providers.add("keyless", api_key_env="SOME_KEY")
    providers.add("paid", cost_per_call=0.01)
    providers.add("reader", capability="extract")
    result = await search(
        providers, 'routing.search.deny = ["banned"]', provider=pin, max_cost_usd=0
    )
    assert complaint in result.text and not providers.visits


async def test_a_narrow_answer_names_a_broader_provider(providers):
    providers.add("small", hits("https://example.org/tides"), narrow=True)
    providers.add("broad", cost_per_call=0.001)
    (warning,) = (await search(providers)).fields["warnings"]
    assert "small part of the web" in warning and 'provider="broad"' in warning


async def test_an_ignored_filter_is_a_warning_and_domains_are_enforced_anyway(providers):
    providers.add("plain", hits("https://a.org/", "https://docs.b.org/", "https://notb.org/"))
    result = await search(providers, include_domains=["B.org"], freshness="week")
    assert [hit["url"] for hit in result.fields["results"]] == ["https://docs.b.org/"]
    assert "cannot filter by freshness or include_domains" in result.fields["warnings"][0]


async def test_the_domain_policy_filters_hits_before_they_are_counted(providers):
    urls = ["https://x.bad.org/", "javascript:alert(1)", "https://a.org/", "https://b.org/"]
    providers.add("free", hits(*urls))
    result = await search(providers, 'routing.domains.deny = ["bad.org"]', max_results=1)
    assert [hit["url"] for hit in result.fields["results"]] == ["https://a.org/"]


async def test_a_key_that_a_provider_echoes_is_hidden(providers):
    providers.add("leaky", error("permanent", message="bad key sk-123456"), api_key_env="MY_KEY")
    result = await search(providers, env={"MY_KEY": "sk-123456"})
    assert "sk-123456" not in f"{result.text}{result.fields}" and "bad key [key]" in result.text


async def test_a_slow_free_provider_is_hedged_and_rests_when_it_keeps_losing(providers):
    slow, _ = providers.add("slow", HANG, timeout="60s"), providers.add("quick")
    async with in_process(providers.config, 'routing.hedge_after = "300ms"') as frugal:
        for name in ("slow", "quick"):
            assert await frugal.kernel.check_worker(name) is None
        for _ in range(3):
            result = await frugal.call("search", query="q")
            assert outcomes(result) == [("slow", "error"), ("quick", "won")]
        assert outcomes(await frugal.call("search", query="q")) == [("quick", "won")]
    assert len(slow.requests) == 3


async def test_nobody_hedges_into_a_paid_or_narrow_provider(providers):
    providers.add("slow", HITS | {"delay": 0.5})
    providers.add("small", narrow=True)
    providers.add("paid", cost_per_call=0.001)
    assert outcomes(await search(providers, 'routing.hedge_after = "50ms"')) == [("slow", "won")]


async def test_a_failed_hedge_does_not_start_a_paid_provider_while_the_first_runs(providers):
    hedged = threading.Event()
    providers.add("slow", lambda _: hedged.wait(20) and HITS | {"delay": 0.5})
    providers.add("broken", lambda _: hedged.set() or error("permanent"))
    paid = providers.add("paid", cost_per_call=0.001)
    result = await search(providers, 'routing.hedge_after = "50ms"')
    assert result.fields["provider_used"] == "slow" and not paid.requests


async def test_calls_past_the_bound_are_refused_at_once(providers):
    hung = providers.add("hung", HANG)
    async with in_process(providers.config, "limits.max_calls = 2") as frugal:
        waiting = [asyncio.create_task(frugal.call("search", query="q")) for _ in range(2)]
        await eventually(lambda: len(hung.requests) == 2)
        assert "limits.max_calls" in (await frugal.call("search", query="q")).text
        for task in waiting:
            task.cancel()


async def test_calls_queue_for_a_worker_that_takes_one_at_a_time(providers):
    providers.add("single", HITS | {"delay": 0.1}, max_concurrency=1)
    async with in_process(providers.config) as frugal:
        calls = asyncio.gather(*(frugal.call("search", query="q") for _ in range(5)))
        pool = frugal.kernel._services.supervisor.pool("single")
        while not calls.done():
            assert sum(each.load for each in pool.connections) <= 1
            await asyncio.sleep(0.01)
    assert not any(result.is_error for result in calls.result())


@pytest.mark.parametrize(
    "change", ["workers.paid.enabled = false", 'routing.search.deny = ["paid"]']
)
async def test_queued_calls_do_not_go_to_a_provider_that_a_reload_has_barred(providers, change):
    paid = providers.add("paid", HITS | {"delay": 1}, cost_per_call=0.001, max_concurrency=1)
    providers.add("dearer", cost_per_call=0.002)
    async with in_process(providers.config) as frugal:
        calls = asyncio.gather(*(frugal.call("search", query=f"q{n}") for n in range(4)))
        await eventually(lambda: paid.requests)
        frugal.kernel.reload(load_config(write_config(providers.config, change), environment()))
        assert not any(result.is_error for result in await calls)
    assert len(paid.requests) == 1


async def test_queued_calls_do_not_go_to_a_provider_that_has_just_said_stop(providers):
    free = providers.add("free", error("permanent", "quota", delay=0.2), max_concurrency=1)
    async with in_process(providers.config) as frugal:
        await asyncio.gather(*(frugal.call("search", query=f"q{n}") for n in range(8)))
    assert len(free.requests) == 1
