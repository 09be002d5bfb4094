"""The result cache, calls that share a request, and the loop guard."""

import asyncio

import pytest

from kernel.cache.loop_guard import History
from kernel.config import load_config
from tests.support.frugal import environment, eventually, in_process, write_config
from tests.support.scripted import EMPTY, HANG, HITS, NEEDS_JS, error, hits, page

CACHE = "cache.enabled = true"
URL = "https://example.org/a"
SLOW = HITS | {"delay": 0.5}


async def test_the_cache_is_off_by_default(providers):
    free = providers.add("free")
    async with in_process(providers.config) as frugal:
        await asyncio.gather(*(frugal.call("search", query="q") for _ in range(2)))
        await frugal.call("search", query="q")
    assert len(free.requests) == 3


async def test_a_hit_is_labelled_and_free(providers):
    providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, CACHE) as frugal:
        first = await frugal.call("search", query="q")
        hit = (await frugal.call("search", query=" q ", provider="auto", max_cost_usd=0)).fields
    assert (hit["cached"], hit["provider_used"], hit["attempts"]) == (True, "paid", [])
    assert (hit["cost_usd"], hit["total_cost_usd"]) == (0, 0) and hit["cache_age_ms"] >= 0
    assert hit["results"] == first.fields["results"] and "cached" not in first.fields


async def test_keys_cover_all_that_changes_an_answer(providers):
    free = providers.add("free")
    variations = [
        {},
        {"query": "Q"},
        {"max_results": 6},
        {"freshness": "day"},
        {"language": "de"},
        {"include_domains": ["example.org"]},
        {"exclude_domains": ["b.org"]},
        {"provider": "free"},
    ]
    async with in_process(providers.config, CACHE) as frugal:
        for variation in variations * 2:
            await frugal.call("search", **{"query": "q"} | variation)
    assert len(free.requests) == len(variations)


async def test_formats_are_a_set_and_max_chars_applies_to_a_hit(providers):
    reader = providers.add("reader", page("word " * 100), capability="extract")
    async with in_process(providers.config, CACHE) as frugal:
        await frugal.call("extract", url=URL, formats=["text", "Markdown"])
        hit = await frugal.call("extract", url=URL, formats=["markdown", "TEXT"], max_chars=50)
    assert len(reader.requests) == 1 and hit.fields["chars_returned"] <= 50


@pytest.mark.parametrize(
    ("step", "layer"),
    [
        (EMPTY, ""),
        (error("permanent"), ""),
        (HITS, 'cache.search_ttl = "0"'),
        (HITS, 'cache.search_ttl = "1ms"'),
    ],
)
async def test_what_is_not_served_again(providers, clock, step, layer):
    free = providers.add("free", step)
    async with in_process(providers.config, CACHE, layer) as frugal:
        for _ in range(2):
            await frugal.call("search", query="q")
            clock.skip(0.01)
    assert len(free.requests) == 2


async def test_rendered_pages_are_never_stored(providers):
    providers.add("reader", NEEDS_JS, capability="extract")
    browser = providers.add("browser", page(), capability="browse")
    async with in_process(providers.config, CACHE) as frugal:
        for _ in range(2):
            await frugal.call("browse", url=URL)
            await frugal.call("execute", intent=URL)
    assert len(browser.requests) == 4


@pytest.mark.parametrize("bound", ["cache.max_entries = 2", "cache.max_mb = 1"])
async def test_the_least_recently_used_entry_goes_first(providers, bound):
    providers.add("reader", page("x" * 400_000), capability="extract")
    async with in_process(providers.config, CACHE, bound) as frugal:
        results = [await frugal.call("extract", url=URL + name) for name in "121312"]
    assert ["cached" in result.fields for result in results] == [0, 0, 1, 0, 1, 0]


async def test_execute_shares_entries_unless_it_has_a_priority(providers):
    providers.add("free")
    async with in_process(providers.config, CACHE) as frugal:
        results = [
            await frugal.call("search", query="kelp"),
            await frugal.call("execute", intent="search for kelp"),
            await frugal.call("execute", intent="search for kelp", priority="cheap"),
            await frugal.call("execute", intent="search for moss", priority="premium"),
            await frugal.call("execute", intent="search for moss"),
            await frugal.call("search", query="moss"),
        ]
    assert ["cached" in result.fields for result in results] == [0, 1, 0, 0, 0, 1]


async def test_a_reload_drops_only_what_the_new_policy_forbids(providers):
    providers.add("free", hits("https://bad.org/"), hits("https://good.org/"))
    async with in_process(providers.config, CACHE) as frugal:
        for query in ("first", "second"):
            await frugal.call("search", query=query)
        path = write_config(providers.config, CACHE, 'routing.domains.deny = ["bad.org"]')
        frugal.kernel.reload(load_config(path, environment()))
        assert "bad.org" not in (await frugal.call("search", query="first")).text
        assert (await frugal.call("search", query="second")).fields["cached"]


