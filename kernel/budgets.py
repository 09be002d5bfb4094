"""Budgets and free allowances, as functions of what has been spent."""

from typing import NamedTuple

from kernel.config import Config, Provider
from kernel.ledger.records import Spend
from kernel.money import Nanos, format_usd

NOTHING_SPENT = Spend({}, {}, {})


class Meter(NamedTuple):
    name: str
    limit: Nanos
    used: Nanos

    def __str__(self) -> str:
        return f"{format_usd(self.used)} of {format_usd(self.limit)}"


def meters(config: Config, spend: Spend, provider: Provider | None = None) -> list[Meter]:
    """The budgets over all providers, after the provider's own."""
    own = provider and (provider.daily_budget_usd, spend.today.get(provider.name, 0))
    budgets = {
        f"{provider and provider.name} daily": own or (None, 0),
        "daily": (config.budget.daily_usd, sum(spend.today.values())),
        "monthly": (config.budget.monthly_usd, sum(spend.this_month.values())),
    }
    return [Meter(name, cap, used) for name, (cap, used) in budgets.items() if cap is not None]


def free_calls_left(provider: Provider, spend: Spend) -> int:
    return max(0, provider.free_calls_per_month - spend.free_calls.get(provider.name, 0))


def price_now(provider: Provider, spend: Spend | None) -> Nanos:
    """An allowance that cannot be counted is not assumed."""
    return 0 if spend and free_calls_left(provider, spend) else provider.cost_per_call


def refusal(config: Config, spend: Spend, provider: Provider, price: Nanos) -> str:
    """Why `price` cannot be paid, or empty."""
    for meter in meters(config, spend, provider) if price else ():
        if meter.used + price > meter.limit:
            return f"{meter.name} budget reached ({meter} spent)"
    return ""


def nearly_spent(config: Config, spend: Spend, provider: Provider | None) -> list[str]:
    return [
        f"{meter} spent of the {meter.name} budget"
        for meter in meters(config, spend, provider)
        if meter.used and meter.used * 5 >= meter.limit * 4
    ]
