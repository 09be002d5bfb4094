"""When a provider may be cooling down: after a failure, and for no longer than it warrants."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate

from tests.soak.config import COOLDOWN_S, DEADLINE_S, KERNELS, PROVIDERS

_HEARD_WITHIN_S = 2.5  # by the other kernel, and a probe's time to answer
_CLAIMED_BEFORE_S = 0.5  # A probe is claimed in the ledger before it is sent.
_PACED_FOR_S = 12  # After a rate limit, requests are spaced out and the surplus is turned away.


class Cooldowns:
    def __init__(self, run):
        wins = defaultdict(list)
        for call in run.calls:
            for attempt in call.attempts:
                if attempt["outcome"] == "won":
                    wins[call.kernel, attempt["provider"]].append(call.sent_at)
        self._starts, self._latest_ends = {}, {}
        for name, failure_spans in _failure_spans(run).items():
            failure_spans.sort()
            starts, spans = [start for start, _ in failure_spans], []
            served = sorted(r.at for r in run.requests if r.provider == name and not r.fault)
            successes = served or sorted(at for kernel in KERNELS for at in wins[kernel, name])
            for start, end in failure_spans:
                # A cooldown doubles with each failure in a row, so it is no longer than the streak.
                since = min(_latest_before(wins[kernel, name], start) for kernel in KERNELS)
                in_a_row = bisect_right(starts, end) - bisect_left(starts, since)
                cooldown_s = min(COOLDOWN_S * 2 ** min(in_a_row, 10), COOLDOWN_S + end - since)
                spans.append((start, end + cooldown_s + _HEARD_WITHIN_S))
                # The probe may come much later, and others skip the provider until they hear of it.
                if (probe := bisect_left(successes, end + COOLDOWN_S)) < len(successes):
                    at = successes[probe]
                    spans.append((at - _CLAIMED_BEFORE_S, at + _HEARD_WITHIN_S))
            spans.sort()
            self._starts[name] = [start for start, _ in spans]
            self._latest_ends[name] = list(accumulate((end for _, end in spans), max))

    def may_be_cooling(self, name, call):
        begun = bisect_left(self._starts.get(name, ()), call.ended_at)
        return bool(begun) and self._latest_ends[name][begun - 1] > call.sent_at


def _failure_spans(run):
    """By provider, the spans in which a kernel may have held something against it.

    The site's faults are not among them: they must never count against a provider.
    """
    failure_spans = defaultdict(list)
    for request in run.requests:
        if request.fault not in (None, "empty") and request.provider in PROVIDERS:
            hang_s = min(PROVIDERS[request.provider].timeout_s, DEADLINE_S)
            lasts_s = {"hang": hang_s, "trickle": hang_s, "rate_limit": _PACED_FOR_S}
            end = request.at + lasts_s.get(request.fault, 0)
            failure_spans[request.provider].append((request.at, end))
    for injection in run.injections:
        if injection.provider:
            failure_spans[injection.provider].append((injection.start, injection.end))
    # To a kernel on a busy machine, a healthy provider can look slow.
    for call in run.calls:
        requests = run.requests_by_tag[call.tag]
        for attempt in call.attempts:
            error = attempt.get("error", "")
            was_slow = "timed out" in error or "answered first" in error
            if was_slow and not any(request.fault for request in requests):
                failure_spans[attempt["provider"]].append((call.sent_at, call.ended_at))
    return failure_spans


def _latest_before(times, moment):
    index = bisect_left(times, moment)
    return times[index - 1] if index else 0
