"""A narrow index's hits end the chain only if they cover the query."""

import pytest

from tests.support.frugal import in_process
from tests.support.scripted import EMPTY, HITS, error, hits, outcomes

ON_TOPIC = hits("https://example.org/tides")
OFF_TOPIC = hits("https://example.org/moths")


async def search(providers, **arguments):
    async with in_process(providers.config) as frugal:
        return await frugal.call("search", query="tides", **arguments)


async def test_weak_hits_move_on_and_the_receipt_says_why(providers):
    providers.add("small", OFF_TOPIC, narrow=True)
    providers.add("broad", HITS, cost_per_call=0.001)
    result = await search(providers)
    assert outcomes(result) == [("small", "weak"), ("broad", "won")]
    assert "match the query poorly" in result.fields["attempts"][0]["reason"]
    assert "- small: weak, $0, " in result.text and "match the query poorly" in result.text
    assert "moths" not in result.text and not result.fields.get("warnings")


async def test_hits_that_cover_the_query_end_the_chain(providers):
    providers.add("small", ON_TOPIC, narrow=True)
    providers.add("broad", cost_per_call=0.001)
    assert outcomes(await search(providers)) == [("small", "won")]


@pytest.mark.parametrize("later", [EMPTY, HITS, error("permanent"), error("fatal", "target")])
async def test_the_first_weak_hits_are_the_last_resort(providers, later):
    providers.add("nothing", EMPTY)
    providers.add("small", OFF_TOPIC, narrow=True)
    providers.add("later", later, narrow=True)
    result = await search(providers)
    assert len(outcomes(result)) == 3 and result.fields["provider_used"] == "small"
    assert result.fields["results"][0]["url"] == "https://example.org/moths"
    assert "match the query poorly" in result.fields["warnings"][0]


@pytest.mark.parametrize("limit", [{"provider": "small"}, {"max_cost_usd": 0}])
async def test_weak_hits_do_not_get_past_a_pin_or_a_ceiling(providers, limit):
    providers.add("small", OFF_TOPIC, narrow=True)
    providers.add("broad", cost_per_call=0.001)
    result = await search(providers, **limit)
    assert outcomes(result) == [("small", "weak")]
    assert 'provider="broad"' in result.fields["warnings"][0]


async def test_weak_hits_that_were_paid_for_bring_no_second_bill(providers):
    providers.add("small", OFF_TOPIC, narrow=True, cost_per_call=0.001)
    providers.add("broad", cost_per_call=0.005)
    assert outcomes(await search(providers)) == [("small", "weak")]


async def test_weak_hits_are_not_cached_and_cause_no_cooldown(providers):
    small = providers.add("small", OFF_TOPIC, narrow=True)
    async with in_process(providers.config, "cache.enabled = true") as frugal:
        for _ in range(5):
            assert outcomes(await frugal.call("search", query="tides")) == [("small", "weak")]
    assert len(small.requests) == 5
