"""A ledger that 0.1.0 wrote opens whole, and stays fit for a 0.1.0 kernel that still runs."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from kernel.config import load_config
from kernel.ledger import Ledger, open_store, utc_day
from tests.frugal_cli.commands.kit import quick
from tests.kernel.ledger.test_shared_budgets import ledger_file, query
from tests.support.frugal import in_process, write_config

TABLES = ("charges", "spend", "health", "latency", "entries", "usage", "timings", "version")


@pytest.fixture(autouse=True)
def old_ledger(place):
    today = utc_day(time.time())
    dump = Path(__file__).with_name("ledger-0.1.0.sql").read_text("utf-8")
    dump = dump.replace("'2027-01-02'", f"'{today}'").replace("'2027-01'", f"'{today[:7]}'")
    write_config(place)
    if place:
        with psycopg.connect(place["ledger"]["url"], autocommit=True) as connection:
            connection.execute(dump)
    else:
        with closing(sqlite3.connect(ledger_file())) as connection:
            connection.executescript(f"PRAGMA journal_mode = WAL; {dump}")


def test_the_bill_is_the_one_that_0_1_0_gave():
    bill = quick("stats", "--json").json

    totals = ("calls", "wins", "errors", "spent_usd", "cache_hits", "cache_saved_usd", "saved_usd")
    assert [bill[name] for name in totals] == [7, 4, 3, 0.003, 1, 0.001, 0.002]
    assert [(row["median_ms"], row["p95_ms"]) for row in bill["providers"]] == [
        (340, 340),
        (11, 270),
    ]
    spent = {row["caller"]: row["spent_usd"] for row in bill["callers"]}
    assert spent == {"": 0, "ada": 0.002, "ci": 0.001}
    with closing(open_store(load_config())) as store:
        assert Ledger(store).snapshot(bill["until"]).health["free:4469b39ae7ec"].failures == 3


async def test_its_spending_counts_and_its_totals_outlive_its_entries(
    providers, place, monkeypatch
):
    monkeypatch.setattr("kernel.ledger.ledger.MAX_ENTRIES", 0)
    monkeypatch.setattr("kernel.ledger.ledger._KEEP_ENTRIES_S", -float("inf"))
    paid = providers.add("paid", cost_per_call=0.001)
    budget = 'http.tokens.ada = "ADA_TOKEN"\nbudget.callers.ada.daily_usd = 0.003'
    async with in_process(providers.config, place, budget) as frugal:
        for _ in range(3):
            await frugal.call("search", "ada", query="q")

    bill = quick("stats", "--json").json
    assert len(paid.requests) == 1 and query("SELECT COUNT(*) FROM entries") == [(1,)]
    assert (bill["calls"], bill["spent_usd"], bill["cache_hits"]) == (8, 0.004, 1)


def test_a_0_1_0_kernel_can_still_use_it():
    """That release refuses a higher version, and reads and writes whole rows by position."""
    assert query("SELECT number FROM version") == [(1,)]
    assert [len(query(f"SELECT * FROM {table}")[0]) for table in TABLES] == [
        6,
        5,
        6,
        4,
        11,
        9,
        6,
        1,
    ]
