"""Why a provider need not have served a call.

The kernel's word is never enough: each excuse rests on what the driver did or the providers logged.
"""

from bisect import bisect_left
from itertools import accumulate, takewhile

from tests.soak.checks.answers import GRACE_S
from tests.soak.checks.cooldowns import Cooldowns
from tests.soak.config import DEADLINE_S, HTTP_CALLER, LOCAL, PAID, PROVIDERS, SITE
from tests.soak.records import grouped, nanos
from tests.soak.servers import REFUSALS

_NOTICED_WITHIN_S = 1.5  # a dead worker, or a ledger that is free again
_ENOUGH_S = {"search": 1, "extract": 1.5, "browse": 3}  # for a warm provider to answer in
_TOO_LITTLE_S = 1  # a paid browser may decline a render that has less
_WARM_AFTER_S = 3
_READERS_GRACE_S = 1  # for a local reader to say why it timed out
_STARVED_SHARE = 0.25
_TIMED_OUT = ("timed out", "in time", "did not answer in")


class Excuses:
    def __init__(self, run):
        self._run, self._cooldowns = run, Cooldowns(run)
        self._spending = _Spending(run.ledger.charges)
        self._by_caller = _Spending([c for c in run.ledger.charges if c.caller == HTTP_CALLER])
        self._injections = grouped(run.injections, lambda each: (each.kernel, each.provider))
        self._locks = [each for each in run.injections if each.kind == "lock ledger"]
        starts = (each for each in run.process_starts if each.role not in ("renderer", "helper"))
        self._process_starts = grouped(starts, lambda each: (each.kernel, each.provider))

    def for_failing(self, call, name):
        """The excuse of this provider for a call that failed, or None."""
        # Calls that are alike may have shared one route, and so its attempts and their cost.
        alike, requests = self._run.calls_by_tag[call.tag], self._run.requests_by_tag[call.tag]
        if _misbehaved(name, requests):
            return "it misbehaved"
        attempts = [attempt for each in alike for attempt in each.attempts]
        tried = call.attempts or attempts
        # An empty or a binary body ends the chain. A call that shared a cancelled call's route has
        # that error, but no attempt to show.
        was_unreadable = any(
            r.fault in ("empty", "rubbish") for r in requests if r.provider == SITE
        )
        was_fatal = tried and tried[-1].get("error_kind") == "fatal"
        if was_unreadable and (was_fatal or "readability: fatal: " in call.answer.text):
            return "the site sent nothing to read"
        if PROVIDERS[name].price > max(0, call.ceiling - _spent(alike, requests)):
            return "above the ceiling"
        if any(name in version.deny for version in self._versions(call)):
            return "denied"
        caps = self._caps(call, name)
        if any(spending.leaves_no_room(cap, call, name) for spending, *cap in caps):
            return "its budget was spent"
        if caps and _overlaps(call, self._locks):
            return "the ledger was locked"
        if _overlaps(call, self._injections[call.kernel, name]):
            return "its worker was killed or frozen"
        cooling = "cooling down" if self._cooldowns.may_be_cooling(name, call) else None
        if not call.answer.is_error:  # Only to count the calls that had to succeed.
            return cooling
        if excuse := self._for_running_out_of_time(call, name, attempts):
            return excuse
        if any(attempt["provider"] == name for attempt in call.attempts):
            return None
        if self._had_used_its_time(call, tried):
            return "no time was left"
        return cooling if name in call.answer.text else None

    def for_moving_on(self, call, name, page):
        """Whether the chain had cause to go past this provider, for that page of the call."""
        requests = [r for r in self._run.requests_by_tag[call.tag] if r.page == page]
        if _misbehaved(name, requests) or _overlaps(call, self._injections[call.kernel, name]):
            return True
        if any(name in version.deny for version in self._versions(call)):
            return True
        attempts = [a for each in self._run.calls_by_tag[call.tag] for a in each.attempts]
        if self._for_running_out_of_time(call, name, attempts):
            return True
        # Among several URLs, its attempt may have been for another page.
        was_tried = not page and _was_tried_in_turn(name, call.attempts)
        return not was_tried and self._cooldowns.may_be_cooling(name, call)

    def _for_running_out_of_time(self, call, name, attempts):
        failed = (each for each in attempts if each["provider"] == name and "error" in each)
        return next(filter(None, (self._for_time(call, each, attempts) for each in failed)), None)

    def _for_time(self, call, attempt, attempts):
        name, start, end = attempt["provider"], call.sent_at, call.ended_at
        if "leave no time" in attempt["error"] and DEADLINE_S - (end - start) < _TOO_LITTLE_S:
            return "no time was left"
        if not any(words in attempt["error"] for words in _TIMED_OUT):
            return None
        is_short = attempt["latency_ms"] / 1000 < _ENOUGH_S[PROVIDERS[name].capability]
        if is_short and self._had_used_its_time(call, attempts):
            return "no time was left"
        if any(start - _WARM_AFTER_S < s.at < end for s in self._process_starts[call.kernel, name]):
            return "timed out while its worker started"
        if self._run.delay.during(call.kernel, start, end) > _STARVED_SHARE * (end - start):
            return "timed out on a starved machine"
        return None

    def _had_used_its_time(self, call, attempts):
        """The deadline came, and not because an attempt was let run past its own time-out."""
        slack_s = (
            _READERS_GRACE_S
            + GRACE_S
            + self._run.delay.during(call.kernel, call.sent_at, call.ended_at)
        )
        return call.ended_at - call.sent_at > DEADLINE_S - GRACE_S and all(
            attempt["latency_ms"] / 1000 < PROVIDERS[attempt["provider"]].timeout_s + slack_s
            or "before the request was sent" in attempt.get("error", "")  # Its clock never started.
            for attempt in attempts
        )

    def _versions(self, call):
        return [version for _, version in self._run.versions_during(call.sent_at, call.ended_at)]

    def _caps(self, call, name):
        """The budgets over this provider, each as its charges, limit and the providers counted."""
        version = self._versions(call)[-1]
        caps = [
            (self._spending, version.overall_budget, tuple(PROVIDERS)),
            (self._spending, self._run.budgets.daily.get(name), (name,)),
        ]
        if call.kernel == "http":
            caps.append((self._by_caller, version.caller_budget, tuple(PROVIDERS)))
        return [cap for cap in caps if cap[1] is not None and PROVIDERS[name].price]


