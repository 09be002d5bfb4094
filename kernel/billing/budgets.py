"""Budgets and free allowances, as functions of what has been spent."""

from typing import NamedTuple

from kernel.billing.money import Nanos, format_usd
from kernel.config import Config, Provider
from kernel.ledger.records import Spend

NOTHING_SPENT = Spend({}, {}, {})


class Meter(NamedTuple):
    name: str
    limit: Nanos
    used: Nanos

    def __str__(self) -> str:
        return f"{format_usd(self.used)} of {format_usd(self.limit)}"


def own_meter(provider: Provider, spend: Spend) -> Meter | None:
    limit, used = provider.daily_budget_usd, spend.today.get(provider.name, 0)
    return None if limit is None else Meter("daily", limit, used)


def meters(
    config: Config, spend: Spend | None = None, provider: Provider | None = None
) -> list[Meter]:
    """The provider's own budget, and then those over all providers."""
    spend, found = spend or NOTHING_SPENT, []
    if provider and (own := own_meter(provider, spend)):
        found.append(own._replace(name=f"{provider.name} daily"))
    if config.budget.daily_usd is not None:
        found.append(Meter("daily", config.budget.daily_usd, sum(spend.today.values())))
    if config.budget.monthly_usd is not None:
        found.append(Meter("monthly", config.budget.monthly_usd, sum(spend.this_month.values())))
    return found


def needs_ledger(config: Config, provider: Provider, price: Nanos) -> bool:
    """Whether a budget or a free allowance must be checked before the provider is called."""
    return provider.is_paid and (not price or bool(meters(config, provider=provider)))


def free_calls_left(provider: Provider, spend: Spend) -> int:
    return max(0, provider.free_calls_per_month - spend.free_calls.get(provider.name, 0))


def price_now(provider: Provider, spend: Spend | None) -> Nanos:
    """While the ledger cannot be read, the free allowance is taken to be spent."""
    return 0 if spend and free_calls_left(provider, spend) else provider.cost_per_call


def refusal(config: Config, spend: Spend, provider: Provider, price: Nanos) -> str | None:
    """Why `price` cannot be paid, if it cannot."""
    for meter in meters(config, spend, provider) if price else ():
        if meter.used + price > meter.limit:
            return f"{meter.name} budget reached ({meter} spent)"
    return None


def nearly_spent(config: Config, spend: Spend | None, provider: Provider) -> list[Meter]:
    return [m for m in meters(config, spend, provider) if m.used and m.used * 5 >= m.limit * 4]
