"""What the bill needs of the ledger, read from its tables of sums and never attempt by attempt."""

from collections import defaultdict
from typing import NamedTuple

from kernel.billing.money import Nanos
from kernel.ledger.stores import Store

Histogram = dict[int, int]  # how many attempts took each number of milliseconds


class Usage(NamedTuple):
    day: str
    caller: str
    capability: str
    provider: str
    outcome: str
    entries: int
    saved: Nanos
    chars_kept_out: int


class Spent(NamedTuple):
    day: str
    caller: str
    provider: str
    amount: Nanos


class Summary(NamedTuple):
    usage: list[Usage]
    # Unlike `usage`, this includes what a crash left reserved, and is kept with FRUGAL_STATS=off.
    spent: list[Spent]
    latency: dict[tuple[str, str], Histogram]  # of answers, by capability and provider


def summarise(store: Store, since: str | None = None, until: str | None = None) -> Summary:
    """From the UTC day `since` to the day `until`, both included. Raises LedgerError."""
    days = since, until = since or "0000-01-01", until or "9999-12-31"
    usage = store.run(
        f"SELECT {', '.join(Usage._fields)} FROM usage WHERE day BETWEEN ? AND ?", days
    )
    spent = store.run(
        "SELECT day, caller, provider, amount FROM spend WHERE day BETWEEN ? AND ? AND amount <> 0",
        days,
    )
    latency: dict[tuple[str, str], Histogram] = defaultdict(dict)
    # The first and the last month by their days, and those between them whole.
    first_month = since, min(until, f"{since[:7]}-31")
    last_month = max(since, f"{until[:7]}-01"), until
    for latency_ms, provider, capability, answers in store.run(
        "SELECT latency_ms, provider, capability, SUM(answers) FROM timings"
        " WHERE unit = 'day' AND period BETWEEN ? AND ?"
        " OR unit = 'day' AND period BETWEEN ? AND ?"
        " OR unit = 'month' AND period > ? AND period < ?"
        " GROUP BY latency_ms, provider, capability",
        [*first_month, *last_month, since[:7], until[:7]],
    ):
        latency[capability, provider][latency_ms] = int(answers)  # PostgreSQL sums to a decimal.
    return Summary(list(map(Usage._make, usage)), list(map(Spent._make, spent)), dict(latency))


def percentile(histogram: Histogram, percent: int) -> int | None:
    """By nearest rank, so it is a value that occurred."""
    wanted, seen = sum(histogram.values()) * percent, 0
    for value in sorted(histogram):
        seen += histogram[value]
        if seen * 100 >= wanted:
            return value
    return None
