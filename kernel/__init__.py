"""Orders the chain, owns the deadline, records spending and supervises the workers.

Other packages import only the names below, `kernel.config` and `kernel.ledger`.

One call, in reading order:

core.py     the `Kernel`: cache, loop guard, plan, status, reload
routing.py  the loop that follows the chain, which `chain` orders and `steps` advises on
attempt.py  one provider's attempt, with `screening`, `billing` and `health`
"""

from importlib import import_module
from typing import TYPE_CHECKING

# fmt: off
__all__ = [
    "ArgumentNames", "Attempt", "CacheEntry", "Call", "CallBudget", "Candidate", "Kernel", "Launch",
    "LocalWorker", "Meter", "Nanos", "Notice", "NoticeKind", "Plan", "Problem", "Progress",
    "Reason", "RouteResult", "Skip", "StartedWorker", "Status", "TtlCache", "WorkerLost",
    "WorkerStatus", "all_meters", "format_seconds", "format_usd", "own_keys", "redact", "repeat",
    "to_dollars", "to_nanos", "watched",
]
# fmt: on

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
    # Searched in this order, lightest first: `frugal config` needs neither asyncio nor ZeroMQ.
    _MODULES = (
        *("billing.money", "redaction", "billing.budgets", "reasons", "call", "health.cooldowns"),
        *("chain", "cache.ttl_cache", "supervision.launch", "supervision.connection", "tasks"),
        *("supervision.status", "core", "supervision.local_worker", "supervision.remote"),
    )

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            if value := getattr(import_module(f"kernel.{module}"), name, None):
                return value
        raise AttributeError(f"module 'kernel' has no attribute {name!r}")
