"""What was spent and who is cooling down, shared by all of a user's or a team's kernels.

stores.py        connections to SQLite and PostgreSQL: all that differs between the two
schema.py        the tables and their migrations
records.py       the values that go in and come out
ledger.py        the statements, written once; blocking
summary.py       the sums that the bill is made from
unwritten.py     the charges that a kernel holds until the ledger takes them
async_ledger.py  the kernel's side: runs the ledger off the loop and never waits long for it
"""

from kernel.ledger.ledger import Ledger
from kernel.ledger.records import Batch, Charge, Entry, Spend, new_id, utc_day
from kernel.ledger.stores import LedgerError, SqliteStore, ledger_path, open_store
from kernel.ledger.summary import Summary, percentile, summarise

# fmt: off
__all__ = [
    "Batch", "Charge", "Entry", "Ledger", "LedgerError", "Spend", "SqliteStore", "Summary",
    "ledger_path", "new_id", "open_store", "percentile", "summarise", "utc_day",
]
# fmt: on
