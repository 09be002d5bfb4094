"""A call succeeds whenever a healthy provider that it could afford and reach was in its chain.

So when a call fails, every provider in its chain needs an excuse. The kernel's word is never
enough: each excuse rests on what the driver did or the providers logged.
"""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from tests.soak.checks.answers import GRACE_S
from tests.soak.checks.cooldowns import Cooldowns
from tests.soak.evidence import Verdict, grouped, nanos
from tests.soak.terms import DEADLINE_S, HTTP_CALLER, LOCAL, PROVIDERS, SITE
from tests.soak.world import REFUSALS

_NOTICED_WITHIN_S = 1.5  # a dead worker, or a ledger that is free again
_ENOUGH_S = {"search": 1, "extract": 1.5, "browse": 3}  # for a warm provider to answer in
_TOO_LITTLE_S = 1  # a paid browser may decline a render that has less
_WARM_AFTER_S = 3
_READERS_GRACE_S = 1  # for a local reader to say why it timed out
_STARVED_SHARE = 0.25
_WAITS = ("without being sent", "waited ")


def check(evidence):
    judge, verdict, used, owed = _Judge(evidence), Verdict(), Counter(), 0
    for call in evidence.calls:
        if not call.answer or call.kind in ("bad_input", "gone", "archive"):
            continue
        if _left_our_queue(call):
            verdict.breaches.append(f"our own queue sent {call} elsewhere: {call.answer.text}")
        excuses = ((name, judge.excuse(call, name)) for name in _chain(call))
        if not call.answer.is_error:
            owed += not all(excuse for _, excuse in excuses)
            continue
        excuses = dict(excuses)
        if healthy := [name for name, excuse in excuses.items() if not excuse]:
            owed += 1
            verdict.breaches.append(f"{healthy} could have served {call}: {call.answer.text}")
        else:
            used.update(set(excuses.values()))
    failed = sum(call.answer.is_error for call in evidence.calls if call.answer)
    verdict.breaches += evidence.unrecovered
    verdict.figures = {"had to succeed": owed, "failed, with bad input and 404s": failed}
    verdict.figures |= {f"excused, {excuse}": count for excuse, count in used.most_common()}
    return verdict


def _left_our_queue(call):
    """Whether a read went on to a paid provider because the local one had no room."""
    waited = [
        attempt["provider"] in LOCAL and any(words in attempt.get("error", "") for words in _WAITS)
        for attempt in call.attempts
    ]
    return call.kind != "read_top" and any(waited[:-1])


def _chain(call):
    if pin := call.arguments.get("provider"):
        return [pin]
    needs_js = any("requires JS" in attempt.get("error", "") for attempt in call.attempts)
    capabilities = call.capabilities if needs_js else call.capabilities[:1]
    names = [name for name, terms in PROVIDERS.items() if terms.capability in capabilities]
    if call.tool != "execute" and call.capabilities[0] == "extract":  # Only a local browser joins.
        names = [name for name in names if name in LOCAL or PROVIDERS[name].capability != "browse"]
    return [name for name in names if not (call.kind.endswith("_shell") and name == "readability")]


