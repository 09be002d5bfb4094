"""A chain as it would run now, for `routes`, `--dry-run`, `keys set` and `doctor`."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from frugal_cli import output
from frugal_cli.output import Styled
from kernel import (
    Call,
    Candidate,
    Kernel,
    Nanos,
    Reason,
    Skip,
    budgets,
    chain,
    format_usd,
    to_dollars,
)
from kernel.config import Provider
from kernel.ledger import Spend
from kernel.ledger.books import FULL_WAIT_S
from protocol.params import BrowseParams, Capability, ExtractParams, Params, SearchParams
from workers.browser.find import find_browser, install_hint

_BLANK: dict[Capability, Params] = {
    "search": SearchParams(""),
    "extract": ExtractParams(""),
    "browse": BrowseParams(""),
}


class Step(NamedTuple):
    provider: Provider
    price: Nanos
    position: int | None  # None when it is out
    skip: Skip | None
    notes: list[str]

    def as_data(self) -> dict[str, Any]:
        return {
            "provider": self.provider.name,
            "position": self.position,
            "price_usd": to_dollars(self.price),
            "out": self.skip.why if self.skip else None,
            "notes": self.notes,
        }


def browser_setting(provider: Provider) -> str | None:
    """The `executable` option of a worker that needs a local browser; None for any other."""
    if "workers.browser" not in provider.command:
        return None
    return str(provider.options.get("executable", ""))


async def usual_chain(kernel: Kernel, capability: Capability) -> list[Step]:
    """For a call with no pin, filter or ceiling. Lists every provider of the capability."""
    config, call = kernel.config, Call(_BLANK[capability])
    await _read_ledger(kernel)
    providers = [p for p in config.workers.values() if p.capability == capability]
    offers = chain.plan(config, call, providers, kernel.services.standing())
    return _steps(kernel, [_if_set_apart(offer) for offer in offers])


async def chain_for(kernel: Kernel, call: Call, ceiling: Nanos | None) -> list[Step]:
    """Raises a Failure for a URL that is refused."""
    await _read_ledger(kernel)
    return _steps(kernel, await kernel.plan(call, ceiling))


def print_chain(steps: Sequence[Step]) -> None:
    rows = []
    for step in sorted(steps, key=lambda step: step.position is None):
        price = format_usd(step.price) if step.price else "free"
        cells = [step.provider.name, price, "; ".join(step.notes)]
        if step.skip:
            cells[-1] = f"out: {step.skip.why}"
            rows.append([Styled(cell, "dim") for cell in ("-", *cells)])
        else:
            rows.append([Styled(cell, "") for cell in (str(step.position), *cells)])
    output.print_table(["#", "Provider", "Per call", "Notes"], rows, right=["Per call"])


def budget_line(meter: budgets.Meter) -> str:
    left = max(0, meter.limit - meter.used)
    return f"{format_usd(left)} left of the {meter.name} budget of {format_usd(meter.limit)}"


async def _read_ledger(kernel: Kernel) -> None:
    """A call would not wait for a slow ledger, but a report without it would mislead."""
    books, give_up_at = kernel.services.books, time.monotonic() + FULL_WAIT_S
    await books.refresh()
    while books.spend is None and not books.trouble and time.monotonic() < give_up_at:
        await asyncio.sleep(0.02)


def _if_set_apart(offer: Candidate) -> Candidate:
    provider = offer.provider
    if offer.skip or not (provider.hosts or provider.pinned_only):
        return offer
    why = f"only for {', '.join(provider.hosts)}" if provider.hosts else "only when pinned"
    return replace(offer, skip=Skip(provider.name, Reason.DENIED, why))


def _steps(kernel: Kernel, offers: Sequence[Candidate]) -> list[Step]:
    config, spend = kernel.config, kernel.services.standing().spend
    steps: list[Step] = []
    for offer in offers:
        provider, skip = offer.provider, offer.skip
        setting = browser_setting(provider)
        if not skip and setting is not None and not find_browser(setting):
            skip = Skip(provider.name, Reason.UNCONFIGURED, install_hint(setting))
        has_budget = budgets.meters(config, budgets.NOTHING_SPENT, provider)
        if not skip and offer.price and has_budget and not spend:
            skip = Skip(provider.name, Reason.BUDGET, "its budget cannot be checked")
        position = None if skip else 1 + sum(not step.skip for step in steps)
        steps.append(Step(provider, offer.price, position, skip, _notes(offer, spend)))
    return steps


def _notes(offer: Candidate, spend: Spend | None) -> list[str]:
    provider, notes = offer.provider, []
    if spend and (free_calls := budgets.free_calls_left(provider, spend)):
        notes.append(f"{free_calls:,} free calls left, then {format_usd(provider.cost_per_call)}")
    if spend and provider.daily_budget_usd is not None:
        used = spend.today.get(provider.name, 0)
        notes.append(budget_line(budgets.Meter("daily", provider.daily_budget_usd, used)))
    if offer.ignored_filters:
        notes.append(f"cannot filter by {' or '.join(sorted(offer.ignored_filters))}")
    if provider.narrow:
        notes.append("narrow index")
    if not provider.command:
        notes.append("while a remote worker is connected")
    return notes
