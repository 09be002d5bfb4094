"""Which providers may serve a call, in which order, and why not the others. Pure."""

from collections.abc import Container, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from kernel.billing import budgets
from kernel.billing.budgets import Meter
from kernel.billing.money import Nanos
from kernel.call import Call
from kernel.config import Config, Provider
from kernel.health import cooldowns
from kernel.health.latency import has_history
from kernel.ledger.records import Health, Latency, Spend
from kernel.reasons import Problem, Reason, Skip
from protocol.capabilities import CAPABILITIES
from protocol.errors import Cause
from protocol.url_policy import matches


class ProviderSnapshot(Struct, frozen=True):
    """What is known of the providers at one moment."""

    now: float
    spend: Spend | None = None
    health: Mapping[str, Health] = {}
    latency: Mapping[str, Latency] = {}
    parked: Mapping[str, str] = {}  # why, by provider
    ledger_error: str | None = None  # only in a plan: a real call asks the ledger again


class Candidate(Struct, frozen=True):
    provider: Provider
    price: Nanos  # 0 while a free allowance lasts
    ignored_filters: frozenset[str] = frozenset()
    skip: Skip | None = None
    free_calls_left: int = 0
    own_budget: Meter | None = None


class Plan(Struct, frozen=True):
    candidates: list[Candidate]
    problem: Problem | None  # why no provider would be tried
    meters: tuple[Meter, ...]  # the overall and the callers' budgets, if the ledger can be read
    ledger_error: str | None
    fallback: list[Candidate] = []  # who would join for a page that needs JavaScript


def owners_of(config: Config, host: str) -> list[Provider]:
    return [p for p in config.workers.values() if p.hosts and matches(host, p.hosts)]


def providers_for(
    config: Config, call: Call, capabilities: Container[str], host: str | None = None
) -> list[Provider]:
    """The providers that the call could go to at all. Empty for a pin that does not fit."""
    providers = config.workers.values()
    # Only a host's owner gets its URLs, even while it is down or has another capability.
    owners = owners_of(config, host) if host else []
    pool = [p for p in owners if p.capability in capabilities] or owners
    pool = pool or [p for p in providers if p.capability in capabilities and not p.hosts]
    if call.pin:
        return [p for p in pool if p is config.provider(call.pin)]
    return pool if owners else [p for p in pool if not p.pinned_only]


def browsers_for(config: Config, call: Call, host: str | None) -> list[Provider]:
    """The providers that could render the call's page, should it need JavaScript."""
    fallback = CAPABILITIES[call.params.capability].js_fallback
    providers = providers_for(config, replace(call, pin=None), [fallback], host) if fallback else []
    return [provider for provider in providers if provider.capability == fallback]


def fallback_for(config: Config, call: Call, host: str | None) -> list[Provider]:
    """The browsers that join the chain once the page turns out to need JavaScript."""
    browsers = [] if call.pin else browsers_for(config, call, host)
    return [provider for provider in browsers if call.any_browser or _is_free_and_local(provider)]


def _is_free_and_local(provider: Provider) -> bool:
    return not provider.is_paid and not provider.is_hosted


def plan(
    config: Config,
    call: Call,
    providers: Sequence[Provider],
    snapshot: ProviderSnapshot,
    money_left: float = float("inf"),
) -> list[Candidate]:
    """Every provider in the order of trying. Those that may not be called carry a `skip`."""
    filters, spend, candidates = call.params.filters, snapshot.spend, []
    for provider in providers:
        price = budgets.price_now(provider, spend)
        candidate = Candidate(
            provider=provider,
            price=price,
            ignored_filters=filters.difference(provider.filters),
            skip=why_off(provider)
            or _why_unaffordable(config, call, provider, price, snapshot, money_left)
            or why_cooling(provider, snapshot),
            free_calls_left=budgets.free_calls_left(provider, spend) if spend else 0,
            own_budget=budgets.own_meter(provider, spend) if spend else None,
        )
        candidates.append(candidate)
    strategy = call.strategy or config.routing.policy(call.params.capability).strategy

    def rank(candidate: Candidate) -> tuple[float, ...]:
        name = candidate.provider.name
        order = () if call.strategy else config.routing.policy(candidate.provider.capability).order
        latency = snapshot.latency.get(name, Latency())
        is_timed = strategy == "fast" and has_history(latency)
        # A page that needs JavaScript stays on this machine if it can, whatever the order says.
        is_fallback = candidate.provider.capability != call.params.capability
        goes_first = is_fallback and _is_free_and_local(candidate.provider)
        return (
            not goes_first or call.strategy == "premium",
            len(candidate.ignored_filters),
            order.index(name) if name in order else float("inf"),
            latency.mean_ms if is_timed else float("inf"),
            -candidate.price if strategy == "premium" else candidate.price,
        )

    return sorted(candidates, key=rank)  # Stable: equals keep the file's order.


def overview(config: Config, call: Call, snapshot: ProviderSnapshot) -> list[Candidate]:
    """A plan that also lists the providers that no plain call would go to."""
    providers = [p for p in config.workers.values() if p.capability == call.params.capability]
    candidates = []
    for candidate in plan(config, call, providers, snapshot):
        name, hosts = candidate.provider.name, candidate.provider.hosts
        if not candidate.skip and (hosts or candidate.provider.pinned_only):
            why = f"only for {', '.join(hosts)}" if hosts else "only when pinned"
            candidate = replace(candidate, skip=Skip(name, Reason.SET_APART, why))
        candidates.append(candidate)
    return candidates


def why_off(provider: Provider) -> Skip | None:
    if not (why := provider.why_off):
        return None
    return Skip(provider.name, Reason.UNCONFIGURED if provider.missing else Reason.DENIED, why)


def why_cooling(provider: Provider, snapshot: ProviderSnapshot) -> Skip | None:
    if provider.name in snapshot.parked:
        return Skip(provider.name, Reason.COOLDOWN, snapshot.parked[provider.name])
    record = snapshot.health.get(provider.account)
    if not record or (left_s := record.cooldown_until - snapshot.now) <= 0:
        return None
    why = f"{cooldowns.describe_cause(record)}, {cooldowns.format_seconds(left_s)} left"
    passes_in_s = left_s if record.cause == Cause.RATE_LIMIT else None
    return Skip(provider.name, Reason.COOLDOWN, why, passes_in_s=passes_in_s)


def ledger_skip(provider: Provider, error: str) -> Skip:
    return Skip(provider.name, Reason.LEDGER, f"its budget cannot be checked: {error}")


def _why_unaffordable(
    config: Config,
    call: Call,
    provider: Provider,
    price: Nanos,
    snapshot: ProviderSnapshot,
    money_left: float,
) -> Skip | None:
    if price > money_left:
        return Skip(provider.name, Reason.CEILING, price=price)
    if snapshot.ledger_error and budgets.needs_ledger(config, provider, price, call.payer):
        return ledger_skip(provider, snapshot.ledger_error)
    spend = snapshot.spend
    if spend and (why := budgets.refusal(config, spend, provider, price, call.payer)):
        return Skip(provider.name, Reason.BUDGET, why)
    return None
