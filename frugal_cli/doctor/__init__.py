"""The checks of `frugal doctor`.

files.py     the config, the keys and the ledger
clients.py   the clients' entries, which handshake.py connects through
running.py   the chains, the workers and the probes, which need a kernel
"""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    area: str
    name: str
    status: Literal["ok", "skip", "warn", "fail"]
    detail: str
    fix: str = ""  # every warning and failure has one
