"""What an attempt costs, and who is to blame when it fails. Pure."""

from enum import Enum, auto
from typing import NamedTuple

from kernel.billing.money import Nanos, to_nanos
from protocol.errors import Cause, Failure


class Delivery(Enum):
    """How far a request got."""

    UNSENT = auto()
    SENT = auto()  # and the worker replied with an error, or not at all
    ANSWERED = auto()  # even if we then refused the answer


class Cost(NamedTuple):
    amount: Nanos = 0
    free_calls: int = 0  # taken from the provider's monthly allowance
    uncertain: bool = False


class Blame(Enum):
    PROVIDER = auto()  # counts towards its cooldown
    TARGET = auto()  # the site that was to be read
    LOCAL = auto()  # our own queue, worker or rules


def cost_of(
    reserved: Cost, delivery: Delivery, failure: Failure | None, reported_usd: float | None
) -> Cost:
    """`reported_usd` is what the worker says was really billed."""
    if delivery is Delivery.UNSENT:
        return Cost()
    if reported_usd is not None:
        if reserved.free_calls:
            return reserved if reported_usd else Cost()
        return Cost(to_nanos(reported_usd))
    if failure and failure.cost_uncertain and reserved != Cost():
        return reserved._replace(uncertain=True)  # It may have been billed, so it counts in full.
    return reserved if delivery is Delivery.ANSWERED else Cost()


def blame_for(cause: Cause, delivery: Delivery, *, cut_short: bool) -> Blame:
    """`cut_short` is true if we gave up before the provider had had a fair time."""
    if cause in (Cause.TARGET, Cause.NEEDS_JS):
        return Blame.TARGET
    if cause in (Cause.DECLINED, Cause.BUSY) or delivery is Delivery.UNSENT or cut_short:
        return Blame.LOCAL
    return Blame.PROVIDER
