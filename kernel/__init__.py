"""Orders the chain, owns the deadline, records spending and supervises the workers.

Other packages import only the names below, `kernel.config` and `kernel.ledger`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# fmt: off
__all__ = [
    "Attempt", "CacheEntry", "Call", "CallBudget", "Candidate", "Kernel", "Launch", "LocalWorker",
    "Meter", "Nanos", "Notice", "NoticeKind", "Plan", "Problem", "Progress", "Reason",
    "RouteResult", "Skip", "StartedWorker", "Status", "Terms", "TtlCache", "WorkerLost",
    "WorkerStatus", "format_seconds", "format_usd", "meters", "own_keys", "redact", "repeat",
    "to_dollars", "to_nanos", "watched",
]
# fmt: on

if TYPE_CHECKING:
    from kernel.budgets import Meter, meters
    from kernel.cache.ttl_cache import CacheEntry, TtlCache
    from kernel.call import Attempt, Call, CallBudget, RouteResult
    from kernel.chain import Candidate, Plan
    from kernel.core import Kernel
    from kernel.health import format_seconds
    from kernel.money import Nanos, format_usd, to_dollars, to_nanos
    from kernel.reasons import Notice, NoticeKind, Problem, Reason, Skip, Terms
    from kernel.redaction import redact
    from kernel.routing import Progress
    from kernel.supervision.launch import Launch, StartedWorker
    from kernel.supervision.link import WorkerLost
    from kernel.supervision.local_worker import LocalWorker
    from kernel.supervision.remote import own_keys
    from kernel.supervision.status import Status, WorkerStatus
    from kernel.tasks import repeat, watched
else:
    # Searched in this order, lightest first: `frugal config` needs neither asyncio nor ZeroMQ.
    _MODULES = (
        *("money", "redaction", "budgets", "reasons", "call", "health", "chain", "cache.ttl_cache"),
        *("supervision.launch", "supervision.link", "tasks", "supervision.status", "core"),
        *("supervision.local_worker", "supervision.remote"),
    )

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            if value := getattr(import_module(f"kernel.{module}"), name, None):
                return value
        raise AttributeError(f"module 'kernel' has no attribute {name!r}")
