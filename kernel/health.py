"""When a provider rests, for how long, and how fast it usually is. Functions of values."""

from kernel.config.schema import Routing
from kernel.ledger.records import Health, Latency
from protocol.errors import Cause, Failure

_UNTIL_SOMEONE_ACTS_S = 3600  # a spent quota with no reset time, or a bad key
_LONGEST_COOLDOWN_S = 600
_LONGEST_REST_S = 86400
_ENOUGH_SAMPLES = 3
_REMEMBERED_SAMPLES = 50
_QUICKEST_HEDGE_S = 0.5

_DESCRIPTIONS = {
    Cause.PROVIDER: "circuit open after repeated failures",
    Cause.RATE_LIMIT: "cooling down after a rate limit",
    Cause.QUOTA: "its quota or credit is spent",
    Cause.AUTH: "it refused the key or this client",
    Cause.BLOCKED: "cooling down after it blocked us",
}


def after_failure(
    health: Health, failure: Failure, rules: Routing, started_at: float, now: float
) -> Health:
    cooldown = rules.cooldown * 2 ** min(health.rests, 10)
    cooldown = min(cooldown, max(rules.cooldown, _LONGEST_COOLDOWN_S))
    if failure.cause is Cause.PROVIDER:
        if not rules.failure_threshold or started_at < health.changed_at:
            return health  # Calls that were in flight together saw one outage, not several.
        if not health.rest_until and health.failures + 1 < rules.failure_threshold:
            return health._replace(failures=health.failures + 1, changed_at=now)
        rest_s = cooldown
    elif failure.retry_after_s is not None:
        rest_s = min(failure.retry_after_s, _LONGEST_REST_S)
    elif failure.cause in (Cause.QUOTA, Cause.AUTH):
        rest_s = _UNTIL_SOMEONE_ACTS_S
    else:
        rest_s = rules.cooldown
    if started_at < health.changed_at and now + rest_s <= health.rest_until:
        return health
    rests = health.rests + 1 if failure.cause is Cause.PROVIDER else 1
    return Health(health.failures + 1, rests, now + rest_s, failure.cause, now)


def after_success(health: Health, started_at: float, now: float) -> Health:
    sent_before_the_rest = health.rest_until > now and started_at < health.changed_at
    return health if sent_before_the_rest or not health.failures else Health(changed_at=now)


def needs_probe(health: Health) -> bool:
    """After a rest, one call finds out for all. A rate limit just passes."""
    return bool(health.rest_until) and health.cause != Cause.RATE_LIMIT


def describe_cause(health: Health) -> str:
    return _DESCRIPTIONS[Cause(health.cause)]


def describe_rest(health: Health, now: float) -> str:
    return f"{describe_cause(health)}, {format_seconds(health.rest_until - now)} left"


def format_seconds(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def with_sample(latency: Latency, sample_ms: float) -> Latency:
    """A running mean and mean deviation that weigh recent calls most."""
    weight = 1 / min(latency.samples + 1, _REMEMBERED_SAMPLES)
    deviation = abs(sample_ms - latency.mean_ms) if latency.samples else sample_ms / 2
    return Latency(
        latency.samples + 1,
        latency.mean_ms + weight * (sample_ms - latency.mean_ms),
        latency.spread_ms + weight * (deviation - latency.spread_ms),
    )


def has_history(latency: Latency) -> bool:
    return latency.samples >= _ENOUGH_SAMPLES


def usual_worst_s(latency: Latency, without_history_s: float) -> float:
    """The mean plus four deviations, as TCP judges that a packet is late."""
    if not has_history(latency):
        return without_history_s
    return max(_QUICKEST_HEDGE_S, (latency.mean_ms + 4 * latency.spread_ms) / 1000)
