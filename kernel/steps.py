"""What follows an attempt: retry, hedge, move on or stop. Pure."""

from collections.abc import Sequence

from kernel.call import Attempt
from kernel.chain import Candidate
from kernel.config import Provider
from protocol.capabilities import CAPABILITIES
from protocol.errors import Cause, ErrorKind, Failure

LONGEST_WAIT_S = 5.0  # for a Retry-After or a pace; anything longer fails over
_FIRST_RETRY_S = 0.2
_WORTH_RETRYING = (Cause.PROVIDER, Cause.RATE_LIMIT, Cause.TARGET)


def retry_delay(
    provider: Provider, failure: Failure, retries_used: int, retries: int, time_left_s: float
) -> float | None:
    # A paid request that failed may have been charged all the same.
    if provider.is_paid or retries_used >= retries:
        return None
    if failure.kind is not ErrorKind.TRANSIENT or failure.cause not in _WORTH_RETRYING:
        return None
    backoff_s = min(_FIRST_RETRY_S * 4.0**retries_used, LONGEST_WAIT_S)
    delay_s = max(failure.retry_after_s or backoff_s, _FIRST_RETRY_S)
    return delay_s if delay_s <= LONGEST_WAIT_S and delay_s < time_left_s else None


def ends_chain(attempt: Attempt, provider: Provider) -> bool:
    if attempt.failure:
        return attempt.failure.kind is ErrorKind.FATAL
    return attempt.outcome == "won" or provider.is_paid  # A second opinion would be a second bill.


def hedge_for(slow: Candidate, untried: Sequence[Candidate]) -> Candidate | None:
    """Who may run beside a slow provider: someone free, whose answer would be as good.

    Being slow is no reason for a query to leave the user's own provider for someone else's.
    """
    if slow.provider.is_paid or not CAPABILITIES[slow.provider.capability].hedged:
        return None
    for candidate in untried:
        if slow.provider.is_own and not candidate.provider.is_own:
            continue
        is_as_good = (
            not candidate.provider.narrow and candidate.ignored_filters <= slow.ignored_filters
        )
        if is_as_good and not candidate.skip and not candidate.provider.is_paid:
            return candidate
    return None


def cooldown_worth_waiting(untried: Sequence[Candidate], time_left_s: float) -> float | None:
    """With nobody else left, a rate limit that is about to pass is better than an error."""
    waits = [c.skip.passes_in_s for c in untried if c.skip and c.skip.passes_in_s is not None]
    soonest = min(waits, default=float("inf"))
    return soonest if soonest <= min(LONGEST_WAIT_S, time_left_s) else None
