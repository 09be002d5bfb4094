"""`frugal routes`."""

from typing import Any

import click

from frugal_cli import chains, output
from frugal_cli.bill.data import budget_data
from frugal_cli.main import config_option
from frugal_cli.session import run_with_kernel
from kernel import Kernel
from protocol.capabilities import CAPABILITIES


@click.command()
@click.argument("capability", required=False, type=click.Choice(CAPABILITIES, False))
@output.json_option
@config_option
def routes(capability: str | None, as_json: bool) -> None:
    """Show the providers in the order they would be tried, with prices and why any is skipped."""

    async def report(kernel: Kernel) -> None:
        data: dict[str, Any] = {}
        for name in [capability] if capability else CAPABILITIES:
            plan, policy = await kernel.plan(name), kernel.config.routing.policy(name)
            steps = chains.steps_of(plan)
            if as_json:
                chain = [step.as_data() for step in steps]
                data[name] = {"strategy": policy.strategy, "order": policy.order, "chain": chain}
            else:
                first = f"{', '.join(policy.order)} first, then " if policy.order else ""
                output.say(f"{name} ({first}{policy.strategy})", bold=True)
                chains.print_chain(steps)
                output.say()
        if as_json:
            output.print_json(data | {"budgets": list(map(budget_data, plan.meters))})
            return
        for meter in plan.meters:
            output.say(chains.budget_line(meter))
        budget = kernel.config.budget
        if kernel.config.has_default_budget:
            output.say("To set your own daily budget: frugal config set budget.daily_usd 20")
        elif budget.daily_usd is None and budget.monthly_usd is None:
            output.say("No overall budget. To set one: frugal config set budget.monthly_usd 10")

    run_with_kernel(report)
