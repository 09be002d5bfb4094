"""The money of one attempt: held on the call's tab, reserved in the ledger, then settled."""

import time

from kernel import budgets
from kernel.call import CallBudget, Reason, Skip
from kernel.chain import Candidate
from kernel.ledger.books import BRIEF_WAIT_S, FULL_WAIT_S
from kernel.ledger.records import Charge, Spend, new_id, utc_day
from kernel.ledger.stores import LedgerError
from kernel.money import Nanos, to_nanos
from kernel.services import Services


class Payment:
    def __init__(self, services: Services, tab: CallBudget, offer: Candidate, caller: str) -> None:
        self._services, self._tab, self._offer, self._caller = services, tab, offer, caller
        self._reserved: Charge | None = None
        self._in_doubt = False  # the ledger may or may not hold the reservation
        tab.spent += offer.price

    async def reserve(self) -> Skip | None:
        """Before a paid request is sent. Returns why it may not be."""
        config, books, provider = self._services.config, self._services.books, self._offer.provider
        wanted = self._reserved = self._charge(self._offer.price)
        refusal = ""

        def decide(spend: Spend) -> Charge | None:
            nonlocal refusal
            if budgets.free_calls_left(provider, spend):
                return wanted._replace(amount=0, free_calls=1)
            refusal = budgets.refusal(config, spend, provider, wanted.amount)
            refusal = refusal if wanted.amount else "its free calls for this month are used up"
            return None if refusal else wanted

        must_know = not wanted.amount or budgets.meters(config, budgets.NOTHING_SPENT, provider)
        wait_s = FULL_WAIT_S if must_know and not books.trouble else BRIEF_WAIT_S
        self._in_doubt = True
        try:
            if books.trouble and not must_know:
                raise LedgerError(books.trouble)
            self._reserved = await books.reserve(wanted, decide, wait_s)
        except LedgerError as error:
            if must_know:
                return Skip(provider.name, Reason.LEDGER, f"its budget cannot be checked: {error}")
            books.settle(wanted)  # No limit is at stake, so the record can follow the request.
            return None
        self._in_doubt = False
        return None if self._reserved else Skip(provider.name, Reason.BUDGET, refusal)

    def settle(self, *, billed: bool, reported_usd: float | None = None) -> Nanos:
        """Return the cost: what the worker reported, else the price if `billed`, else nothing."""
        reserved = self._reserved or self._charge(0)
        if reserved.free_calls:
            final = reserved._replace(free_calls=int(billed and reported_usd != 0))
        elif reported_usd is not None:
            final = reserved._replace(amount=to_nanos(reported_usd))
        else:
            final = reserved._replace(amount=reserved.amount * billed)
        if final != reserved or self._in_doubt:
            self._services.books.settle(final)
        self._tab.spent += final.amount - self._offer.price
        return final.amount

    def _charge(self, amount: Nanos) -> Charge:
        name = self._offer.provider.name
        return Charge(new_id(), utc_day(time.time()), name, self._caller, amount)
