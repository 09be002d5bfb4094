"""Seeded random chains, policies and faults, through real workers. The money rules always hold."""

import random
import time
from collections import Counter

import pytest

from kernel.billing.money import to_nanos
from kernel.config import load_config
from kernel.ledger.records import Health
from tests.support.frugal import environment, eventually, in_process, write_config
from tests.support.scripted import EMPTY, HANG, HITS, error

NAMES = ("a", "b", "c", "d")
DEADLINE_S = 0.6
STEPS = [
    *[HITS, EMPTY, error("permanent"), error("unknown")] * 3,
    HANG,
    HITS | {"delay": 0.1},
    error("transient"),
    error("transient", cost_uncertain=True),
    error("fatal", "target"),
    error("permanent", "auth"),
    error("transient", "rate_limit", retry_after_s=0.05),
    error("permanent", "declined"),
    lambda request: error("permanent", "target", cost_usd=request["max_cost_usd"]),
]


def random_config(rng):
    workers = {
        name: {
            "cost_per_call": rng.choice([0, 0, 0.001, 0.002, 0.005]),
            "timeout": rng.choice(["250ms", "5s"]),
            "narrow": rng.random() < 0.2,
        }
        for name in NAMES
    }
    policy = {
        "strategy": rng.choice(["cheap", "fast", "premium"]),
        "order": rng.sample(NAMES, rng.randint(0, 2)),
        "deny": rng.sample(NAMES, rng.randint(0, 1)),
    }
    return {
        "workers": workers,
        "routing": {"search": policy, "hedge_after": rng.choice(["0", "50ms"])},
        "limits": {"call_timeout": f"{DEADLINE_S}s", "retries": rng.randint(0, 2)},
    }


@pytest.mark.parametrize("seed", range(2))
async def test_whatever_the_chain_and_the_faults(providers, seed):
    rng, seen = random.Random(seed), Counter()
    scripted = {name: providers.add(name) for name in NAMES}
    async with in_process(providers.config) as frugal:
        services = frugal.kernel._services
        for name in NAMES:
            await frugal.call("search", query="warm", provider=name)
        for number in range(80):
            config = load_config(write_config(providers.config, random_config(rng)), environment())
            frugal.kernel.reload(config)
            cooling = set(rng.sample(NAMES, rng.randint(0, 1)))
            for name, provider in config.workers.items():
                health = Health(1, 1, time.time() + 99, "quota") if name in cooling else Health()
                services.ledger.record_health(
                    provider.account, health._replace(changed_at=time.time())
                )
            for provider in scripted.values():
                provider.steps = rng.choices(STEPS, k=3)
            ceiling = rng.choice([None, None, 0, 0.001, 0.003, 0.006])
            pin = rng.choice([None] * 5 + [*NAMES])

            query = f"call {number}"
            result = await frugal.call("search", query=query, max_cost_usd=ceiling, provider=pin)

            attempts, total = result.fields["attempts"], to_nanos(result.fields["total_cost_usd"])
            assert total == sum(to_nanos(attempt["cost_usd"]) for attempt in attempts)
            assert ceiling is None or total <= to_nanos(ceiling)
            # The deadline holds: the attempts that it bounds would take 5 s or for ever.
            assert result.fields["latency_ms"] < 4000
            for name, provider in scripted.items():
                sent = [r for r in provider.requests if r["params"]["query"] == query]
                price = config.workers[name].cost_per_call
                barred = name in cooling or name in config.routing.search.deny
                barred |= pin not in (None, name)
                barred |= ceiling is not None and price > to_nanos(ceiling)
                assert len(sent) <= (0 if barred else 1 if price else 3), (number, name)
                assert all(request["timeout_ms"] <= DEADLINE_S * 1000 for request in sent)
            seen[result.is_error, min(len(attempts), 2)] += 1
        await eventually(lambda: not any(pool.calls for pool in services.supervisor.pools.values()))
    assert len(seen) >= 5, "the random cases no longer cover failover and failure"
