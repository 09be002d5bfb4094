"""What all calls share."""

import time
from collections import defaultdict

from kernel.chain import Standing
from kernel.config import Config
from kernel.health import format_seconds
from kernel.ledger.books import Books
from kernel.pacing import Pacer
from kernel.supervision.supervisor import Supervisor


class Services:
    def __init__(self, config: Config, supervisor: Supervisor) -> None:
        self.config = config  # replaced by a reload, so read it afresh at each step
        self.supervisor = supervisor
        self.books = Books(config)
        self.pacers: defaultdict[str, Pacer] = defaultdict(Pacer)

    def standing(self) -> Standing:
        parked = {
            name: f"its worker keeps crashing ({pool.last_fault}), {format_seconds(left_s)} left"
            for name, pool in self.supervisor.pools.items()
            if (left_s := pool.parked_s)
        }
        books = self.books
        spend = None if books.trouble else books.spend
        return Standing(time.time(), spend, books.health, books.latency, parked)
