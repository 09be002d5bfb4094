"""The order of a chain and the steps between attempts, as functions of values."""

from pathlib import Path

import pytest

from kernel import chain, steps
from kernel.billing.money import format_usd, to_dollars, to_nanos
from kernel.call import Call
from kernel.chain import ProviderSnapshot
from kernel.config.loading import build_config
from kernel.ledger.records import Latency
from protocol.errors import Cause, ErrorKind, Failure
from protocol.params import SearchParams

KEYS = ("SERPER_API_KEY", "YDC_API_KEY", "BRAVE_API_KEY", "EXA_API_KEY", "TAVILY_API_KEY")
FREE = ["youcom-free", "tavily-free", "firecrawl-free", "keenable", "marginalia", "wikipedia"]


@pytest.fixture
def configured(tmp_path):
    def build(keys=KEYS, **policy):
        environment = {"FRUGAL_HOME": str(tmp_path), **dict.fromkeys(keys, "key")}
        return build_config({"routing": {"search": policy}}, Path("user.toml"), environment)

    return build


def order(config, strategy="", latency=None, **filters):
    call = Call(SearchParams("q", **filters), strategy=strategy)
    providers = chain.providers_for(config, call, ["search"])
    candidates = chain.plan(config, call, providers, ProviderSnapshot(0, latency=latency or {}))
    return [candidate.provider.name for candidate in candidates if not candidate.skip]


def test_cheap_is_by_price_and_equals_keep_the_files_order(configured):
    assert order(configured()) == [*FREE, "serper", "youcom", "brave", "exa", "tavily"]


def test_a_provider_without_its_key_is_in_no_chain(configured):
    assert order(configured(keys=())) == FREE


def test_premium_is_dearest_first(configured):
    assert order(configured(strategy="premium"))[:4] == ["tavily", "exa", "youcom", "brave"]


def test_fast_is_by_latency_and_by_price_without_history(configured):
    config = configured(strategy="fast")
    history = {"brave": Latency(9, 80), "serper": Latency(9, 300), "exa": Latency(1, 5)}
    assert order(config) == order(configured())
    assert order(config, latency=history)[:3] == ["brave", "serper", "youcom-free"]


def test_order_goes_first_and_deny_beats_it(configured):
    config = configured(order=["Exa", "brave"], deny=["brave"])
    assert order(config) == ["exa", *FREE, "serper", "youcom", "tavily"]


def test_a_priority_overrides_strategy_and_order_but_never_deny(configured):
    config = configured(order=["serper"], deny=["tavily"])
    assert order(config, strategy="premium")[0] == "exa"


def test_a_provider_that_ignores_a_filter_goes_behind_those_that_do_not(configured):
    assert order(configured(), freshness="day")[-2:] == ["marginalia", "wikipedia"]


@pytest.mark.parametrize(
    ("cause", "retry_after_s", "used", "time_left_s", "delay_s"),
    [
        (Cause.PROVIDER, None, 0, 9, 0.2),
        (Cause.PROVIDER, None, 1, 9, 0.8),
        (Cause.PROVIDER, None, 2, 9, None),
        (Cause.RATE_LIMIT, 5, 0, 9, 5),
        (Cause.RATE_LIMIT, 5.1, 0, 9, None),
        (Cause.RATE_LIMIT, 3, 0, 2, None),
        (Cause.QUOTA, None, 0, 9, None),
    ],
)
def test_when_a_free_provider_is_retried(
    configured, cause, retry_after_s, used, time_left_s, delay_s
):
    failure = Failure(ErrorKind.TRANSIENT, "", cause, retry_after_s=retry_after_s)
    free = configured().workers["wikipedia"]
    assert steps.retry_delay(free, failure, used, 2, time_left_s) == delay_s


def test_money_is_exact():
    assert to_dollars(to_nanos(0.1) + to_nanos(0.2)) == 0.3
    assert [format_usd(to_nanos(d)) for d in (0.00075, 1.5, 20, -5)] == [
        "$0.00075",
        "$1.50",
        "$20",
        "-$5",
    ]
