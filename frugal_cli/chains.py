"""Shows the kernel's plan, for `routes`, `--dry-run`, `keys set` and `doctor`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from frugal_cli import output
from frugal_cli.output import Styled
from kernel import Candidate, Meter, Nanos, Plan, Reason, Skip, format_usd, to_dollars
from kernel.config import Provider
from workers.browser.find import find_browser, install_hint


class Step(NamedTuple):
    provider: Provider
    price: Nanos
    position: int | None  # None when it is skipped
    skip: Skip | None
    notes: list[str]

    def as_data(self) -> dict[str, Any]:
        return {
            "provider": self.provider.name,
            "position": self.position,
            "price_usd": to_dollars(self.price),
            "out": self.skip.why if self.skip else None,
            "notes": self.notes,
            "enable_with": enable_command(self.provider),
        }


def enable_command(provider: Provider) -> str | None:
    """For a provider that an upgrade added, and that the user has yet to enable."""
    command = f"frugal config set workers.{provider.name}.enabled true"
    return command if provider.needs_opt_in else None


def browser_setting(provider: Provider) -> str | None:
    """The `executable` option of a worker that needs a local browser; None for any other."""
    if "workers.browser" not in provider.command:
        return None
    return str(provider.options.get("executable", ""))


def steps_of(plan: Plan) -> list[Step]:
    """Numbers the plan, and adds the one thing that the kernel cannot know: a missing browser."""
    steps: list[Step] = []
    for candidate in plan.candidates:
        provider, skip = candidate.provider, candidate.skip
        setting = browser_setting(provider)
        if not skip and setting is not None and not find_browser(setting):
            skip = Skip(provider.name, Reason.UNCONFIGURED, install_hint(setting))
        position = None if skip else 1 + sum(not step.skip for step in steps)
        steps.append(Step(provider, candidate.price, position, skip, _notes(candidate)))
    return steps


def print_chain(steps: Sequence[Step]) -> None:
    rows = []
    for step in sorted(steps, key=lambda step: step.position is None):
        price = format_usd(step.price) if step.price else "free"
        cells = [step.provider.name, price, "; ".join(step.notes)]
        if step.skip:
            cells[-1] = f"skipped: {step.skip.why}"
            rows.append([Styled(cell, "dim") for cell in ("-", *cells)])
        else:
            rows.append([Styled(cell, "") for cell in (str(step.position), *cells)])
    output.print_table(["#", "Provider", "Per call", "Notes"], rows, right=["Per call"])
    if commands := list(filter(None, (enable_command(step.provider) for step in steps))):
        output.say("Providers added by an upgrade get no queries or URLs until you enable them:")
        for command in commands:
            output.say(f"  {command}")


def budget_line(meter: Meter, name: str | None = None) -> str:
    name = name or (f"default {meter.name}" if meter.is_default else meter.name)
    return f"{format_usd(meter.left)} left of the {name} budget of {format_usd(meter.limit)}"


def _notes(candidate: Candidate) -> list[str]:
    provider, notes = candidate.provider, []
    if free_calls := candidate.free_calls_left:
        notes.append(f"{free_calls:,} free calls left, then {format_usd(provider.cost_per_call)}")
    if candidate.own_budget:
        notes.append(budget_line(candidate.own_budget, "daily"))
    if candidate.ignored_filters:
        notes.append(f"cannot filter by {' or '.join(sorted(candidate.ignored_filters))}")
    if provider.narrow:
        notes.append("narrow index")
    if not provider.command:
        notes.append("while a remote worker is connected")
    return notes
