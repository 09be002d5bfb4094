"""What the bill needs of the ledger, read from its tables of sums and never attempt by attempt."""

from collections import defaultdict
from typing import NamedTuple

from kernel.ledger.stores import Store
from kernel.money import Nanos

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
    # The truth about money. It also has what a crash left reserved, and FRUGAL_STATS=off keeps it.
    spent: list[Spent]
    latency: dict[tuple[str, str], Histogram]  # of answers, by capability and provider


def summarise(store: Store, since: str = "") -> Summary:
    """From the UTC day `since` on. Raises LedgerError."""
    usage = [
        Usage._make((*row[:5], *map(int, row[5:])))  # PostgreSQL sums to decimals.
        for row in store.run(
            "SELECT day, caller, capability, provider, outcome,"
            " SUM(entries), SUM(saved), SUM(chars_kept_out) FROM usage WHERE day >= ?"
            " GROUP BY day, caller, capability, provider, outcome",
            [since],
        )
    ]
    spent = store.run(
        "SELECT day, caller, provider, amount FROM spend WHERE day >= ? AND amount <> 0", [since]
    )
    latency: dict[tuple[str, str], Histogram] = defaultdict(dict)
    for latency_ms, provider, capability, entries in store.run(
        "SELECT latency_ms, provider, capability, SUM(entries) FROM usage"
        " WHERE day >= ? AND outcome IN ('won', 'empty') GROUP BY latency_ms, provider, capability",
        [since],
    ):
        latency[capability, provider][latency_ms] = int(entries)
    return Summary(usage, list(map(Spent._make, spent)), dict(latency))


def percentile(histogram: Histogram, percent: int) -> int | None:
    """By nearest rank, so it is a value that occurred."""
    wanted, seen = sum(histogram.values()) * percent, 0
    for value in sorted(histogram):
        seen += histogram[value]
        if seen * 100 >= wanted:
            return value
    return None
