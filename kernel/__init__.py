"""Orders the chain, owns the deadline, records spending and supervises the workers.

Other packages import only the names below, `kernel.config` and `kernel.ledger`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# fmt: off
__all__ = [
    "Attempt", "Call", "CallBudget", "Candidate", "Kernel", "Launch", "Meter", "Nanos", "Problem",
    "Progress", "Reason", "RouteResult", "Skip", "WorkerLost", "format_seconds", "format_usd",
    "own_keys", "redact", "to_dollars", "to_nanos",
]
# fmt: on

if TYPE_CHECKING:
    from kernel.budgets import Meter
    from kernel.call import Attempt, Call, CallBudget, Problem, Reason, RouteResult, Skip
    from kernel.chain import Candidate
    from kernel.core import Kernel
    from kernel.health import format_seconds
    from kernel.money import Nanos, format_usd, to_dollars, to_nanos
    from kernel.redaction import redact
    from kernel.routing import Progress
    from kernel.supervision.launch import Launch
    from kernel.supervision.link import WorkerLost
    from kernel.supervision.remote import own_keys
else:
    # Lightest first, and loaded on demand: `frugal config` needs neither asyncio nor ZeroMQ.
    _MODULES = (
        *("money", "redaction", "call", "budgets", "health", "chain", "supervision.launch"),
        *("supervision.link", "core", "supervision.remote"),
    )

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            if value := getattr(import_module(f"kernel.{module}"), name, None):
                return value
        raise AttributeError(f"module 'kernel' has no attribute {name!r}")
