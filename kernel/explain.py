"""Words for what the router did: why a call failed, and what to know about an answer."""

from collections.abc import Sequence

from kernel import budgets, chain
from kernel.call import Attempt, Call, CallBudget, Problem, Reason, Skip
from kernel.chain import Candidate, Standing
from kernel.config import Config, Provider
from kernel.config.values import nearest
from protocol.errors import Cause
from protocol.url_policy import matches

_NOBODY = {
    Reason.CEILING: "no {} provider fits under max_cost_usd",
    Reason.LEDGER: "no paid {} provider can be called until the ledger works",
    Reason.BUDGET: "every configured {} provider is over its budget",
    Reason.COOLDOWN: "no {} provider is available just now",
    Reason.PRIVATE: "no {} provider may be given this URL",
    Reason.DENIED: "every configured {} provider is denied",
    Reason.UNCONFIGURED: "no {} provider is configured",
}


def deadline_exceeded(tab: CallBudget) -> Problem:
    return Problem(Reason.DEADLINE, f"call deadline exceeded after {tab.seconds:g} s")


def all_failed(attempts: Sequence[Attempt], fatal: Attempt | None) -> Problem:
    needs_js = next((a for a in attempts if a.failure and a.failure.cause is Cause.NEEDS_JS), None)
    if needs_js and any(attempt.capability == "browse" for attempt in attempts):
        needs_js = None
    telling = fatal or needs_js or attempts[-1]
    assert telling.failure
    message = f"{telling.provider}: {telling.failure.kind}: {telling.failure.message}"
    if telling is needs_js and "page likely requires JS" not in message:
        message += " (page likely requires JS)"
    reason = Reason.UNFIXABLE if fatal else Reason.NEEDS_JS if needs_js else Reason.EXHAUSTED
    return Problem(reason, message)


def nobody_to_ask(config: Config, call: Call, skips: Sequence[Skip], host: str) -> Problem:
    if call.pin:
        return _pin_refused(config, call, skips[0] if skips else None, host)
    reasons = {skip.reason for skip in skips}
    reason = next((reason for reason in _NOBODY if reason in reasons), Reason.UNCONFIGURED)
    if reason is Reason.BUDGET and Reason.COOLDOWN in reasons:
        reason = Reason.COOLDOWN
    return Problem(reason, _NOBODY[reason].format(call.params.capability))


def _pin_refused(config: Config, call: Call, skip: Skip | None, host: str) -> Problem:
    if skip:
        wording = {
            Reason.UNCONFIGURED: "provider {} not configured: {}",
            Reason.DENIED: 'provider "{}" is {}',
            Reason.CEILING: "{} {}",
        }.get(skip.reason, 'provider "{}" unavailable: {}')
        return Problem(skip.reason, wording.format(skip.provider, skip.why))
    capability, provider = call.params.capability, config.provider(call.pin)
    if not provider:
        workers = config.workers.values()
        valid = [p.name for p in workers if p.capability == capability and not p.missing]
        message = f"provider {call.pin} not configured{nearest(call.pin, valid)}"
    elif provider.capability != capability:
        message = f"provider {provider.name} does {provider.capability}, not {capability}"
    elif provider.hosts and not matches(host, provider.hosts):
        message = f"provider {provider.name} reads only {', '.join(provider.hosts)}"
    else:
        message = f"provider {provider.name} may not read {host}, which has a worker of its own"
    return Problem(Reason.UNCONFIGURED, message)


def answer_warnings(
    config: Config, call: Call, offer: Candidate, attempts: Sequence[Attempt], standing: Standing
) -> tuple[str, ...]:
    name, warnings = offer.provider.name, []
    if ignored := sorted(offer.ignored_filters):
        warnings.append(f"{name} cannot filter by {' or '.join(ignored)}")
        if any(name.endswith("_domains") for name in ignored):
            warnings[-1] += "; hits from unwanted domains were removed afterwards"
    if offer.provider.narrow:
        warnings.append(f"{name} is a narrow index and may miss much")
        unpinned, tried = Call(call.params), {attempt.provider for attempt in attempts}
        others = chain.candidates(config, unpinned, [offer.provider.capability])
        others = [other for other in others if not other.narrow and other.name not in tried]
        if broader := [o for o in chain.plan(config, unpinned, others, standing) if not o.skip]:
            warnings[-1] += f'; for the wider web, pin provider="{broader[0].provider.name}"'
    return tuple(warnings)


def budget_warnings(
    config: Config, provider: Provider, skips: Sequence[Skip], standing: Standing
) -> tuple[str, ...]:
    about_money = [skip for skip in skips if skip.reason in (Reason.BUDGET, Reason.LEDGER)]
    skipped = [f"skipped {skip.provider}: {skip.why}" for skip in about_money]
    return (
        *skipped,
        *budgets.nearly_spent(config, standing.spend or budgets.NOTHING_SPENT, provider),
    )
