"""What follows an attempt: retry, hedge, move on or stop. Pure."""

from collections.abc import Sequence

from kernel.call import Attempt, Outcome
from kernel.chain import Candidate, ProviderSnapshot
from kernel.config import Provider
from kernel.health import cooldowns
from kernel.reasons import Reason
from protocol.capabilities import CAPABILITIES
from protocol.errors import BREAKER_CAUSES, Cause, ErrorKind, Failure
from protocol.params import Params
from protocol.results import Result

LONGEST_WAIT_S = 5.0  # for a Retry-After or a pace; anything longer fails over
_FIRST_RETRY_S = 0.2
_PROBE_EVERY_S = 0.5
SLOWNESS_CAUSES = (*BREAKER_CAUSES, Cause.TARGET)  # what running out of time is reported as
_WORTH_RETRYING = (*SLOWNESS_CAUSES, Cause.RATE_LIMIT)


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


def outcome_of(result: Result | None, provider: Provider, params: Params) -> Outcome:
    if not result:
        return "error"
    if result.is_empty:
        return "empty"
    is_weak = provider.narrow and not CAPABILITIES[provider.capability].covers(result, params)
    return "weak" if is_weak else "won"


def replaces(answer: Attempt, kept: Attempt) -> bool:
    """The first weak hits are the last resort: only a win takes their place."""
    return kept.outcome == "empty" or (kept.outcome, answer.outcome) == ("weak", "won")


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
    """With no other provider left, waiting out a short rate limit is better than an error."""
    waits = [c.skip.passes_in_s for c in untried if c.skip and c.skip.passes_in_s is not None]
    soonest = min(waits, default=float("inf"))
    return soonest if soonest <= min(LONGEST_WAIT_S, time_left_s) else None


def queue_took_its_time(timeout_s: float, queued_s: float, allowed_s: float, used_s: float) -> bool:
    """Whether an attempt failed late, in a time that our own queue had cut short.

    Not only at the very end: a browser gives up early, to keep time for parsing.
    """
    lost_s = min(queued_s, timeout_s - allowed_s)
    return lost_s > allowed_s / 10 and used_s > allowed_s / 2


def shows_outage(failed: Sequence[Attempt]) -> bool:
    """Whether a call that got no answer points to this machine's network."""
    causes = [attempt.failure.cause for attempt in failed if attempt.failure]
    return Cause.OFFLINE in causes or causes.count(Cause.UNREACHABLE) > 1


def failed_together(failed: Sequence[Attempt]) -> set[str]:
    """Those that may have had one cause in a call that got no answer, such as a dead router."""
    names = {a.provider for a in failed if a.failure and a.failure.cause in BREAKER_CAUSES}
    return names if len(names) > 1 else set()


def open_circuits(untried: Sequence[Candidate], snapshot: ProviderSnapshot) -> list[Candidate]:
    """Those held back only by their failures. The fewest go first, so probes take turns."""
    circuits = [
        candidate
        for candidate in untried
        if candidate.skip
        and candidate.skip.reason is Reason.COOLDOWN
        and candidate.provider.name not in snapshot.parked
        and (health := snapshot.health.get(candidate.provider.account))
        and cooldowns.is_open(health, snapshot.now)
    ]
    return sorted(circuits, key=lambda each: snapshot.health[each.provider.account].failures)


def wait_before_probe(
    circuits: Sequence[Candidate], snapshot: ProviderSnapshot, probed_at: float
) -> float:
    """Probes are spaced from each other and from the last failure, so that a burst sends one."""
    times = [probed_at, *(snapshot.health[each.provider.account].changed_at for each in circuits)]
    latest = max((at for at in times if at <= snapshot.now), default=0)  # A clock can be set back.
    # Rounded down, since a sleep may end a moment early.
    wait_s = latest + _PROBE_EVERY_S - snapshot.now
    return wait_s if wait_s > _PROBE_EVERY_S / 10 else 0
