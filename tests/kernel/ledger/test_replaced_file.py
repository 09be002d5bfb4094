"""Removing or replacing `ledger.db` under a running kernel neither splits nor resets a budget."""

from contextlib import closing

import pytest

from kernel.ledger import SqliteStore
from tests.kernel.ledger.test_shared_budgets import ledger_file
from tests.support.frugal import eventually, in_process
from tests.support.raw_client import RawClient, tool_call

BUDGET = "budget.daily_usd = 0.006"


def remove_the_file_alone():
    ledger_file().unlink()


def remove_all_its_files():
    for path in ledger_file().parent.glob("ledger.db*"):
        path.unlink()


def move_another_into_its_place():
    other = ledger_file().with_name("other.db")
    with closing(SqliteStore(other)) as store:
        store.run("SELECT 1")
    other.replace(ledger_file())


def query(sql):
    with closing(SqliteStore(ledger_file())) as store:
        return store.run(sql)


def answers(client, calls):
    results = (client.ask(tool_call("search", query="q"))["result"] for _ in range(calls))
    return sum(not result.get("isError") for result in results)


@pytest.mark.parametrize(
    "lose", [remove_the_file_alone, remove_all_its_files, move_another_into_its_place]
)
async def test_running_and_new_kernels_go_on_sharing_what_is_left(providers, lose, caplog):
    paid = providers.add("paid", cost_per_call=0.001)
    layers = (providers.config, BUDGET)
    with RawClient(*layers) as other:
        async with in_process(*layers) as one:
            assert not (await one.call("search", query="q")).is_error and answers(other, 1) == 1
            lose()
            assert not (await one.call("search", query="q")).is_error and answers(other, 1) == 1
            async with in_process(*layers) as new:
                for frugal in (new, one) * 3:
                    await frugal.call("search", query="q")
        assert answers(other, 2) == 0
    assert len(paid.requests) == 6
    assert query("SELECT SUM(amount) FROM spend") == [(6_000_000,)]
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert "was removed or replaced while in use" in caplog.text


@pytest.mark.parametrize("lose", [remove_the_file_alone, remove_all_its_files])
async def test_an_idle_kernel_carries_its_spending_over_to_the_new_file(providers, lose):
    providers.add("paid", cost_per_call=0.001)
    with RawClient(providers.config, BUDGET) as idle:
        assert answers(idle, 4) == 4
        await eventually(lambda: query("SELECT COUNT(*) FROM entries") == [(4,)])
        lose()
        await eventually(lambda: query("SELECT SUM(amount) FROM spend") == [(4_000_000,)])
        assert query("PRAGMA integrity_check") == [("ok",)]


async def test_removing_only_the_write_ahead_log_stops_budgeted_calls(providers):
    providers.add("paid", cost_per_call=0.001)
    async with in_process(providers.config, BUDGET) as frugal:
        await frugal.call("search", query="q")
        ledger_file().with_name("ledger.db-wal").unlink()
        assert "ledger.db-wal was removed" in (await frugal.call("search", query="q")).text
