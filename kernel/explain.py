"""Sums up what the router did: the problem of a failed call, or the notices on an answer."""

from collections.abc import Sequence

from kernel import chain, screening
from kernel.billing import budgets
from kernel.call import Attempt, Call, CallBudget
from kernel.chain import Candidate, ProviderSnapshot
from kernel.config import Config, Provider
from kernel.config.values import nearest
from kernel.reasons import ALL_SKIPPED, Notice, NoticeKind, Problem, Reason, Skip
from protocol.capabilities import CAPABILITIES
from protocol.errors import Cause, Failure
from protocol.url_policy import matches


def deadline_exceeded(budget: CallBudget) -> Problem:
    return Problem(Reason.DEADLINE, f"call deadline exceeded after {budget.seconds:g} s")


def refused(refusal: Failure) -> Problem:
    return Problem(Reason.UNFIXABLE, refusal.message, code=refusal.code)


def all_failed(
    attempts: Sequence[Attempt], fatal: Attempt | None, browsers: Sequence[Provider]
) -> Problem:
    """`browsers` are those that a call to browse could use."""
    # A worker that finds no browser installed declines, and has rendered nothing.
    declined = {a.provider for a in attempts if a.failure and a.failure.cause is Cause.DECLINED}
    needs_js = next((attempt for attempt in attempts if attempt.needs_js), None)
    if not all(CAPABILITIES[a.capability].js_fallback or a.provider in declined for a in attempts):
        needs_js = None  # A browser has already tried.
    decisive = fatal or needs_js or attempts[-1]
    assert decisive.failure
    message = f"{decisive.provider}: {decisive.failure.kind}: {decisive.failure.message}"
    if decisive is needs_js and "page likely requires JS" not in message:
        message += " (page likely requires JS)"
    reason = Reason.UNFIXABLE if fatal else Reason.NEEDS_JS if needs_js else Reason.EXHAUSTED
    if reason is Reason.NEEDS_JS and all(p.why_off or p.name in declined for p in browsers):
        reason = Reason.NO_BROWSER
    # The last provider may have failed for reasons of its own, after an earlier one saw the site.
    failures = [decisive.failure]
    if reason is Reason.EXHAUSTED:
        failures = [attempt.failure for attempt in attempts if attempt.failure]
    code = next((failure.code for failure in failures if failure.code), None)
    body = next((failure.body for failure in failures if failure.body), None)
    return Problem(reason, message, code=code, body=body)


def nobody_to_ask(config: Config, call: Call, skips: Sequence[Skip], host: str | None) -> Problem:
    if call.pin and skips:
        return Problem(skips[0].reason, skip=skips[0])
    if call.pin:
        return _pin_does_not_fit(config, call.pin, call.params.capability, host)
    reasons = {skip.reason for skip in skips}
    reason = next((reason for reason in ALL_SKIPPED if reason in reasons), Reason.UNCONFIGURED)
    if reason is Reason.BUDGET and Reason.COOLDOWN in reasons:
        reason = Reason.COOLDOWN
    return Problem(reason, capability=call.params.capability)


def _pin_does_not_fit(config: Config, pin: str, capability: str, host: str | None) -> Problem:
    provider = config.provider(pin)
    if not provider:
        workers = config.workers.values()
        valid = [p.name for p in workers if p.capability == capability and not p.missing]
        message = f"provider {pin} not configured{nearest(pin, valid)}"
    elif provider.capability != capability:
        message = f"provider {provider.name} is for {provider.capability}, not {capability}"
    elif provider.hosts and not (host and matches(host, provider.hosts)):
        message = f"provider {provider.name} reads only {', '.join(provider.hosts)}"
    else:
        message = (
            f"provider {provider.name} may not read {host}, "
            "which is reserved for the provider that lists it in `hosts`"
        )
    return Problem(Reason.UNCONFIGURED, message)


def answer_notices(
    config: Config,
    call: Call,
    winner: Candidate,
    attempts: Sequence[Attempt],
    snapshot: ProviderSnapshot,
) -> tuple[Notice, ...]:
    provider, notices = winner.provider, []
    if ignored := tuple(sorted(winner.ignored_filters)):
        notices.append(Notice(NoticeKind.IGNORED_FILTERS, provider.name, filters=ignored))
    url = call.params.target_url
    if url and screening.params_for(provider, call.params).target_url != url:
        notices.append(Notice(NoticeKind.NO_FRAGMENT, provider.name))
    if provider.narrow:
        unpinned, tried = Call(call.params), {attempt.provider for attempt in attempts}
        others = chain.providers_for(config, unpinned, [provider.capability])
        others = [other for other in others if not other.narrow and other.name not in tried]
        usable = (c for c in chain.plan(config, unpinned, others, snapshot) if not c.skip)
        broader = next((candidate.provider.name for candidate in usable), None)
        is_weak = any(a.provider == provider.name and a.outcome == "weak" for a in attempts)
        kind = NoticeKind.WEAK_HITS if is_weak else NoticeKind.NARROW_INDEX
        notices.append(Notice(kind, provider.name, broader=broader))
    return tuple(notices)


def budget_notices(
    config: Config,
    call: Call,
    provider: Provider,
    skips: Sequence[Skip],
    snapshot: ProviderSnapshot,
) -> tuple[Notice, ...]:
    about_money = [skip for skip in skips if skip.reason in (Reason.BUDGET, Reason.LEDGER)]
    meters = budgets.nearly_spent(config, snapshot.spend, provider, call.payer)
    return (
        *(Notice(NoticeKind.SKIPPED, skip.provider, skip=skip) for skip in about_money),
        *(Notice(NoticeKind.NEARLY_SPENT, provider.name, meter=meter) for meter in meters),
    )
