"""`frugal routes`."""

from typing import Any

import click

from frugal_cli import chains, output
from frugal_cli.bill.data import budget_data
from frugal_cli.main import config_option
from frugal_cli.session import run_with_kernel
from kernel import Kernel, budgets
from protocol.params import CAPABILITIES, Capability


@click.command()
@click.argument("capability", required=False, type=click.Choice(CAPABILITIES, False))
@output.json_option
@config_option
def routes(capability: Capability | None, as_json: bool) -> None:
    """Show each chain as it would run now: prices, budgets, and why any provider is out."""

    async def report(kernel: Kernel) -> None:
        wanted = [capability] if capability else CAPABILITIES
        found = {each: await chains.usual_chain(kernel, each) for each in wanted}
        config, spend = kernel.config, kernel.services.standing().spend
        meters = budgets.meters(config, spend) if spend else []
        if as_json:
            data: dict[str, Any] = {
                each: {
                    "strategy": config.routing.policy(each).strategy,
                    "order": config.routing.policy(each).order,
                    "chain": [step.as_data() for step in steps],
                }
                for each, steps in found.items()
            }
            return output.print_json(data | {"budgets": list(map(budget_data, meters))})
        for each, steps in found.items():
            policy = config.routing.policy(each)
            first = f"{', '.join(policy.order)} first, then " if policy.order else ""
            output.say(f"{each} ({first}{policy.strategy})", bold=True)
            chains.print_chain(steps)
            output.say()
        for meter in meters:
            output.say(chains.budget_line(meter))
        if spend and not meters:
            output.say("No overall budget. To set one: frugal config set budget.monthly_usd 10")
        return None

    run_with_kernel(report)
