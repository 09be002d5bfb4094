"""A ledger that is too slow, and reports no error, is treated like one that is locked."""

import threading

import pytest

from kernel.billing import payment
from kernel.ledger.ledger import Ledger
from tests.support.frugal import in_process
from tests.support.scripted import outcomes


@pytest.fixture
def search_while_reservations_hang(providers, monkeypatch):
    released, reserve = threading.Event(), Ledger.reserve

    def reserve_slowly(*arguments, **keywords):
        released.wait()
        return reserve(*arguments, **keywords)

    monkeypatch.setattr(Ledger, "reserve", reserve_slowly)
    monkeypatch.setattr(payment, "FULL_WAIT_S", 0.05)

    async def search(**arguments):
        async with in_process(providers.config) as frugal:
            await frugal.kernel.budgets()  # Now it knows that free calls are left.
            try:
                return await frugal.call("search", query="q", **arguments)
            finally:
                released.set()

    return search


@pytest.mark.parametrize("pin", [{}, {"provider": "paid"}], ids=["chain", "pinned"])
async def test_a_free_allowance_that_cannot_be_checked_counts_as_used_up(
    providers, search_while_reservations_hang, pin
):
    paid = providers.add("paid", cost_per_call=0.008, free_calls_per_month=9)
    result = await search_while_reservations_hang(**pin)
    assert outcomes(result) == [("paid", "won")]
    assert result.fields["total_cost_usd"] == 0.008 and len(paid.requests) == 1


@pytest.mark.parametrize(
    ("table", "arguments", "refusal"),
    [
        ({"daily_budget_usd": 1}, {}, "its budget cannot be checked"),
        ({}, {"max_cost_usd": 0}, "above max_cost_usd"),
    ],
)
async def test_the_users_own_limits_still_hold(
    providers, search_while_reservations_hang, table, arguments, refusal
):
    paid = providers.add("paid", cost_per_call=0.008, free_calls_per_month=9, **table)
    assert refusal in (await search_while_reservations_hang(**arguments)).text
    assert not paid.requests