class _Spending:
    """The ledger's charges over time. The money check shows that they are true."""

    def __init__(self, charges):
        self._times, self._settled = {}, {}
        for name in PROVIDERS:
            own = sorted(charge for charge in charges if charge.provider == name)
            self._times[name] = [charge.at for charge in own]
            self._settled[name] = [0, *accumulate(charge.amount for charge in own)]

    def leaves_no_room(self, cap, call, name):
        limit, names = cap
        return sum(self._used(each, call) for each in names) + PROVIDERS[name].price > limit

    def _used(self, name, call):
        """A recent charge may have been held in full, whatever it was settled at."""
        held_since = call.sent_at - DEADLINE_S - 2 * _NOTICED_WITHIN_S
        first, last = (bisect_left(self._times[name], at) for at in (held_since, call.ended_at))
        return self._settled[name][first] + (last - first) * PROVIDERS[name].price


def _spent(alike, requests):
    on_receipts = sum(nanos(attempt["cost_usd"]) for call in alike for attempt in call.attempts)
    billed = (r for r in requests if r.provider != SITE and r.fault not in REFUSALS)
    return max(on_receipts, sum(PROVIDERS[request.provider].price for request in billed))


def _was_tried_in_turn(name, attempts):
    """One whose cooldown ends during the call may be tried last, after a paid one."""
    order = (attempt["provider"] for attempt in attempts)
    return name in takewhile(lambda provider: provider not in PAID, order)


def _misbehaved(name, requests):
    source = SITE if name in LOCAL else name
    return any(request.fault for request in requests if request.provider == source)


def _overlaps(call, injections):
    return any(each.overlaps(call, _NOTICED_WITHIN_S) for each in injections)
