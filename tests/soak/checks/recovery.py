"""A provider that drops packets is skipped for a while, and our own outage counts against nobody.

So the first call after an outage succeeds, and then no provider is cooling down.
"""

from tests.soak.checks import answers
from tests.soak.config import OUTAGE_COOLDOWN_S, PAID, PROVIDERS
from tests.soak.records import CheckResult

_FAILURE_THRESHOLD = 3
_SLACK_S = 1.5
_STARVED_SHARE = 0.25


def check(run):
    result = CheckResult([*run.protocol_errors, *answers.check_logs(run), *run.unrecovered])
    result.breaches += [f"left behind: {thing}" for thing in run.leftovers]
    for call in run.calls:
        result.breaches += answers.check_count(call)
        result.breaches += answers.check_content(run, call) if call.answer else ()
    for outage, cooling in run.cooling_after:
        if cooling:
            last = [call for call in run.calls if call.sent_at < outage.end][-1]
            result.breaches.append(f"cooling down after {outage}: {cooling}; its last call: {last}")
    calls = [call for call in run.calls if call.answer and not _was_starved(run, call)]
    slowest_s = {}
    for outage in run.injections:
        check_calls = _check_failover if outage.provider else _check_first_call
        result.breaches += check_calls(outage, calls)
        won = (call for call in run.calls if call.sent_at > outage.end and call.won_by)
        ends = (call.ended_at for call in won if outage.provider in (None, call.won_by))
        took_s = min(ends, default=float("inf")) - outage.end
        slowest_s[outage.kind] = max(took_s, slowest_s.get(outage.kind, 0))
    result.figures = {
        f"slowest recovery from {kind}, s": f"{s:.2f}" for kind, s in slowest_s.items()
    }
    return result


def _check_failover(outage, calls):
    """The others answer for free, and once its circuit is open no call waits for it."""
    opens_at = outage.start + _FAILURE_THRESHOLD * (PROVIDERS[outage.provider].timeout_s + 0.5)
    during = [call for call in calls if outage.start < call.sent_at < outage.end]
    for call in during:
        asked = [attempt["provider"] for attempt in call.attempts]
        if call.answer.is_error or set(asked) & set(PAID):
            yield f"a free provider was healthy during {outage}: {call}: {call.answer.text[-400:]}"
    late = [c for c in during if opens_at + _SLACK_S < c.sent_at < outage.start + OUTAGE_COOLDOWN_S]
    if late and all(outage.provider in str(call.attempts) for call in late):
        yield f"calls still wait for the provider long after {outage} began: {late[-1]}"


def _check_first_call(outage, calls):
    after = [call for call in calls if outage.end < call.sent_at < outage.end + _SLACK_S]
    if after and after[0].answer.is_error:
        yield f"the first call after {outage} failed: {after[0]}: {after[0].answer.text}"


def _was_starved(run, call):
    waited_s = run.delay.during(call.kernel, call.sent_at, call.ended_at)
    return waited_s > max(0.5, _STARVED_SHARE * (call.ended_at - call.sent_at))