async def test_identical_calls_in_flight_share_one_request_and_one_bill(providers):
    paid = providers.add("paid", SLOW, cost_per_call=0.001)
    async with in_process(providers.config, CACHE, "routing.loop_limit = 2") as frugal:
        results = await asyncio.gather(*(frugal.call("search", query="q") for _ in range(8)))
    assert sorted(result.fields["total_cost_usd"] for result in results) == [0] * 7 + [0.001]
    assert len(paid.requests) == 1 and all(result.fields["results"] for result in results)


async def test_when_the_first_caller_cancels_the_next_gets_the_answer_and_the_bill(providers):
    paid = providers.add("paid", SLOW, cost_per_call=0.001)
    async with in_process(providers.config, CACHE) as frugal:
        first, *others = (asyncio.create_task(frugal.call("search", query="q")) for _ in range(3))
        await eventually(lambda: paid.requests)
        first.cancel()
        results = await asyncio.gather(*others)
    assert [result.fields["total_cost_usd"] for result in results] == [0.001, 0]
    assert len(paid.requests) == 1


async def test_one_callers_ceiling_does_not_bind_another(providers):
    providers.add("free", error("permanent", delay=0.3))
    providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, CACHE) as frugal:
        thrifty, generous = await asyncio.gather(
            frugal.call("search", query="q", max_cost_usd=0), frugal.call("search", query="q")
        )
    assert thrifty.is_error and generous.fields["provider_used"] == "paid"


async def test_nothing_is_bought_for_a_caller_who_wanted_only_free(providers):
    free = providers.add("free", error("permanent", delay=0.5))
    paid = providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, CACHE) as frugal:
        first = asyncio.create_task(frugal.call("search", query="q"))
        thrifty = asyncio.create_task(frugal.call("search", query="q", max_cost_usd=0))
        await eventually(lambda: free.requests)
        first.cancel()
        assert (await thrifty).is_error and not paid.requests


async def test_a_shared_request_ends_when_its_last_caller_leaves(providers):
    free = providers.add("free", HANG, timeout="60s")
    async with in_process(providers.config, CACHE) as frugal:
        calls = asyncio.gather(*(frugal.call("search", query="q") for _ in range(2)))
        await eventually(lambda: free.requests)
        calls.cancel()
        await eventually(lambda: not frugal.kernel._services.supervisor.pool("free").calls, 5)
        assert isinstance(calls.exception(), asyncio.CancelledError)


async def test_the_loop_guard_refuses_one_caller_before_anyone_is_paid(providers):
    paid = providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, "routing.loop_limit = 2") as frugal:
        results = [await frugal.call("search", "looping", query="q") for _ in range(3)]
        assert "loop guard: " in results[2].text and "change the arguments" in results[2].text
        assert len(paid.requests) == 2
        assert not (await frugal.call("search", "another", query="q")).is_error
        assert not (await frugal.call("search", "looping", query="q", max_results=9)).is_error


async def test_cache_hits_and_next_pages_are_not_a_loop(providers):
    providers.add("free")
    providers.add("browser", page("word " * 100), capability="browse")
    async with in_process(providers.config, CACHE, "routing.loop_limit = 1") as frugal:
        for _ in range(3):
            assert not (await frugal.call("search", query="q")).is_error
            assert not (await frugal.call("browse", url=URL, offset=50)).is_error


def test_the_loop_guard_forgets_when_its_window_passes():
    history, admitted = History(), []
    for now in (0, 1, 59, 60, 60.5, 61):
        admitted.append(not history.refusal(2, 60, now))
        if admitted[-1]:
            history.add(now, is_paid=False, answer=1)
    assert admitted == [True, True, False, True, False, True]


async def test_a_follower_inherits_neither_a_cancelled_callers_ceiling_nor_its_tool(providers):
    reader = providers.add("reader", NEEDS_JS | {"delay": 0.5}, capability="extract")
    providers.add("browser", page(), capability="browse", cost_per_call=0.001)
    async with in_process(providers.config, CACHE) as frugal:
        first = asyncio.create_task(frugal.call("extract", url=URL, max_cost_usd=0))
        follower = asyncio.create_task(frugal.call("execute", intent=URL))
        await eventually(lambda: reader.requests)
        first.cancel()
        assert (await follower).fields["provider_used"] == "browser"


async def test_a_follower_keeps_its_own_deadline(providers, clock):
    free = providers.add("free", HANG, HITS, timeout="5m")
    async with in_process(providers.config, CACHE, 'limits.call_timeout = "100s"') as frugal:
        first = asyncio.create_task(frugal.call("search", query="q"))
        await eventually(lambda: free.requests)
        clock.skip(50)
        follower = asyncio.create_task(frugal.call("search", query="q"))
        (flight,) = frugal.kernel._flights.values()
        await eventually(lambda: len(flight._waiting) == 2)
        clock.skip(50)
        assert not (await follower).is_error
        assert "deadline exceeded" in (await first).text and len(free.requests) == 2
