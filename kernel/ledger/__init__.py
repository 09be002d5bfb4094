"""What was spent and who is resting, shared by all of a user's or a team's kernels.

stores.py    connections to SQLite and PostgreSQL: all that differs between the two
schema.py    the tables and their migrations
records.py   the values that go in and come out
ledger.py    the statements, written once; blocking
books.py     the kernel's side: runs the ledger off the loop and never waits long for it
"""
