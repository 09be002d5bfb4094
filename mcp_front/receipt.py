"""The receipt fields that every result carries."""

import time
from collections.abc import Sequence
from typing import Any

from kernel import Attempt, CallBudget, RouteResult, to_dollars

Fields = dict[str, Any]


def receipt(
    routed: RouteResult, tab: CallBudget, chars: int, others: Sequence[RouteResult] = ()
) -> Fields:
    """`others` are the further routes that the same tool call paid for."""
    attempts = [attempt for each in (routed, *others) for attempt in each.attempts]
    mixed = len({attempt.capability for attempt in attempts}) > 1
    fields = source_fields(routed) | {
        "total_cost_usd": to_dollars(sum(attempt.cost for attempt in attempts)),
        "latency_ms": round((time.monotonic() - tab.deadline + tab.seconds) * 1000),
        "est_tokens": -(-chars // 4),
        "attempts": [_attempt_fields(attempt, with_capability=mixed) for attempt in attempts],
    }
    if any(attempt.cost_uncertain for attempt in attempts):
        fields["cost_uncertain"] = True
    return fields


def source_fields(routed: RouteResult) -> Fields:
    if not routed.answer:
        return {}
    if routed.cache_age_s is None:
        return {"provider_used": routed.answer.provider, "cost_usd": to_dollars(routed.answer.cost)}
    return {
        "provider_used": routed.answer.provider,
        "cost_usd": 0.0,
        "cached": True,
        "cache_age_ms": round(routed.cache_age_s * 1000),
    }


def warnings_of(routed: RouteResult) -> list[str]:
    own = routed.result.warnings if routed.result else []
    return [*own, *routed.warnings, *routed.budget_warnings]


def _attempt_fields(attempt: Attempt, *, with_capability: bool) -> Fields:
    fields: Fields = {"provider": attempt.provider, "outcome": attempt.outcome}
    if with_capability:
        fields["capability"] = attempt.capability
    if attempt.failure:
        fields |= {"error_kind": attempt.failure.kind.value, "error": attempt.failure.message}
    fields |= {"latency_ms": attempt.latency_ms, "cost_usd": to_dollars(attempt.cost)}
    if attempt.cost_uncertain:
        fields["cost_uncertain"] = True
    return fields
