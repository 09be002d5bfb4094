"""The charges that a kernel has made or corrected, until the ledger takes them."""

from collections import Counter
from collections.abc import Iterable

from kernel.billing.money import Nanos
from kernel.ledger.records import Charge


class UnwrittenCharges:
    def __init__(self) -> None:
        self._by_id: dict[str, Charge] = {}
        self._by_day: Counter[str] = Counter()

    def latest(self) -> list[Charge]:
        return list(self._by_id.values())

    def total_on(self, day: str) -> Nanos:
        return self._by_day[day]

    def put(self, charge: Charge) -> None:
        if before := self._by_id.get(charge.id):
            self._by_day[before.day] -= before.amount
        self._by_id[charge.id] = charge
        self._by_day[charge.day] += charge.amount

    def forget(self, written: Iterable[Charge]) -> None:
        """A charge that was corrected during the write stays, to be written again."""
        for charge in written:
            if self._by_id.get(charge.id) == charge:
                del self._by_id[charge.id]
                self._by_day[charge.day] -= charge.amount
