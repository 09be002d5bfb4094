"""Orders the chain, owns the deadline, records spending and supervises the workers.

Other packages import only the names below, `kernel.config` and `kernel.ledger`.

One call, in reading order:

core.py     the `Kernel`: cache, loop guard, plan, status, reload
routing.py  the loop that follows the chain, which `chain` orders and `steps` advises on
attempt.py  one provider's attempt, with `screening`, `billing` and `health`
"""

# mypy: implicit-reexport
# ruff: noqa: F401

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernel.billing.budgets import Meter, all_meters
    from kernel.billing.money import Nanos, format_usd, to_dollars, to_nanos
    from kernel.cache.ttl_cache import CacheEntry, TtlCache
    from kernel.call import Attempt, Call, CallBudget, RouteResult
    from kernel.chain import Candidate, Plan
    from kernel.core import Kernel
    from kernel.health.cooldowns import format_seconds
    from kernel.reasons import ArgumentNames, Notice, NoticeKind, Problem, Reason, Skip
    from kernel.redaction import redact
    from kernel.routing import Progress
    from kernel.supervision.connection import WorkerLost
    from kernel.supervision.launch import Launch, StartedWorker
    from kernel.supervision.local_worker import LocalWorker
    from kernel.supervision.remote import own_keys
    from kernel.supervision.status import Status, WorkerStatus
    from kernel.tasks import repeat, watched
else:
    # The same names, imported on first use: `frugal config` needs neither asyncio nor ZeroMQ.
    _NAMES = {
        "billing.budgets": "Meter all_meters",
        "billing.money": "Nanos format_usd to_dollars to_nanos",
        "cache.ttl_cache": "CacheEntry TtlCache",
        "call": "Attempt Call CallBudget RouteResult",
        "chain": "Candidate Plan",
        "core": "Kernel",
        "health.cooldowns": "format_seconds",
        "reasons": "ArgumentNames Notice NoticeKind Problem Reason Skip",
        "redaction": "redact",
        "routing": "Progress",
        "supervision.connection": "WorkerLost",
        "supervision.launch": "Launch StartedWorker",
        "supervision.local_worker": "LocalWorker",
        "supervision.remote": "own_keys",
        "supervision.status": "Status WorkerStatus",
        "tasks": "repeat watched",
    }
    _MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'kernel' has no attribute {name!r}")
        return getattr(import_module(f"kernel.{_MODULE_OF[name]}"), name)
