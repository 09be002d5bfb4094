"""Each named caller's budgets hold, and stop nobody else."""

import asyncio
import time
from contextlib import AsyncExitStack, closing

import pytest

from kernel.config import ConfigError, build_config, load_config
from kernel.ledger import Batch, Charge, Ledger, new_id, open_store, utc_day
from tests.frugal_cli.commands.kit import frugal as run_frugal
from tests.kernel.ledger.test_shared_budgets import ledger_file
from tests.support.frugal import in_process, write_config
from tests.support.http_kernel import TOKEN, http_kernel
from tests.support.scripted import HITS, error

pytestmark = pytest.mark.quick

TOKENS = {"http": {"tokens": {"ada": "ADA_TOKEN", "ci": "CI_TOKEN"}}}


def budgets(**callers):
    return TOKENS | {"budget": {"callers": callers}}


async def test_three_kernels_send_exactly_what_each_caller_may_spend(providers, place):
    paid = providers.add("paid", HITS | {"delay": 0.05}, cost_per_call=0.001, timeout="60s")
    limits = budgets(ada={"daily_usd": 0.007}, ci={"daily_usd": 1, "monthly_usd": 0.011})
    async with AsyncExitStack() as stack:
        layers = (providers.config, limits, place)
        kernels = [await stack.enter_async_context(in_process(*layers)) for _ in range(3)]
        calls = [(each, who) for _ in range(10) for each in kernels for who in ("ada", "ci#2", "x")]
        results = await asyncio.gather(*(k.call("search", who, query="q") for k, who in calls))
    refused = [result.text for result in results if result.is_error]
    assert len(paid.requests) == 7 + 11 + 30 and len(refused) == 23 + 19
    assert sum("caller ada daily budget reached ($0.007 of $0.007" in t for t in refused) == 23
    assert sum("caller ci monthly budget reached" in text for text in refused) == 19


async def test_over_http_the_token_decides_whose_budget_pays(providers):
    providers.add("paid", cost_per_call=0.001)
    tokens = {"ADA_TOKEN": "a" * 24, "CI_TOKEN": "c" * 24}
    limits = budgets(ada={"daily_usd": 0.001}, **{"127.0.0.1": {"daily_usd": 0}})
    async with http_kernel(providers.config, limits, env=tokens) as kernel:
        order = ("a" * 24, "a" * 24, "c" * 24, TOKEN)
        results = [await kernel.call("search", token=token, query="q") for token in order]
        assert "has no effect" not in kernel.log
    assert [bool(result.get("isError")) for result in results] == [False, True, False, True]


async def test_last_months_spend_does_not_count_and_the_caller_is_warned(providers):
    providers.add("paid", cost_per_call=0.4)
    layers = (providers.config, budgets(ada={"monthly_usd": 1}))
    old = Charge(new_id(), utc_day(time.time() - 32 * 86400), "paid", "ada", 10**9)
    with closing(open_store(load_config(write_config(*layers)))) as store:
        Ledger(store).write(Batch([old], [], {}, {}), old.day)
    async with in_process(*layers) as frugal:
        results = [await frugal.call("search", who, query="q") for who in ("ada", "ada", "ci")]
        meters = await frugal.kernel.budgets()
    warning = "$0.80 of $1 spent of the caller ada monthly budget"
    assert [result.fields.get("warnings") for result in results] == [None, [warning], None]
    assert [(m.caller, m.used) for m in meters] == [(None, 1_200_000_000), ("ada", 800_000_000)]


async def test_without_a_ledger_only_callers_with_a_budget_are_refused(providers):
    ledger_file().write_bytes(b"")
    providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, budgets(ada={"daily_usd": 1})) as frugal:
        assert "cannot be checked" in (await frugal.call("search", "ada", query="q")).text
        assert not (await frugal.call("search", "ci", query="q")).is_error


async def test_a_shared_request_does_not_hand_one_callers_refusal_to_another(providers):
    providers.add("free", error("permanent", delay=0.2))
    paid = providers.add("paid", cost_per_call=0.001)
    layers = (providers.config, budgets(ada={"daily_usd": 0}), "cache.enabled = true")
    async with in_process(*layers) as frugal:
        ada, ci = await asyncio.gather(
            *(frugal.call("search", n, query="q") for n in ("ada", "ci"))
        )
    assert (ada.is_error, ci.is_error, len(paid.requests)) == (True, False, 1)


@pytest.mark.parametrize(
    ("callers", "problem"),
    [
        ({"ada": 1}, "budget.callers.ada must be a table"),
        ({"ada": {"daily": 1}}, "did you mean daily_usd"),
        ({"ada": {"daily_usd": -1}}, "ada.daily_usd must be a number of dollars"),
        ({"ada": {}, "ADA": {}}, "second table for ada"),
        ({"a#b": {}}, "needs another name"),
    ],
)
def test_a_bad_budget_is_refused(callers, problem, tmp_path):
    with pytest.raises(ConfigError, match=problem):
        build_config(budgets(**callers), tmp_path / "own.toml")


def test_a_misspelt_caller_is_refused_by_config_set_but_only_warned_of_in_the_file():
    write_config(TOKENS)
    assert (
        "did you mean ada?" in run_frugal("config", "set", "budget.callers.adda.daily_usd", "1").err
    )
    assert run_frugal("config", "set", "budget.callers.Ada.daily_usd", "1").status == 0
    assert load_config().budget.callers["ada"].daily_usd == 10**9

    assert run_frugal("config", "unset", "http.tokens.ada").status == 0
    assert "has no effect" in str(load_config().warnings[0])
