"""An outage that shows only as time-outs must not leave the free provider cooling down."""

import pytest

from tests.support.frugal import in_process
from tests.support.scripted import HITS, error, outcomes

SILENT = error("transient", message="timed out")
ONE_TRY = 'limits.retries = 0\nrouting.hedge_after = "0"\nrouting.failure_threshold = 2'


@pytest.mark.parametrize(
    ("paid_steps", "next_provider"),
    [([HITS, SILENT, HITS], "free"), ([HITS], "paid")],
    ids=["both failed", "only the free one failed"],
)
async def test_an_answer_clears_those_that_failed_with_it(providers, paid_steps, next_provider):
    providers.add("free", SILENT, SILENT, HITS)
    providers.add("paid", *paid_steps, cost_per_call=0.001)
    async with in_process(providers.config, ONE_TRY) as frugal:
        results = [await frugal.call("search", query="q") for _ in range(4)]
    assert outcomes(results[2]) == [("paid", "won")]  # Only the free one's circuit was open.
    assert outcomes(results[3]) == [(next_provider, "won")]


async def test_an_answer_from_a_provider_that_never_failed_clears_nobody(providers):
    providers.add("first", SILENT)
    providers.add("second", SILENT)
    providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, ONE_TRY) as frugal:
        for _ in range(2):
            await frugal.call("search", query="q", max_cost_usd=0)
        results = [await frugal.call("search", query="q") for _ in range(2)]
    assert [outcomes(result) for result in results] == [[("paid", "won")]] * 2


@pytest.mark.parametrize("cause", ["rate_limit", "quota", "auth", "blocked"])
async def test_a_cooldown_that_the_provider_asked_for_stays(providers, cause):
    free = providers.add("free", SILENT, error("permanent", cause, retry_after_s=600), HITS)
    providers.add("paid", SILENT, HITS, cost_per_call=0.001)
    async with in_process(providers.config, ONE_TRY) as frugal:
        await frugal.call("search", query="q")  # They fail together.
        await frugal.call("search", query="q", provider="free")
        results = [await frugal.call("search", query="q") for _ in range(2)]
    assert [outcomes(result) for result in results] == [[("paid", "won")]] * 2
    assert len(free.requests) == 2
