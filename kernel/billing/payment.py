"""The money of one attempt: held on the call's budget, reserved in the ledger, then settled."""

import time

from kernel import chain
from kernel.billing import budgets
from kernel.billing.accounting import Cost
from kernel.call import CallBudget
from kernel.chain import Candidate
from kernel.ledger.async_ledger import BRIEF_WAIT_S, FULL_WAIT_S
from kernel.ledger.records import Charge, Spend, new_id, utc_day
from kernel.ledger.stores import LedgerError
from kernel.reasons import Reason, Skip
from kernel.services import Services


class Payment:
    def __init__(
        self, services: Services, budget: CallBudget, candidate: Candidate, payer: str
    ) -> None:
        self._services, self._budget, self._payer = services, budget, payer
        self._provider, self._price = candidate.provider, candidate.price
        self._charge: Charge | None = None
        self._in_doubt = False  # the ledger may or may not hold the charge

    @property
    def reserved(self) -> Cost:
        return Cost(self._charge.amount, self._charge.free_calls) if self._charge else Cost()

    def hold(self) -> None:
        self._budget.spent += self._price

    async def reserve(self) -> Skip | None:
        """Call before each send; it reserves at most once. Returns why nothing may be sent."""
        config, ledger, provider = self._services.config, self._services.ledger, self._provider
        if self._charge or not provider.is_paid:
            return None
        wanted = self._charge = self._new_charge()._replace(amount=self._price)
        refusal: str | None = "its free calls for this month are used up"

        def decide(spend: Spend) -> Charge | None:
            nonlocal refusal
            if budgets.free_calls_left(provider, spend):
                return wanted._replace(amount=0, free_calls=1)
            if wanted.amount:
                refusal = budgets.refusal(config, spend, provider, wanted.amount, self._payer)
            return None if refusal else wanted

        must_know = budgets.needs_ledger(config, provider, self._price, self._payer)
        has_limit = must_know or config.has_default_budget
        wait_s = FULL_WAIT_S if has_limit and not ledger.last_error else BRIEF_WAIT_S
        self._in_doubt = True
        try:
            if ledger.last_error and not must_know:
                raise LedgerError(ledger.last_error)
            self._charge = await ledger.reserve(wanted, decide, wait_s)
        except LedgerError as error:
            if must_know:
                return chain.ledger_skip(provider, str(error))
            # At most the default cap is at stake. It is held in memory, and the record follows.
            spend = ledger.remembered_spend(wanted.day)
            if why := budgets.refusal(config, spend, provider, wanted.amount, self._payer):
                return Skip(provider.name, Reason.BUDGET, why)
            ledger.settle(wanted)
            return None
        self._in_doubt = False
        return None if self._charge else Skip(provider.name, Reason.BUDGET, refusal)

    def settle(self, cost: Cost) -> None:
        if cost[:2] != self.reserved[:2] or self._in_doubt:
            charge = self._charge or self._new_charge()
            final = charge._replace(amount=cost.amount, free_calls=cost.free_calls)
            self._services.ledger.settle(final)
        self._budget.spent += cost.amount - self._price

    def _new_charge(self) -> Charge:
        return Charge(new_id(), utc_day(time.time()), self._provider.name, self._payer, 0)