class _Judge:
    def __init__(self, evidence):
        self._evidence, self._cooldowns = evidence, Cooldowns(evidence)
        self._spending = _Spending(evidence.ledger.charges)
        self._by_caller = _Spending([c for c in evidence.ledger.charges if c.caller == HTTP_CALLER])
        self._disturbances = grouped(evidence.disturbances, lambda d: (d.kernel, d.provider))
        self._locks = [each for each in evidence.disturbances if each.kind == "lock ledger"]
        self._in_force_at = [in_force_at for _, in_force_at, _ in evidence.variants]
        started = (birth for birth in evidence.births if birth[3] not in ("renderer", "helper"))
        self._births = grouped(started, lambda birth: birth[1:3])

    def excuse(self, call, name):
        """Why this provider need not have served the call, or empty."""
        # Calls that are alike may have shared one route, and so its attempts and their cost.
        alike = self._evidence.calls_by_tag[call.tag]
        requests = self._evidence.requests_by_tag[call.tag]
        source = SITE if name in LOCAL else name
        if any(request.fault for request in requests if request.provider == source):
            return "it misbehaved"
        was_unreadable = any(
            r.fault in ("empty", "rubbish") for r in requests if r.provider == SITE
        )
        attempts = [attempt for each in alike for attempt in each.attempts]
        tried = call.attempts or attempts
        # A call that shared a cancelled call's route has the error, but no attempt to show.
        was_fatal = tried and tried[-1].get("error_kind") == "fatal"
        if was_unreadable and (was_fatal or "readability: fatal: " in call.answer.text):
            return "the site sent nothing to read"
        if PROVIDERS[name].price > max(0, call.ceiling - _spent(alike, requests)):
            return "above the ceiling"
        if any(name in variant.deny for variant in self._variants(call)):
            return "denied"
        own = [attempt for attempt in attempts if attempt["provider"] == name]
        caps = self._caps(call, name)
        if any(spending.leaves_no_room(cap, call, name) for spending, *cap in caps):
            return "its budget was spent"
        if caps and _overlaps(call, self._locks):
            return "its budget was locked away"
        if _overlaps(call, self._disturbances[call.kernel, name]):
            return "its worker was killed or frozen"
        if not call.answer.is_error:  # Only to count the calls that had to succeed.
            return "resting" * self._cooldowns.may_be_cooling(name, call)
        if own and (excuse := self._excuse_for_time(call, name, own[-1], attempts)):
            return excuse
        was_tried = any(attempt["provider"] == name for attempt in call.attempts)
        if not was_tried and self._had_used_its_time(call, tried):
            return "no time was left"
        was_skipped = name in call.answer.text and not was_tried
        return "resting" * (was_skipped and self._cooldowns.may_be_cooling(name, call))

    def _excuse_for_time(self, call, name, attempt, attempts):
        left_s = DEADLINE_S - (call.ended_at - call.sent_at)
        if "leave no time" in attempt.get("error", "") and left_s < _TOO_LITTLE_S:
            return "no time was left"
        if not any(words in attempt.get("error", "") for words in ("timed out", "in time")):
            return ""
        had_s, start, end = attempt["latency_ms"] / 1000, call.sent_at, call.ended_at
        is_short = had_s < _ENOUGH_S[PROVIDERS[name].capability]
        if is_short and self._had_used_its_time(call, attempts):
            return "no time was left"
        if any(start - _WARM_AFTER_S < b[0] < end for b in self._births[call.kernel, name]):
            return "timed out while its worker started"
        if self._evidence.lateness.during(call.kernel, start, end) > _STARVED_SHARE * (end - start):
            return "timed out on a starved machine"
        return ""

    def _had_used_its_time(self, call, attempts):
        """The deadline came, and not because an attempt was let run past its own time-out."""
        slack_s = (
            _READERS_GRACE_S
            + GRACE_S
            + self._evidence.lateness.during(call.kernel, call.sent_at, call.ended_at)
        )
        return call.ended_at - call.sent_at > DEADLINE_S - GRACE_S and all(
            attempt["latency_ms"] / 1000 < PROVIDERS[attempt["provider"]].timeout_s + slack_s
            or "without being sent" in attempt.get("error", "")  # Its clock never started.
            for attempt in attempts
        )

    def _variants(self, call):
        first = bisect_left(self._in_force_at, call.sent_at) - 1
        later = self._evidence.variants[first:]
        return [variant for written_at, _, variant in later if written_at < call.ended_at]

    def _caps(self, call, name):
        """The budgets over this provider, each as its charges, limit and the providers counted."""
        variant = self._variants(call)[-1]
        caps = [
            (self._spending, variant.overall_budget, tuple(PROVIDERS)),
            (self._spending, self._evidence.budgets.daily.get(name), (name,)),
        ]
        if call.kernel == "http":
            caps.append((self._by_caller, variant.caller_budget, tuple(PROVIDERS)))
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


def _overlaps(call, disturbances):
    return any(
        each.start < call.ended_at and call.sent_at < each.end + _NOTICED_WITHIN_S
        for each in disturbances
    )
