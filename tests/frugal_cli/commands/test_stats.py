import csv
import math
import time
from collections import Counter
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_cli.commands.stats import first_day, last_day
from kernel import format_usd
from kernel.ledger import utc_day
from kernel.ledger.summary import percentile
from plugin.ladder import bill as model_bill
from plugin.ladder.prices import money
from tests.frugal_cli.commands.kit import frugal, providers, quick
from tests.frugal_cli.commands.ledgers import PLUGIN_RUN, attempts, record
from tests.support.frugal import ALLOW_LOOPBACK, in_process, write_config
from tests.support.postgres import Postgres


def stats(*options):
    return quick("stats", "--json", *options).json


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request):
    if request.param == "sqlite":
        yield
        return
    with Postgres() as server:
        write_config({"ledger": {"url": server.new_database()}})
        yield


def test_the_bill_by_provider(either_store):
    record(
        attempts(18, "serper", usd=0.001, latency_ms=200),
        attempts(2, "serper", "empty", usd=0.001, latency_ms=1500, days_ago=1),
        attempts(5, "serper", "error", latency_ms=3),
        attempts(4, "serper", "cached", saved=1_000_000),
    )

    assert stats()["providers"] == [
        {
            "capability": "search",
            "provider": "serper",
            "calls": 25,
            "wins": 18,
            "empty": 2,
            "errors": 5,
            "spent_usd": 0.02,
            "cache_hits": 4,
            "cache_saved_usd": 0.004,
            "median_ms": 200,
            "p95_ms": 1500,
        }
    ]
    assert "search serper 25 18 5 200 ms 1.5 s $0.02" in " ".join(quick("stats").out.split())


async def test_the_bill_agrees_with_the_receipts(searxng, serper, site):
    searxng.fail("outage")
    settings = "[cache]\nenabled = true\n[limits]\nretries = 0\n[budget]\nmonthly_usd = 1"
    layers = (ALLOW_LOOPBACK, providers(searxng, serper), settings)
    async with in_process(*layers, env=serper.env) as tools:
        paid = [await tools.call("search", query="tides") for _ in range(3)]
        page = (await tools.call("extract", url=site.url("/"), max_chars=300)).fields

    bill = stats()

    assert bill["spent_usd"] == sum(result.fields["total_cost_usd"] for result in paid) == 0.001
    assert (bill["calls"], bill["wins"], bill["errors"]) == (3, 2, 1)
    assert (bill["cache_hits"], bill["cache_saved_usd"]) == (2, 0.002)
    assert bill["chars_kept_out"] == page["chars_total"] - page["chars_returned"] > 0
    assert bill["budgets"][0]["left_usd"] == 0.999


def test_savings_count_only_answers_and_only_at_the_cheapest_paid_price():
    record(*(attempts(10, "searxng", outcome) for outcome in ("won", "empty", "error")))

    [saving] = stats()["savings"]

    assert (saving["baseline"], saving["answers"], saving["saved_usd"]) == ("serper", 10, 0.01)
    assert stats("--baseline", "brave")["saved_usd"] == 0.05
    assert quick("stats", "--baseline", "searxng").status == 2


def test_paying_more_than_the_baseline_is_a_loss():
    record(attempts(2, "tavily", usd=0.008), attempts(1, "tavily", "error", usd=0.008))

    assert stats()["saved_usd"] == -0.022
    assert "-$0.022" in quick("stats").out


def test_the_baseline_is_credited_with_its_own_free_calls():
    write_config({"workers": {"serper": {"free_calls_per_month": 8}}})
    record(attempts(10, "searxng"))

    assert stats()["saved_usd"] == 0.002


def test_what_a_crash_left_reserved_is_spent_even_by_a_provider_that_is_gone():
    record(attempts(10, "searxng"))
    record(attempts(1, "serper", usd=0.001), attempts(1, "gone", usd=0.004), with_entries=False)

    assert (stats()["spent_usd"], stats()["saved_usd"]) == (0.005, 0.005)


def test_with_stats_off_only_spend_is_kept_and_no_saving_is_claimed(serper):
    write_config(providers(serper))
    off = serper.env | {"FRUGAL_STATS": "off"}
    frugal("search", "tides", env=off)

    bill = stats()

    assert (bill["calls"], bill["spent_usd"], bill["saved_usd"]) == (0, 0.001, None)
    assert "FRUGAL_STATS is off" in frugal("stats", env=off).out


def test_callers_are_shown_once_one_has_a_name():
    record(attempts(1, "serper", usd=0.001))
    assert stats()["callers"] == []

    record(attempts(3, "serper", usd=0.001, caller="ci"))

    spent = {row["caller"]: row["spent_usd"] for row in stats()["callers"]}
    assert spent == {"": 0.001, "ci": 0.003}


@pytest.mark.parametrize(("options", "calls"), [([], 11), (["--since", "7d"], 1), (["--all"], 111)])
def test_periods(options, calls):
    record(*(attempts(n, "searxng", days_ago=ago) for n, ago in ((1, 0), (10, 20), (100, 400))))

    assert stats(*options)["calls"] == calls


