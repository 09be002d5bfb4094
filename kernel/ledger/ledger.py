"""The ledger's statements, the same for every store.

All of it blocks, and every write is safe to repeat: a lost connection hides whether it committed.
"""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from kernel.ledger.records import (
    Batch,
    Charge,
    Entry,
    Health,
    Latency,
    LedgerSnapshot,
    Spend,
    utc_day,
)
from kernel.ledger.stores import Store

log = logging.getLogger(__name__)

MAX_ENTRIES = 100_000
_KEEP_ENTRIES_S = 3600  # A write that is repeated must still find its own rows.
_PRUNE_EVERY = 1000  # entries that this connection writes
_MAX_PRUNED_AT_ONCE = 5000  # Other kernels wait for the lock meanwhile.
_ROWS_PER_STATEMENT = 500
_HEALTH_COLUMNS = ("failures", "rests", "rest_until", "cause", "changed_at")  # as in `Health`

# The charge that is wanted, and a function of the spend so far that grants, alters or refuses it.
ReservationRequest = tuple[Charge, Callable[[Spend], Charge | None]]


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._to_carry_over: list[Charge] = []
        self._entries_until_pruning = 0

    def snapshot(self, day: str) -> LedgerSnapshot:
        health = {row[0]: Health(*row[1:]) for row in self.store.run("SELECT * FROM health")}
        latency = {row[0]: Latency(*row[1:]) for row in self.store.run("SELECT * FROM latency")}
        return LedgerSnapshot(self.spend(day), health, latency)

    def spend(self, day: str) -> Spend:
        spend = Spend.empty()
        for provider, caller, *sums in self.store.run(
            "SELECT provider, caller, SUM(CASE WHEN day = ? THEN amount ELSE 0 END), SUM(amount),"
            " SUM(free_calls) FROM spend WHERE day BETWEEN ? AND ? GROUP BY provider, caller",
            [day, f"{day[:7]}-01", f"{day[:7]}-31"],
        ):
            spend.add(provider, caller, *map(int, sums))
        return spend

    def reserve(
        self, requests: Sequence[ReservationRequest], earlier: Sequence[Charge] = ()
    ) -> tuple[list[Charge | None], Spend]:
        """Decide and write each charge in one transaction. The requests are all of one day.

        The `earlier` charges are written first, so that the decisions count them.
        """
        charges, day = [], requests[0][0].day
        with self.store.writing():
            self._put_charges(earlier, self._stored([charge.id for charge in earlier]))
            spend, stored = self.spend(day), self._stored([wanted.id for wanted, _ in requests])
            for wanted, decide in requests:
                charge = stored.get(wanted.id)
                if not charge and (charge := decide(spend)):
                    amount = charge.amount
                    spend.add(charge.provider, charge.caller, amount, amount, charge.free_calls)
                charges.append(charge)
            self._put_charges([charge for charge in charges if charge], stored)
            return charges, spend

    def follow_replacement(self) -> None:
        """If the ledger's file was removed or replaced, move on to the file now in its place.

        Other kernels will open that one, so staying would give each side a budget of its own. This
        month's charges come along, or removing the file would reset the budgets.
        """
        if self.store.was_replaced():
            log.warning(
                "the ledger (%s) was removed or replaced while in use; this month's spending is "
                "carried over to the new file, so that budgets hold",
                self.store.place,
            )
            month = utc_day(time.time())[:7]
            rows = self.store.run("SELECT * FROM charges WHERE day >= ?", [month])
            self._to_carry_over += map(Charge._make, rows)
            self.store.close()
        if self._to_carry_over:
            with self.store.writing():
                stored = self._stored([charge.id for charge in self._to_carry_over])
                self._put_charges([c for c in self._to_carry_over if c.id not in stored], {})
            self._to_carry_over = []

    def claim_probe(self, account: str, probing: Health) -> Health:
        """Store `probing` unless the cooldown still lasts. Returns what is stored after."""
        with self.store.writing():
            self._put_health({account: probing}, "health.rest_until <= excluded.changed_at")
            return Health(
                *self.store.run("SELECT * FROM health WHERE account = ?", [account])[0][1:]
            )

    def write(self, batch: Batch, day: str) -> Spend:
        with self.store.writing():
            self._put_charges(batch.charges, self._stored([charge.id for charge in batch.charges]))
            self._put_entries(batch.entries)
            # A failure seen by a kernel that had not heard of the cooldown must not end it.
            self._put_health(
                batch.health,
                "health.changed_at <= excluded.changed_at AND (excluded.rests > 0"
                " OR excluded.failures = 0 OR health.rest_until <= excluded.changed_at)",
            )
            self._insert(
                "latency",
                [(provider, *latency) for provider, latency in batch.latency.items()],
                _on_conflict("provider", Latency._fields, "excluded.{0}"),
            )
            return self.spend(day)

    def _stored(self, ids: list[str]) -> dict[str, Charge]:
        stored: dict[str, Charge] = {}
        for start in range(0, len(ids), _ROWS_PER_STATEMENT):
            chunk = ids[start : start + _ROWS_PER_STATEMENT]
            sql = f"SELECT * FROM charges WHERE id IN ({','.join('?' * len(chunk))})"
            stored |= {row[0]: Charge(*row) for row in self.store.run(sql, chunk)}
        return stored

    def _put_charges(self, charges: Sequence[Charge], stored: dict[str, Charge]) -> None:
        changed = []
        changes: defaultdict[tuple[str, ...], list[tuple[int, int]]] = defaultdict(list)
        for charge in {charge.id: charge for charge in charges}.values():  # The latest one counts.
            before = stored.get(charge.id) or charge._replace(amount=0, free_calls=0)
            change = (charge.amount - before.amount, charge.free_calls - before.free_calls)
            if any(change):
                changed.append(charge)
                changes[charge.day, charge.provider, charge.caller].append(change)
        columns = ("amount", "free_calls")
        self._insert("charges", changed, _on_conflict("id", columns, "excluded.{0}"))
        self._insert(
            "spend",
            [(*key, *map(sum, zip(*rows, strict=True))) for key, rows in changes.items()],
            _on_conflict("day, provider, caller", columns, "spend.{0} + excluded.{0}"),
        )

    def _put_entries(self, entries: list[Entry]) -> None:
        if not entries or self.store.run("SELECT 1 FROM entries WHERE id = ?", [entries[0].id]):
            return
        groups: defaultdict[tuple[Any, ...], list[tuple[int, ...]]] = defaultdict(list)
        timings: Counter[tuple[Any, ...]] = Counter()
        for e in entries:
            day = utc_day(e.at)
            key = (day, e.caller, e.capability, e.provider, e.outcome)
            groups[key].append((1, e.cost, e.saved, e.chars_kept_out))
            if e.outcome in ("won", "empty"):
                latency_ms = int(float(f"{e.latency_ms:.2g}"))  # two digits keep histograms small
                timings["day", day, e.capability, e.provider, latency_ms] += 1
                timings["month", day[:7], e.capability, e.provider, latency_ms] += 1
        self._prune_entries(len(entries))
        self._insert("entries", entries)
        self._insert(
            "usage",
            [(*key, *map(sum, zip(*rows, strict=True))) for key, rows in groups.items()],
            _on_conflict(
                "day, caller, capability, provider, outcome",
                ("entries", "cost", "saved", "chars_kept_out"),
                "usage.{0} + excluded.{0}",
            ),
        )
        self._insert(
            "timings",
            [(*key, answers) for key, answers in timings.items()],
            _on_conflict(
                "unit, period, capability, provider, latency_ms",
                ("answers",),
                "timings.{0} + excluded.{0}",
            ),
        )

    def _prune_entries(self, arriving: int) -> None:
        """Delete the oldest rows past the limit. The bill reads only sums, which stay."""
        self._entries_until_pruning -= arriving
        if self._entries_until_pruning > 0:
            return
        self._entries_until_pruning = _PRUNE_EVERY
        most, before = arriving + _MAX_PRUNED_AT_ONCE, time.time() - _KEEP_ENTRIES_S
        [(count, last_id)] = self.store.run(
            "SELECT COUNT(*), MAX(id) FROM (SELECT id FROM entries WHERE at < ?"
            " AND id <= (SELECT id FROM entries ORDER BY id DESC LIMIT 1 OFFSET ?)"
            " ORDER BY id LIMIT ?) AS oldest",
            [before, max(0, MAX_ENTRIES - arriving), most],
        )
        if count:
            self.store.run("DELETE FROM entries WHERE id <= ? AND at < ?", [last_id, before])
        if count == most:  # There may be more, so the next write goes on.
            self._entries_until_pruning = 0

    def _put_health(self, health: dict[str, Health], condition: str) -> None:
        # A record from the future was written under a wrong clock, and any other replaces it.
        condition = f"({condition}) OR health.changed_at > {time.time()!r}"
        self._insert(
            "health",
            [(account, *record) for account, record in health.items()],
            f"{_on_conflict('account', _HEALTH_COLUMNS, 'excluded.{0}')} WHERE {condition}",
        )

    def _insert(self, table: str, rows: Sequence[Sequence[Any]], ending: str = "") -> None:
        # Many rows a statement: after each one this thread must win the GIL back from the loop.
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            chunk = rows[start : start + _ROWS_PER_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(chunk[0]))})"] * len(chunk))
            values = [value for row in chunk for value in row]
            self.store.run(f"INSERT INTO {table} VALUES {marks} {ending}", values)


def _on_conflict(key: str, columns: Sequence[str], new_value: str) -> str:
    assignments = ", ".join(f"{column} = {new_value.format(column)}" for column in columns)
    return f"ON CONFLICT ({key}) DO UPDATE SET {assignments}"
