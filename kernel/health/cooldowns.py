"""When a provider cools down, and for how long. Pure."""

from kernel.config.schema import Routing
from kernel.ledger.records import Health
from protocol.errors import BREAKER_CAUSES, Cause, Failure

_UNTIL_SOMEONE_ACTS_S = 3600  # a spent quota with no reset time, or a bad key
_LONGEST_BACKOFF_S = 600
_LONGEST_COOLDOWN_S = 86400

_DESCRIPTIONS = {
    Cause.PROVIDER: "cooling down after repeated failures",
    Cause.RATE_LIMIT: "cooling down after a rate limit",
    Cause.QUOTA: "cooling down after its quota or credit ran out",
    Cause.AUTH: "cooling down after it refused the API key or this client",
    Cause.BLOCKED: "cooling down after it blocked a request",
}


def after_failure(
    health: Health, failure: Failure, rules: Routing, started_at: float, now: float
) -> Health:
    cooldown = rules.cooldown * 2 ** min(health.cooldowns, 10)
    cooldown = min(cooldown, max(rules.cooldown, _LONGEST_BACKOFF_S))
    cause = Cause.PROVIDER if failure.cause in BREAKER_CAUSES else failure.cause
    if cause is Cause.PROVIDER:
        if not rules.failure_threshold or started_at < health.changed_at:
            return health  # Calls that were in flight together saw one outage, not several.
        if not health.cooldown_until and health.failures + 1 < rules.failure_threshold:
            return health._replace(failures=health.failures + 1, changed_at=now)
        wait_s = cooldown
    elif failure.retry_after_s is not None:
        wait_s = min(failure.retry_after_s, _LONGEST_COOLDOWN_S)
    elif cause in (Cause.QUOTA, Cause.AUTH):
        wait_s = _UNTIL_SOMEONE_ACTS_S
    else:
        wait_s = rules.cooldown
    if started_at < health.changed_at and now + wait_s <= health.cooldown_until:
        return health
    cooldowns = health.cooldowns + 1 if cause is Cause.PROVIDER else 1
    return Health(health.failures + 1, cooldowns, now + wait_s, cause, now)


def after_success(health: Health, started_at: float, now: float) -> Health:
    sent_before_cooldown = health.cooldown_until > now and started_at < health.changed_at
    return health if sent_before_cooldown or not health.failures else Health(changed_at=now)


def after_early_probe(health: Health, now: float) -> Health:
    """It failed. The cooldown does not grow, or a few seconds of probes would make it minutes."""
    return health._replace(failures=health.failures + 1, changed_at=now)


def after_outage(health: Health, now: float) -> Health:
    """This machine was offline, so the failures were not the provider's."""
    has_other_cause = health.cooldown_until and health.cause != Cause.PROVIDER
    return health if has_other_cause or not health.failures else Health(changed_at=now)


def is_open(health: Health, now: float) -> bool:
    """Whether it is cooling down after failures, and not because the provider told us to."""
    return health.cause == Cause.PROVIDER and health.cooldown_until > now


def needs_probe(health: Health) -> bool:
    """After a cooldown, one call tests the provider for all. A rate limit needs no test."""
    return bool(health.cooldown_until) and health.cause != Cause.RATE_LIMIT


def describe_cause(health: Health) -> str:
    return _DESCRIPTIONS[Cause(health.cause)]


def format_seconds(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
