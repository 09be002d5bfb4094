"""A working day of searches with no key, against the providers' quotas, on a simulated clock."""

import time
from collections import Counter
from itertools import pairwise

from kernel.health.pacing import Pacer
from tests.support.frugal import in_process
from tests.support.providers.pooled import Quota, firecrawl_cap, keenable_cap, tavily_cap

HOUR_S, DAY_S = 3600, 86_400
SEARCHES, HOURS = 2000, 8
CHAIN = ("youcom-free", "tavily-free", "firecrawl-free", "keenable")
LAST_RESORTS = ("marginalia", "wikipedia", "serper")


async def test_two_thousand_searches_are_all_answered_by_broad_providers_for_nothing(
    providers, monkeypatch
):
    # Workers and time-outs keep the real clock. Quotas, cooldowns and pacing get the day's.
    skipped_s, real_time, book = 0.0, time.time, Pacer.book
    monkeypatch.setattr(time, "time", lambda: real_time() + skipped_s)
    monkeypatch.setattr(
        Pacer, "book", lambda self, rate, now, longest: book(self, rate, now + skipped_s, longest)
    )
    youcom, tavily, firecrawl, keenable = (providers[name] for name in CHAIN)
    spent = {
        "youcom-free": Quota(100, DAY_S).guard(youcom, lambda _: youcom.faults["quota"]),
        # These two publish no figure, so theirs are small.
        "tavily-free": Quota(20, HOUR_S).guard(tavily, tavily_cap),
        "firecrawl-free": Quota(50, DAY_S).guard(firecrawl, firecrawl_cap),
        "keenable": Quota(1000, HOUR_S).guard(keenable, keenable_cap),
    }
    workers = {name: providers[name].table | {"timeout": "40s"} for name in CHAIN + LAST_RESORTS}
    config = {"routing": {"hedge_after": "0"}, "workers": workers}

    answered = Counter()
    async with in_process(config, env=providers["serper"].env) as frugal:
        for number in range(SEARCHES):
            skipped_s = number * HOURS * HOUR_S / SEARCHES
            answer = (await frugal.call("search", query=f"tides {number}", max_results=1)).fields
            assert (len(answer["results"]), answer["total_cost_usd"]) == (1, 0)
            answered[answer["provider_used"]] += 1

    assert answered == dict(zip(CHAIN, (100, 160, 50, 1690), strict=True))
    assert [providers[name].requests for name in LAST_RESORTS] == [0, 0, 0]
    # One refusal starts each cooldown. You.com names no reset, so its cooldown is an hour.
    refusals = {name: len(quota.refused_at) for name, quota in spent.items()}
    assert refusals == dict(zip(CHAIN, (HOURS, HOURS, 1, 0), strict=True))
    assert all(b - a >= HOUR_S for a, b in pairwise(spent["youcom-free"].refused_at))
