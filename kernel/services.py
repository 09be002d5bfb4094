"""What all calls share: the config, the workers, the ledger and the pacers."""

import time
from collections import defaultdict

from kernel.chain import ProviderSnapshot
from kernel.config import Config
from kernel.health.cooldowns import format_seconds
from kernel.health.pacing import Pacer
from kernel.ledger.async_ledger import AsyncLedger
from kernel.supervision.supervisor import Supervisor


class Services:
    def __init__(self, config: Config, supervisor: Supervisor) -> None:
        self.config = config  # replaced by a reload, so read it afresh at each step
        self.supervisor = supervisor
        self.ledger = AsyncLedger(config)
        self.pacers: defaultdict[str, Pacer] = defaultdict(Pacer)
        self.probed_at: dict[str, float] = {}  # the latest early probe, by capability
        # Providers that failed in calls that got no answer, by capability.
        self.failed_together: defaultdict[str, set[str]] = defaultdict(set)

    def snapshot(self) -> ProviderSnapshot:
        parked = {
            name: (
                f"its worker keeps crashing ({pool.last_fault}); "
                f"the next start is in {format_seconds(left_s)}"
            )
            for name, pool in self.supervisor.pools.items()
            if (left_s := pool.parked_s)
        }
        ledger = self.ledger
        spend = None if ledger.last_error else ledger.spend
        return ProviderSnapshot(time.time(), spend, ledger.health, ledger.latency, parked)
