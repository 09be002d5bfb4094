"""The bill in words, the same for the terminal and the page."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from frugal_cli.bill.figures import Bill
from kernel import Nanos, format_usd


class Table(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]
    labels: int  # how many columns are words; figures follow
    note: str = ""


class Headline(NamedTuple):
    label: str
    figure: str
    detail: str


def money(amount: Nanos) -> str:
    return format_usd(amount) if amount else "$0"


def period(bill: Bill) -> str:
    if not bill.since:
        return "all time"
    return (
        f"{bill.today} (UTC)" if bill.since == bill.today else f"{bill.since} to {bill.today} (UTC)"
    )


def headlines(bill: Bill) -> list[Headline]:
    total = bill.total
    if not bill.keeps_stats and not total.calls:
        return [Headline("Spent", money(total.spent), "")]
    calls = f"in {total.calls:,} call{'s' * (total.calls != 1)} to providers"
    lines = [Headline("Spent", money(total.spent), calls)]
    if bill.saved is not None:
        names = ", ".join(saving.baseline.name for saving in bill.savings)
        lines.append(Headline("Saved", money(bill.saved), f"against {names}"))
    # A period may hold a page's later parts without the first, which kept them out.
    kept_out = max(0, total.chars_kept_out)
    return [
        *lines,
        Headline("Cache hits", f"{total.cache_hits:,}", f"which saved {money(total.cache_saved)}"),
        Headline("Kept out", f"{kept_out:,}", "characters, from the agent's context"),
    ]


def notes(bill: Bill) -> list[str]:
    if not bill.keeps_stats:
        return ["FRUGAL_STATS is off, so only spend is being recorded."]
    return [] if bill.providers else ["No calls in this period. Try: frugal search QUERY"]


def tables(bill: Bill) -> list[Table]:
    every = (_providers(bill), _callers(bill), _savings(bill), _budgets(bill))
    return [table._replace(rows=with_aligned_money(table.rows)) for table in every if table.rows]


def with_aligned_money(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Give a column's amounts the same number of decimals."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    for column in columns:
        if all(re.fullmatch(r"-?\$[\d.]+", cell) for cell in column):
            parts = [cell.partition(".") for cell in column]
            if places := max(len(fraction) for _, _, fraction in parts):
                column[:] = [f"{whole}.{fraction:0<{places}}" for whole, _, fraction in parts]
    return [list(row) for row in zip(*columns, strict=True)]


def _providers(bill: Bill) -> Table:
    headers = ["Tool", "Provider", "Calls", "Wins", "Errors", "Median", "p95", "Spent"]
    rows = [
        [
            capability,
            provider,
            *(f"{count:,}" for count in (tally.calls, tally.wins, tally.errors)),
            *map(_duration, latencies),
            money(tally.spent),
        ]
        for capability, provider, tally, *latencies in bill.providers
    ]
    return Table("Providers", headers, rows, 2)


def _callers(bill: Bill) -> Table:
    rows = [
        [name or "(no name)", f"{tally.calls:,}", f"{tally.cache_hits:,}", money(tally.spent)]
        for name, tally in bill.callers.items()
    ]
    return Table("Callers", ["Caller", "Calls", "Cache hits", "Spent"], rows, 1)


def _savings(bill: Bill) -> Table:
    headers = ["Tool", "Baseline", "Answers", "Would cost", "Spent", "Saved"]
    rows = [
        [
            saving.capability,
            f"{saving.baseline.name} at {format_usd(saving.baseline.cost_per_call)}",
            f"{saving.answers:,}",
            *map(money, (saving.baseline_cost, saving.spent, saving.saved)),
        ]
        for saving in bill.savings
    ]
    note = "Answers are wins and cache hits, priced as if the baseline had given them all."
    return Table("Savings", headers, rows, 2, note)


def _budgets(bill: Bill) -> Table:
    rows = [
        [name, money(limit), money(used), money(max(0, limit - used))]
        for name, limit, used in bill.meters
    ]
    return Table("Budgets", ["Budget", "Limit", "Used", "Left"], rows, 1)


def _duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return "-"
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"
