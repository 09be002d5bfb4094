"""The ledger's tables, in SQL that SQLite and PostgreSQL both accept.

No column may hold a query, a URL or content. Days are UTC, as YYYY-MM-DD; amounts are `Nanos`.
A released migration is never edited: a change is a new entry. A running kernel of an earlier
release refuses a higher version once it reconnects, so prefer a change that needs none.
"""

MIGRATIONS = (
    (
        # One row for each paid request. It is written before the request is sent and corrected
        # after, so one left by a crash stays counted, and writing it twice changes nothing.
        """CREATE TABLE charges (
            id TEXT PRIMARY KEY, day TEXT NOT NULL, provider TEXT NOT NULL, caller TEXT NOT NULL,
            amount BIGINT NOT NULL, free_calls BIGINT NOT NULL)""",
        # The sums of `charges`, so that checking a budget takes no longer as history grows.
        """CREATE TABLE spend (
            day TEXT, provider TEXT, caller TEXT,
            amount BIGINT NOT NULL, free_calls BIGINT NOT NULL,
            PRIMARY KEY (day, provider, caller))""",
        """CREATE TABLE health (
            account TEXT PRIMARY KEY, failures BIGINT NOT NULL, rests BIGINT NOT NULL,
            rest_until DOUBLE PRECISION NOT NULL, cause TEXT NOT NULL,
            changed_at DOUBLE PRECISION NOT NULL)""",
        """CREATE TABLE latency (
            provider TEXT PRIMARY KEY, samples BIGINT NOT NULL,
            mean_ms DOUBLE PRECISION NOT NULL, spread_ms DOUBLE PRECISION NOT NULL)""",
        # Attempts and cache hits, one row each. Only the newest are kept.
        """CREATE TABLE entries (
            id TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL, caller TEXT NOT NULL,
            capability TEXT NOT NULL, provider TEXT NOT NULL, outcome TEXT NOT NULL,
            error_kind TEXT NOT NULL, latency_ms BIGINT NOT NULL, cost BIGINT NOT NULL,
            saved BIGINT NOT NULL, chars_kept_out BIGINT NOT NULL)""",
        # The sums of `entries`, for the bill.
        """CREATE TABLE usage (
            day TEXT, caller TEXT, capability TEXT, provider TEXT, outcome TEXT,
            entries BIGINT NOT NULL, cost BIGINT NOT NULL,
            saved BIGINT NOT NULL, chars_kept_out BIGINT NOT NULL,
            PRIMARY KEY (day, caller, capability, provider, outcome))""",
        # Histograms of how long answers took. Each answer is counted under its `day` and again
        # under its `month` (YYYY-MM), so that a long period is few rows.
        """CREATE TABLE timings (
            unit TEXT, period TEXT, capability TEXT, provider TEXT, latency_ms BIGINT,
            answers BIGINT NOT NULL,
            PRIMARY KEY (unit, period, capability, provider, latency_ms))""",
    ),
)
VERSION = len(MIGRATIONS)
