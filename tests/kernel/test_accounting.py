"""What an attempt costs, and who is to blame for it."""

import pytest

from kernel.billing.accounting import Blame, Cost, Delivery, blame_for, cost_of
from protocol.errors import Cause, ErrorKind, Failure

UNSENT, SENT, ANSWERED = Delivery
NOTHING, PRICE, FREE_CALL = Cost(), Cost(5_000_000), Cost(free_calls=1)
ERROR = Failure(ErrorKind.PERMANENT, "it said no")
UNKNOWN_FATE = Failure(ErrorKind.TRANSIENT, "timed out", cost_uncertain=True)

# reserved, how far the request got, failure, dollars that the worker reported -> cost
COSTS = {
    "an answer costs the price": (PRICE, ANSWERED, None, None, PRICE),
    "or what the worker reports": (PRICE, ANSWERED, None, 0.002, Cost(2_000_000)),
    "even if that is more": (PRICE, ANSWERED, None, 0.01, Cost(10_000_000)),
    "or nothing": (PRICE, ANSWERED, None, 0, NOTHING),
    "an answer that we refuse is billed": (PRICE, ANSWERED, ERROR, None, PRICE),
    "an error is free": (PRICE, SENT, ERROR, None, NOTHING),
    "unless the provider bills it": (PRICE, SENT, ERROR, 0.005, PRICE),
    "an unknown fate counts in full": (PRICE, SENT, UNKNOWN_FATE, None, Cost(5_000_000, 0, True)),
    "a report removes the doubt": (PRICE, SENT, UNKNOWN_FATE, 0, NOTHING),
    "what was not sent is free": (PRICE, UNSENT, UNKNOWN_FATE, None, NOTHING),
    "a free provider is never in doubt": (NOTHING, SENT, UNKNOWN_FATE, None, NOTHING),
    "but may report a cost": (NOTHING, ANSWERED, None, 0.005, PRICE),
    "an answer uses a free call": (FREE_CALL, ANSWERED, None, None, FREE_CALL),
    "whatever its list price": (FREE_CALL, ANSWERED, None, 0.005, FREE_CALL),
    "an unbilled answer does not": (FREE_CALL, ANSWERED, None, 0, NOTHING),
    "nor does an error": (FREE_CALL, SENT, ERROR, None, NOTHING),
    "an unknown fate does": (FREE_CALL, SENT, UNKNOWN_FATE, None, Cost(0, 1, True)),
}


@pytest.mark.parametrize("row", COSTS.values(), ids=COSTS)
def test_cost(row):
    *facts, cost = row
    assert cost_of(*facts) == cost


@pytest.mark.parametrize(
    ("cause", "delivery", "cut_short", "blame"),
    [
        (Cause.PROVIDER, SENT, False, Blame.PROVIDER),
        (Cause.PROVIDER, ANSWERED, False, Blame.PROVIDER),
        (Cause.RATE_LIMIT, SENT, False, Blame.PROVIDER),
        (Cause.QUOTA, SENT, False, Blame.PROVIDER),
        (Cause.AUTH, SENT, False, Blame.PROVIDER),
        (Cause.BLOCKED, SENT, False, Blame.PROVIDER),
        (Cause.PROVIDER, UNSENT, False, Blame.LOCAL),
        (Cause.PROVIDER, SENT, True, Blame.LOCAL),
        (Cause.DECLINED, SENT, False, Blame.LOCAL),
        (Cause.TARGET, SENT, False, Blame.TARGET),
        (Cause.TARGET, UNSENT, True, Blame.TARGET),
        (Cause.NEEDS_JS, SENT, False, Blame.TARGET),
    ],
)
def test_blame(cause, delivery, cut_short, blame):
    assert blame_for(cause, delivery, cut_short=cut_short) is blame
