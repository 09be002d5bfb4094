"""The bill for programs and spreadsheets."""

import csv
import io
from collections import defaultdict
from typing import Any

from frugal_cli.bill.figures import Bill, ProviderRow, Totals
from frugal_cli.output import clean
from kernel import Meter, to_dollars

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_data(bill: Bill) -> dict[str, Any]:
    total = bill.total
    return {
        "since": bill.since,
        "until": bill.until,
        "recording": bill.keeps_stats,
        **_totals_data(total),
        "chars_kept_out": max(0, total.chars_kept_out),
        "saved_usd": None if bill.saved is None else to_dollars(bill.saved),
        "providers": list(map(_provider, bill.providers)),
        "callers": [
            {"caller": name, **_totals_data(totals)} for name, totals in bill.callers.items()
        ],
        "days": [{"day": day, **_totals_data(totals)} for day, totals in bill.days.items()],
        "savings": [
            {
                "capability": saving.capability,
                "baseline": saving.baseline.name,
                "baseline_price_usd": to_dollars(saving.baseline.cost_per_call),
                "answers": saving.answers,
                "baseline_usd": to_dollars(saving.baseline_cost),
                "spent_usd": to_dollars(saving.spent),
                "saved_usd": to_dollars(saving.saved),
            }
            for saving in bill.savings
        ],
        "budgets": list(map(budget_data, bill.meters)),
    }


def budget_data(meter: Meter) -> dict[str, Any]:
    return {
        "name": meter.name,
        "period": meter.period,
        "caller": meter.caller,
        "provider": meter.provider,
        "default": meter.is_default,
        "limit_usd": to_dollars(meter.limit),
        "used_usd": to_dollars(meter.used),
        "left_usd": to_dollars(meter.left),
    }


def as_csv(bill: Bill) -> str:
    """One row for each caller of each provider, so that a column adds up to the bill's total."""
    by_provider = defaultdict(list)
    for (caller, capability, provider), totals in bill.by_caller.items():
        by_provider[capability, provider].append((caller, totals))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_provider(ProviderRow("", "", Totals(), None, None)), "caller"])
    for row in bill.providers:
        for caller, totals in by_provider[row.capability, row.provider]:
            writer.writerow(map(_cell, [*_provider(row._replace(totals=totals)).values(), caller]))
    return text.getvalue()


def _provider(row: ProviderRow) -> dict[str, Any]:
    latency = {"median_ms": row.median_ms, "p95_ms": row.p95_ms}
    return (
        {"capability": row.capability, "provider": row.provider}
        | _totals_data(row.totals)
        | latency
    )


def _totals_data(totals: Totals) -> dict[str, Any]:
    return {
        "calls": totals.calls,
        "wins": totals.wins,
        "empty": totals.empty,
        "errors": totals.errors,
        "spent_usd": to_dollars(totals.spent),
        "cache_hits": totals.cache_hits,
        "cache_saved_usd": to_dollars(totals.cache_saved),
    }


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")  # Never 1e-05.
    if isinstance(value, str):
        text = clean(value).strip()
        return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
    return value
