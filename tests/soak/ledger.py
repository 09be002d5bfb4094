"""The ledger's file, read with plain SQL: none of the kernel's own sums is trusted."""

import sqlite3
import time
from contextlib import closing

from tests.soak.records import Charge, Ledger

_MONEY = {"charges": "amount", "spend": "amount", "entries": "cost", "usage": "cost"}


def read_ledger(path):
    to_monotonic = time.monotonic() - time.time()
    with closing(sqlite3.connect(path)) as file:
        rows = file.execute("SELECT id, day, provider, amount, free_calls, caller FROM charges")
        # An id begins with the second in which it was made.
        charges = [Charge(int(row[0][:9], 16) + to_monotonic, *row[1:]) for row in rows]
        totals = {
            table: dict(file.execute(f"SELECT provider, SUM({column}) FROM {table} GROUP BY 1"))
            for table, column in _MONEY.items()
        }
        attempts = file.execute(
            "SELECT provider, COUNT(*) FROM entries"
            " WHERE outcome IN ('won', 'empty', 'error') GROUP BY 1"
        )
        (integrity,) = file.execute("PRAGMA integrity_check").fetchone()
        return Ledger(integrity, charges, totals, dict(attempts))
