"""Budgets and free allowances, as functions of what has been spent."""

import math
import shlex
from typing import Literal, NamedTuple

from kernel.billing.money import Nanos, format_usd, to_dollars
from kernel.config import Caps, Config, Provider
from kernel.ledger.records import Spend

_NOTHING_SPENT = Spend.empty()


class Meter(NamedTuple):
    """One budget and what was spent of it. With no provider or caller, it covers everything."""

    period: Literal["daily", "monthly"]
    limit: Nanos
    used: Nanos
    provider: str | None = None
    caller: str | None = None
    is_default: bool = False  # the cap that applies until the user sets a budget

    @property
    def name(self) -> str:
        owner = f"caller {self.caller}" if self.caller else self.provider
        return f"{owner} {self.period}" if owner else self.period

    @property
    def left(self) -> Nanos:
        return max(0, self.limit - self.used)

    def __str__(self) -> str:
        return f"{format_usd(self.used)} of {format_usd(self.limit)}"


def own_meter(provider: Provider, spend: Spend) -> Meter | None:
    limit, used = provider.daily_budget_usd, spend.today.get(provider.name, 0)
    return None if limit is None else Meter("daily", limit, used, provider=provider.name)


def meters(config: Config, spend: Spend | None, provider: Provider, payer: str) -> list[Meter]:
    """The budgets that one request counts against, narrowest first."""
    spend = spend or _NOTHING_SPENT
    own = own_meter(provider, spend)
    return [*filter(None, [own]), *_of_caller(config, spend, payer), *_overall(config, spend)]


def all_meters(config: Config, spend: Spend | None) -> list[Meter]:
    """Every budget: those over everything, then the callers', then the providers'."""
    spend = spend or _NOTHING_SPENT
    return [
        *_overall(config, spend),
        *(meter for name in config.budget.callers for meter in _of_caller(config, spend, name)),
        *filter(None, (own_meter(provider, spend) for provider in config.workers.values())),
    ]


def needs_ledger(config: Config, provider: Provider, price: Nanos, payer: str) -> bool:
    """Whether a free allowance, or a budget that the user set, must be checked before a request."""
    if not provider.is_paid:
        return False
    return not price or any(not m.is_default for m in meters(config, None, provider, payer))


def free_calls_left(provider: Provider, spend: Spend) -> int:
    return max(0, provider.free_calls_per_month - spend.free_calls.get(provider.name, 0))


def price_now(provider: Provider, spend: Spend | None) -> Nanos:
    """While the ledger cannot be read, the free allowance is taken to be spent."""
    return 0 if spend and free_calls_left(provider, spend) else provider.cost_per_call


def refusal(
    config: Config, spend: Spend, provider: Provider, price: Nanos, payer: str
) -> str | None:
    """Why `price` cannot be paid, if it cannot."""
    for meter in meters(config, spend, provider, payer) if price else ():
        if price > meter.left:
            why = f"{meter.name} budget reached ({meter} spent)"
            if meter.is_default:
                why += f". {how_to_change_default(config, meter.used + price)}"
            return why
    return None


def how_to_change_default(config: Config, needed: Nanos = 0) -> str:
    """Names a new cap that leaves room after `needed`, and the file that this kernel reads."""
    is_usual_file = config.path == config.home / "supervisor.toml"
    option = "" if is_usual_file else f" --config {shlex.quote(str(config.path))}"
    command = f"frugal config set{option} budget.daily_usd"
    higher = 20 * max(1, math.ceil(to_dollars(needed) / 10))
    return (
        f"This is the default budget. The user can raise it with `{command} {higher}`, "
        f"or remove it with `{command} none`"
    )


def nearly_spent(
    config: Config, spend: Spend | None, provider: Provider, payer: str
) -> list[Meter]:
    found = meters(config, spend, provider, payer)
    return [meter for meter in found if meter.used and meter.used * 5 >= meter.limit * 4]


def _overall(config: Config, spend: Spend) -> list[Meter]:
    found = _both(config.budget, sum(spend.today.values()), sum(spend.this_month.values()))
    return [meter._replace(is_default=config.has_default_budget) for meter in found]


def _of_caller(config: Config, spend: Spend, name: str) -> list[Meter]:
    if not (caps := config.budget.callers.get(name)):
        return []
    found = _both(caps, spend.callers_today.get(name, 0), spend.callers_this_month.get(name, 0))
    return [meter._replace(caller=name) for meter in found]


def _both(caps: Caps, today: Nanos, this_month: Nanos) -> list[Meter]:
    found = []
    if caps.daily_usd is not None:
        found.append(Meter("daily", caps.daily_usd, today))
    if caps.monthly_usd is not None:
        found.append(Meter("monthly", caps.monthly_usd, this_month))
    return found
