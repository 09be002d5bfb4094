"""Cooldowns, the breaker and pacing."""

import asyncio

import pytest

from kernel.config import load_config
from kernel.config.values import Rate
from kernel.health import cooldowns
from kernel.health.latency import usual_worst_s, with_sample
from kernel.health.pacing import Pacer
from kernel.ledger.records import Health, Latency
from protocol.errors import Cause, ErrorKind, Failure
from tests.support.frugal import in_process
from tests.support.scripted import HITS, error, outcomes


def fail(record, at, cause=Cause.PROVIDER, started=None, **details):
    failure = Failure(ErrorKind.TRANSIENT, "", cause, **details)
    return cooldowns.after_failure(record, failure, load_config().routing, started or at, at)


def test_the_third_failure_in_a_row_opens_the_breaker():
    twice = fail(fail(Health(), 1), 2)
    assert (twice.cooldown_until, fail(twice, 3).cooldown_until) == (0, 63)


def test_calls_that_fail_together_count_once():
    once = fail(Health(), 5, started=1)
    assert fail(fail(once, 6, started=1), 7, started=1) == once


def test_each_failed_probe_doubles_the_cooldown_up_to_ten_minutes():
    record, lengths = Health(failures=2), []
    for at in range(1000, 7000, 1000):
        record = fail(record, at)
        lengths.append(record.cooldown_until - at)
    assert lengths == [60, 120, 240, 480, 600, 600]


@pytest.mark.parametrize(
    ("cause", "retry_after_s", "length_s"),
    [
        (Cause.RATE_LIMIT, 1, 1),
        (Cause.RATE_LIMIT, None, 60),
        (Cause.QUOTA, None, 3600),
        (Cause.QUOTA, 7200, 7200),
        (Cause.QUOTA, 10**9, 86400),
        (Cause.AUTH, None, 3600),
        (Cause.BLOCKED, None, 60),
    ],
)
def test_a_cooldown_lasts_as_long_as_its_cause_warrants(cause, retry_after_s, length_s):
    assert fail(Health(), 10, cause, retry_after_s=retry_after_s).cooldown_until == 10 + length_s


def test_an_answer_that_was_already_on_its_way_does_not_end_a_cooldown():
    cooling = fail(Health(), 10, Cause.QUOTA)
    assert cooldowns.after_success(cooling, started_at=9, now=11) == cooling
    assert not cooldowns.after_success(cooling, started_at=4000, now=4001).cooldown_until


def test_the_usual_worst_follows_history():
    latency = Latency()
    assert usual_worst_s(latency, 3) == 3
    for sample_ms in [900, 1100] * 50:
        latency = with_sample(latency, sample_ms)
    assert 1.1 < usual_worst_s(latency, 3) < 1.6


def test_a_known_rate_is_paced_and_a_long_wait_is_refused():
    pacer = Pacer()
    waits = [pacer.book(Rate(2, 1), now=0, longest_wait_s=2.5) for _ in range(7)]
    assert waits == [0, 0, 1.05, 1.05, 2.1, 2.1, None]


async def test_a_call_over_the_rate_limit_is_told_when_the_next_slot_is(providers):
    providers.add("paced", HITS, rate_limit="1/4h")
    async with in_process(providers.config) as frugal:
        assert not (await frugal.call("search", query="first")).is_error
        refused = await frugal.call("search", query="second")
    assert "rate limited: the next free slot is in 4 h" in refused.text


async def test_a_new_kernel_knows_of_a_spent_quota_until_the_key_changes(providers):
    keyed = providers.add("keyed", error("permanent", "quota"), HITS, api_key_env="KEY")
    providers.add("backup")
    winners = []
    for key in ("old-key", "old-key", "new-key"):
        async with in_process(providers.config, env={"KEY": key}) as frugal:
            winners.append((await frugal.call("search", query="q")).fields["provider_used"])
    assert winners == ["backup", "backup", "keyed"] and len(keyed.requests) == 2


async def test_after_a_cooldown_one_call_probes_for_all(providers, clock):
    flaky = providers.add("flaky", *[error("permanent")] * 3, HITS | {"delay": 0.5})
    providers.add("backup", cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        for _ in range(3):
            await frugal.call("search", query="q", provider="flaky")
        assert (
            "repeated failures" in (await frugal.call("search", query="q", provider="flaky")).text
        )
        clock.skip(frugal.kernel.config.routing.cooldown)
        await asyncio.gather(*(frugal.call("search", query="q") for _ in range(5)))
        assert len(flaky.requests) == 4
        assert outcomes(await frugal.call("search", query="q")) == [("flaky", "won")]


async def test_a_sites_faults_never_cooldown_the_provider(providers):
    reader = providers.add("reader", error("permanent", "target"), capability="extract")
    async with in_process(providers.config) as frugal:
        for _ in range(6):
            await frugal.call("extract", url="https://example.org/")
    assert len(reader.requests) == 6


async def test_a_short_rate_limit_is_waited_out_when_there_is_nobody_else(providers):
    providers.add("only", error("transient", "rate_limit", retry_after_s=1), HITS, cost_per_call=1)
    async with in_process(providers.config) as frugal:
        assert (await frugal.call("search", query="q")).is_error
        assert outcomes(await frugal.call("search", query="q")) == [("only", "won")]