def test_latency_counts_each_day_of_the_period_once_and_no_other():
    record(*(attempts(1, "searxng", days_ago=ago, latency_ms=ago) for ago in range(1, 100)))

    for days in (2, 20, 40, 60, 100):
        [row] = stats("--since", f"{days}d")["providers"]
        assert (row["median_ms"], row["p95_ms"]) == (days // 2, math.ceil((days - 1) * 0.95))


@pytest.mark.parametrize(
    ("when", "day"),
    [("today", 15), ("1d", 15), ("7 days", 9), ("2W", 2), ("month", 1), ("2027-03", 1)],
)
def test_since_is_whole_days_and_includes_today(when, day):
    assert first_day(when, date(2027, 3, 15)) == date(2027, 3, day)


@pytest.mark.parametrize("when", ["01/02/2027", "24h", "0d", "9999-01-01"])
def test_an_unclear_period_is_refused(when):
    assert quick("stats", "--since", when).status == 2


def test_until_ends_the_period_for_every_figure(either_store):
    days = range(1, 100)
    record(*(attempts(1, "serper", usd=0.001, days_ago=ago, latency_ms=ago) for ago in days))

    for last, count in ((1, 1), (3, 2), (10, 30), (5, 90), (40, 60)):
        until = utc_day(time.time() - last * 86400)
        bill = stats("--until", until, "--since", f"{count}d")
        [row] = bill["providers"]
        assert (bill["until"], bill["calls"], bill["spent_usd"]) == (until, count, count / 1000)
        assert row["median_ms"] == last - 1 + math.ceil(count / 2)
        assert row["p95_ms"] == last - 1 + math.ceil(count * 0.95)
    assert stats("--all", "--until", utc_day(time.time() - 90 * 86400))["calls"] == 10


@pytest.mark.parametrize(
    ("when", "day"),
    [("Yesterday", "03-14"), ("2027-02", "02-28"), ("2027-03", "03-15"), ("2027-01-09", "01-09")],
)
def test_until_is_the_last_day_of_what_it_names_and_never_after_today(when, day):
    assert str(last_day(when, date(2027, 3, 15))) == f"2027-{day}"


@pytest.mark.parametrize(
    "options", [["7d"], [""], ["2026-13"], ["2020-01-01", "--since", "2020-01-02"]]
)
def test_an_unclear_or_backward_until_is_refused(options):
    assert quick("stats", "--until", *options).status == 2


def test_csv_has_a_row_for_each_caller_of_each_provider():
    record(attempts(3, "serper", usd=0.001, caller="=ci"), attempts(1, "serper", usd=0.001))
    record(attempts(1, "searxng", caller="=ci"))

    rows = csv.DictReader(quick("stats", "--csv").out.splitlines())

    assert [(r["provider"], r["caller"], r["calls"], r["spent_usd"]) for r in rows] == [
        ("serper", "", "1", "0.001"),
        ("serper", "'=ci", "3", "0.003"),
        ("searxng", "'=ci", "1", "0"),
    ]


def test_budgets_of_callers_are_shown_and_an_amount_reads_the_same_in_every_table():
    write_config('[http.tokens]\nci = "CI_TOKEN"\n[budget.callers.ci]\ndaily_usd = 2')
    record(attempts(1, "serper", usd=0.5, caller="ci"), attempts(1, "brave", usd=0.00025))

    out = " ".join(quick("stats").out.split())

    assert "daily (default) $5 $0.50025 $4.49975 caller ci daily $2 $0.50 $1.50" in out
    assert "$0.500 " not in out and "$0.50000" not in out


@given(st.integers(-(10**4), 10**4), st.sampled_from([10**5, 10**7, 10**9]))
def test_the_plugins_bill_writes_money_as_the_kernel_does(count, nanos):
    assert money(count * nanos * 1000) == format_usd(count * nanos)


def test_the_chart_has_a_row_for_each_day_and_for_a_long_period_each_month():
    record(attempts(8, "searxng", days_ago=2), attempts(2, "searxng"))
    chart = quick("stats").out.partition("\nDay ")[2].splitlines()[1:]
    assert [row.count("█") for row in chart] == [20, 0, 5]

    record(attempts(1, "searxng", days_ago=365))
    assert len(quick("stats", "--all").out.partition("\nMonth ")[2].splitlines()[1:]) in (12, 13)


def test_csv_holds_no_formula_and_no_exponent():
    record(attempts(1, '=HYPERLINK("a","b")\x1b', usd=0.00001))

    [row] = csv.DictReader(quick("stats", "--csv").out.splitlines())

    assert (row["provider"], row["spent_usd"]) == ('\'=HYPERLINK("a","b")', "0.00001")


def test_the_plugins_bill_stands_beside_the_tools(home):
    (home / "metrics.jsonl").write_text(PLUGIN_RUN % time.time() + PLUGIN_RUN % 1)

    assert model_bill.load().as_text() in quick("stats", "--all").out
    assert (stats()["plugin"]["runs"], stats("--all")["plugin"]["runs"]) == (1, 2)
    assert stats("--all", "--until", "yesterday")["plugin"]["runs"] == 1


def test_looking_at_nothing_creates_nothing(home):
    assert "No calls in this period" in quick("stats").out
    assert not list(home.iterdir())


def test_a_damaged_ledger_is_an_error_and_not_an_empty_bill(home):
    (home / "ledger.db").write_text("not a database, though long enough to look like one")

    done = quick("stats")

    assert (done.status, done.out) == (1, "")
    assert "ledger.db) cannot be used" in done.err


@given(st.lists(st.integers(0, 30), min_size=1), st.sampled_from([50, 95]))
def test_a_percentile_of_the_histogram_is_that_of_the_attempts(values, percent):
    rank = math.ceil(len(values) * percent / 100)

    assert percentile(Counter(values), percent) == sorted(values)[rank - 1]
