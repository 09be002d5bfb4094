"""The bill in words, the same for the terminal and the page."""

from collections.abc import Sequence
from typing import NamedTuple

from frugal_cli.bill.figures import Bill
from kernel import Nanos, format_usd


class BillTable(NamedTuple):
    title: str
    headers: list[str]
    rows: Sequence[Sequence[str | Nanos]]
    labels: int  # how many columns are words; figures follow
    note: str = ""


class Headline(NamedTuple):
    label: str
    figure: str
    detail: str


def period(bill: Bill) -> str:
    if not bill.since:
        return "all time" if bill.ends_today else f"up to {bill.until} (UTC)"
    if bill.since == bill.until:
        return f"{bill.until} (UTC)"
    return f"{bill.since} to {bill.until} (UTC)"


def headlines(bill: Bill) -> list[Headline]:
    total = bill.total
    if not bill.keeps_stats and not total.calls:
        return [Headline("Spent", format_usd(total.spent), "")]
    calls = f"in {total.calls:,} call{'' if total.calls == 1 else 's'} to providers"
    lines = [Headline("Spent", format_usd(total.spent), calls)]
    if bill.saved is not None:
        names = ", ".join(saving.baseline.name for saving in bill.savings)
        lines.append(Headline("Saved", format_usd(bill.saved), f"compared with using only {names}"))
    # The sum is negative if the period holds only the later parts of a page.
    chars_saved = max(0, total.chars_kept_out)
    return [
        *lines,
        Headline(
            "Cache hits", f"{total.cache_hits:,}", f"which saved {format_usd(total.cache_saved)}"
        ),
        Headline("Characters saved", f"{chars_saved:,}", "by paging and focus"),
    ]


def notes(bill: Bill) -> list[str]:
    if not bill.keeps_stats:
        return ["FRUGAL_STATS is off, so only spend is being recorded."]
    return [] if bill.providers else ["No calls in this period. Try: frugal search QUERY"]


def tables(bill: Bill) -> list[BillTable]:
    every = (_providers(bill), _callers(bill), _savings(bill), _budgets(bill))
    return [table for table in every if table.rows]


def as_text(rows: Sequence[Sequence[str | Nanos]]) -> list[list[str]]:
    """Numbers are amounts of money."""
    return [[cell if isinstance(cell, str) else format_usd(cell) for cell in row] for row in rows]


def _providers(bill: Bill) -> BillTable:
    headers = ["Tool", "Provider", "Calls", "Wins", "Errors", "Median", "p95", "Spent"]
    rows: list[Sequence[str | Nanos]] = [
        (
            capability,
            provider,
            *(f"{count:,}" for count in (totals.calls, totals.wins, totals.errors)),
            *map(_duration, latencies),
            totals.spent,
        )
        for capability, provider, totals, *latencies in bill.providers
    ]
    return BillTable("Providers", headers, rows, 2)


def _callers(bill: Bill) -> BillTable:
    rows = [
        (name or "(no name)", f"{totals.calls:,}", f"{totals.cache_hits:,}", totals.spent)
        for name, totals in bill.callers.items()
    ]
    return BillTable("Callers", ["Caller", "Calls", "Cache hits", "Spent"], rows, 1)


def _savings(bill: Bill) -> BillTable:
    headers = ["Tool", "Baseline", "Answers", "Would cost", "Spent", "Saved"]
    rows = [
        (
            saving.capability,
            f"{saving.baseline.name} at {format_usd(saving.baseline.cost_per_call)}",
            f"{saving.answers:,}",
            *(saving.baseline_cost, saving.spent, saving.saved),
        )
        for saving in bill.savings
    ]
    note = "Would cost is the baseline provider's price for every answer, including cache hits."
    return BillTable("Savings", headers, rows, 2, note)


def _budgets(bill: Bill) -> BillTable:
    rows = [
        (f"{m.name} (default)" if m.is_default else m.name, m.limit, m.used, m.left)
        for m in bill.meters
    ]
    note = (
        ""
        if bill.ends_today
        else "Budgets are shown for today and this month, not for the chosen period."
    )
    return BillTable("Budgets", ["Budget", "Limit", "Used", "Left"], rows, 1, note)


def _duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return "-"
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"
