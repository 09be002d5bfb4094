"""Which providers may serve a call, in which order, and why not the others. Pure."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from kernel import budgets, health
from kernel.call import Call, Reason, Skip
from kernel.config import Config, Provider
from kernel.ledger.records import Health, Latency, Spend
from kernel.money import Nanos, format_usd
from protocol.errors import Cause
from protocol.params import Capability, SearchParams
from protocol.url_policy import matches


class Standing(Struct, frozen=True):
    """What is known of the providers at one moment."""

    now: float
    spend: Spend | None = None
    health: Mapping[str, Health] = {}
    latency: Mapping[str, Latency] = {}
    parked: Mapping[str, str] = {}  # why, by provider


class Candidate(Struct, frozen=True):
    provider: Provider
    price: Nanos  # 0 while a free allowance lasts
    ignored_filters: frozenset[str] = frozenset()
    skip: Skip | None = None


def owners_of(config: Config, host: str) -> list[Provider]:
    return [p for p in config.workers.values() if p.hosts and matches(host, p.hosts)]


def candidates(
    config: Config, call: Call, capabilities: Sequence[Capability], host: str = ""
) -> list[Provider]:
    """The providers that the call could go to at all. Empty for a pin that does not fit."""
    providers = config.workers.values()
    # A worker that owns a host gets its URLs alone, even while it is down or asked to browse.
    owners = owners_of(config, host)
    pool = [p for p in owners if p.capability in capabilities] or owners
    pool = pool or [p for p in providers if p.capability in capabilities and not p.hosts]
    if call.pin:
        return [p for p in pool if p is config.provider(call.pin)]
    return pool if owners else [p for p in pool if not p.pinned_only]


def plan(
    config: Config,
    call: Call,
    providers: Sequence[Provider],
    standing: Standing,
    money_left: float = float("inf"),
) -> list[Candidate]:
    """Every provider in the order of trying. Those that may not be called carry a `skip`."""
    filters = call.params.filters if isinstance(call.params, SearchParams) else frozenset()
    offers = []
    for provider in providers:
        price = budgets.price_now(provider, standing.spend)
        skip = why_skipped(config, provider, price, standing, money_left)
        offers.append(Candidate(provider, price, filters.difference(provider.filters), skip))
    strategy = call.strategy or config.routing.policy(call.params.capability).strategy

    def rank(offer: Candidate) -> tuple[float, ...]:
        name = offer.provider.name
        order = () if call.strategy else config.routing.policy(offer.provider.capability).order
        latency = standing.latency.get(name, Latency())
        is_timed = strategy == "fast" and health.has_history(latency)
        return (
            len(offer.ignored_filters),
            order.index(name) if name in order else float("inf"),
            latency.mean_ms if is_timed else float("inf"),
            -offer.price if strategy == "premium" else offer.price,
        )

    return sorted(offers, key=rank)  # Stable: equals keep the file's order.


def why_skipped(
    config: Config, provider: Provider, price: Nanos, standing: Standing, money_left: float
) -> Skip | None:
    name = provider.name
    if missing := provider.missing:
        return Skip(name, Reason.UNCONFIGURED, missing)
    if name in config.routing.policy(provider.capability).deny:
        return Skip(name, Reason.DENIED, f"denied by routing.{provider.capability}.deny")
    if price > money_left:
        return Skip(name, Reason.CEILING, f"costs {format_usd(price)} per call, above max_cost_usd")
    if standing.spend and (why := budgets.refusal(config, standing.spend, provider, price)):
        return Skip(name, Reason.BUDGET, why)
    if name in standing.parked:
        return Skip(name, Reason.COOLDOWN, standing.parked[name])
    record = standing.health.get(provider.account)
    if record and record.rest_until > standing.now:
        passes_in_s = record.rest_until - standing.now if record.cause == Cause.RATE_LIMIT else None
        return Skip(name, Reason.COOLDOWN, health.describe_rest(record, standing.now), passes_in_s)
    return None
