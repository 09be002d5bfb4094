"""Waiting in Frugal's own queue never leads to a paid search or a hosted reader.

Nor may one hung site take all of the local reader's slots.
"""

from tests.soak.checks.excuses import Excuses
from tests.soak.config import LOCAL, PAID, PROVIDERS, READER_SLOTS, SITE
from tests.soak.records import CheckResult

# SearXNG gets so many faults that it could nearly always be cooling down, unlike the second.
_TRIED_FIRST = {"search": ("searxng", "youcom-free"), "extract": ("readability",)}
_WAITS = ("before the request was sent", "waited ")
_SLOTS_FOR_ONE_SITE = READER_SLOTS * 3 // 4
_STILL_CLOSING = 4  # A slot may be taken again before the site sees the last connection close.


def check(run):
    result, excuses, moved_on = CheckResult(), Excuses(run), 0
    for call in run.calls:
        if not call.answer or call.kind == "read_top":
            continue
        if _left_our_queue(call):
            result.breaches.append(
                f"our own queue sent {call} elsewhere: {call.answer.text[-400:]}"
            )
        if not _starts_with_the_cheapest(run, call):
            continue
        requests = run.requests_by_tag[call.tag]
        for page, provider in {(r.page, r.provider) for r in requests if _is_worse(r.provider)}:
            moved_on += 1
            # The request does not say which of the calls that are alike it was for.
            alike = run.calls_by_tag[call.tag]
            result.breaches += [
                f"{provider} was asked, though {first} was healthy: {call}"
                for first in _TRIED_FIRST[call.tool]
                if not any(excuses.for_moving_on(each, first, page) for each in alike)
            ]
    if run.hung_site_peak > _SLOTS_FOR_ONE_SITE + _STILL_CLOSING:
        result.breaches.append(f"a hung site held {run.hung_site_peak} of {READER_SLOTS} slots")
    result.figures = {
        "calls in bursts": sum(call.kind.startswith(("slow", "hung")) for call in run.calls),
        "failed as busy": sum(": busy: " in call.answer.text for call in run.calls if call.answer),
        "went on to a paid search or a hosted reader": moved_on,
        "most slots held by the hung site": run.hung_site_peak,
    }
    return result


def _is_worse(provider):
    """Than waiting. Another free search is not, since it may be started as a hedge."""
    if provider == SITE or provider in LOCAL:
        return False
    return provider in PAID or PROVIDERS[provider].capability == "extract"


def _starts_with_the_cheapest(run, call):
    if call.tool not in _TRIED_FIRST or len(call.capabilities) != 1 or "provider" in call.arguments:
        return False
    alike = run.calls_by_tag[call.tag]
    versions = run.versions_during(call.sent_at, max(each.ended_at for each in alike))
    is_cheap = call.tool == "extract" or all(version.strategy == "cheap" for _, version in versions)
    return is_cheap and all(each.answer for each in alike)  # A cancelled one has no receipt.


def _left_our_queue(call):
    """By the receipt's own account. That of several URLs mixes their attempts."""
    waited = [
        attempt["provider"] in LOCAL and any(words in attempt.get("error", "") for words in _WAITS)
        for attempt in call.attempts
    ]
    return "urls" not in call.arguments and any(waited[:-1])
