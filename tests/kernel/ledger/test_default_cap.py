"""With no budget of the user's own, spending stops at $5 a day, with or without a ledger."""

import asyncio
import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from kernel.config import build_config
from tests.frugal_cli.commands.kit import frugal as run_frugal
from tests.kernel.ledger.test_shared_budgets import ledger_file, query
from tests.support.frugal import eventually, in_process, mcp_client, write_config
from tests.support.scripted import HITS, error

FIVE = 5 * 10**9


@pytest.mark.parametrize(
    ("budget", "daily", "is_default"),
    [
        ({}, FIVE, True),
        ({"monthly_usd": "none"}, FIVE, True),
        ({"callers": {"attached": {"daily_usd": 1}}}, FIVE, True),
        ({"daily_usd": 5}, FIVE, False),
        ({"daily_usd": 0}, 0, False),
        ({"daily_usd": " None "}, None, False),
        ({"monthly_usd": 500}, None, False),
    ],
)
def test_only_a_budget_over_everything_replaces_it(budget, daily, is_default, tmp_path):
    config = build_config({"budget": budget}, tmp_path / "own.toml")
    assert (config.budget.daily_usd, config.has_default_budget) == (daily, is_default)


@pytest.mark.parametrize("which", [0, 1], ids=["raise", "lift"])
@pytest.mark.parametrize("elsewhere", [False, True], ids=["usual file", "--config"])
async def test_the_commands_in_the_refusal_work_at_once(providers, tmp_path, which, elsewhere):
    paid = providers.add("paid", cost_per_call=2)
    args = ["--config", str(write_config(providers.config, home=tmp_path / "a b"))] * elsewhere
    async with mcp_client(providers.config, args=args) as client:

        async def search():
            return await client.call_tool("frugal__search", {"query": "q"})

        results = [await search() for _ in range(3)]
        refusal = results[2].content[0].text
        assert "daily budget reached ($4 of $5 spent)" in refusal and len(paid.requests) == 2
        command = re.findall(r"`frugal (config [^`]+)`", refusal)[which]
        assert (await asyncio.to_thread(run_frugal, *shlex.split(command))).status == 0
        assert "Receipt: paid" in (await search()).content[0].text


async def test_the_higher_cap_that_is_offered_leaves_room(providers):
    providers.add("paid", cost_per_call=30)
    async with in_process(providers.config) as frugal:
        assert "budget.daily_usd 60`" in (await frugal.call("search", query="q")).text


async def test_without_a_ledger_each_kernel_holds_it_in_memory(providers):
    ledger_file().write_bytes(b"not a database, " * 500)
    paid = providers.add("paid", error("permanent"), HITS, cost_per_call=1)
    async with in_process(providers.config) as frugal:
        await frugal.call("search", query="q")  # It is not billed, so it does not count.
        results = await asyncio.gather(*(frugal.call("search", query="q") for _ in range(20)))
    refused = [result.text for result in results if result.is_error]
    assert len(paid.requests) == 1 + 5 and len(refused) == 15
    assert all("($5 of $5 spent). This is the default budget" in text for text in refused)


async def test_an_outage_neither_resets_it_nor_loses_what_was_spent_meanwhile(providers):
    paid = providers.add("paid", cost_per_call=1)
    async with in_process(providers.config) as frugal:

        async def answers(calls):
            return sum(
                [not (await frugal.call("search", query="q")).is_error for _ in range(calls)]
            )

        assert await answers(2) == 2
        with closing(sqlite3.connect(ledger_file(), isolation_level=None)) as lock:
            lock.execute("BEGIN IMMEDIATE")
            assert await answers(5) == 3
        await eventually(lambda: query("SELECT SUM(amount) FROM spend") == [(FIVE,)])
        assert await answers(2) == 0
    assert len(paid.requests) == 5


def test_config_show_gives_the_daily_budget_in_force():
    def shown():
        return run_frugal("config", "show", "budget", "--json").json["budget.daily_usd"]["value"]

    assert shown() == 5
    write_config("budget.monthly_usd = 10")
    assert shown() is None  # as 0.1.0 printed it
