"""Fills a ledger through the kernel's own writer."""

import time
from contextlib import closing

from kernel import to_nanos
from kernel.config import load_config
from kernel.ledger.ledger import Ledger
from kernel.ledger.records import Batch, Charge, Entry, new_id, utc_day
from kernel.ledger.stores import open_store

PLUGIN_RUN = (
    '{"ts": %d, "session_id": "s", "agent_type": "frugal:scout", "model": "claude-haiku-5-5",'
    ' "main_model": "claude-opus-5-6", "input_tokens": 1000000, "output_tokens": 0}\n'
)


def attempts(count, provider, outcome="won", *, usd=0, days_ago=0, capability="search", **fields):
    at, fields = time.time() - days_ago * 86400, {"caller": ""} | fields
    fields |= {"capability": capability, "provider": provider, "outcome": outcome}
    return [Entry(new_id(), at, cost=to_nanos(usd), **fields) for _ in range(count)]


def record(*groups, with_entries=True):
    entries = [entry for group in groups for entry in group]
    charges = [Charge(e.id, utc_day(e.at), e.provider, e.caller, e.cost) for e in entries]
    with closing(open_store(load_config())) as store:
        batch = Batch(charges, entries if with_entries else [], {}, {})
        Ledger(store).write(batch, utc_day(time.time()))
