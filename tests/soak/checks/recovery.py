"""A provider that drops packets is skipped for a while; our own outage is held against nobody."""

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
        if outage.kind == "offline" and cooling:
            at_s, lasted_s = outage.start - run.started_at, outage.end - outage.start
            when = f"{lasted_s:.1f} s offline at {at_s:.1f} s"
            result.breaches.append(f"cooling down after {when}: {cooling}")
    slowest_s = {}
    for outage in run.injections:
        calls = [call for call in run.calls if call.answer and not _was_starved(run, call)]
        if outage.provider:
            result.breaches += _check_failover(outage, calls)
        else:
            result.breaches += _check_first_call(outage, calls)
        won = (c.ended_at for c in run.calls if c.sent_at > outage.end and _was_won(c, outage))
        took_s = min(won, default=float("inf")) - outage.end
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
    if late and all(call.attempts[0]["provider"] == outage.provider for call in late):
        yield f"calls still wait for the provider long after {outage} began: {late[-1]}"


def _check_first_call(outage, calls):
    after = [call for call in calls if outage.end < call.sent_at < outage.end + _SLACK_S]
    if after and after[0].answer.is_error:
        yield f"the first call after {outage} failed: {after[0]}: {after[0].answer.text}"


def _was_won(call, outage):
    if not call.answer or call.answer.is_error:
        return False
    return outage.provider in (None, call.answer.fields["provider_used"])


def _was_starved(run, call):
    waited_s = run.delay.during(call.kernel, call.sent_at, call.ended_at)
    return waited_s > max(0.5, _STARVED_SHARE * (call.ended_at - call.sent_at))
