"""`--dry-run`: what a call or a server would do, with no worker started and nobody called."""

import asyncio
from typing import Any

import click
from msgspec.structs import replace

from frugal_cli import chains, output
from kernel import Kernel, Problem, Reason
from kernel.config import Config, ConfigError
from mcp_front.serving.process import Options
from mcp_front.tools.base import Tool
from mcp_front.tools.execute import describe_policy
from mcp_front.transports.http.access import Access
from mcp_front.wording import AGENT, Audience
from protocol.capabilities import CAPABILITIES


async def explain_call(
    kernel: Kernel, tool: Tool, given: dict[str, Any], audience: Audience, as_json: bool
) -> int:
    """Returns the exit status: 1 if nobody would be asked. Raises BadArgument."""
    request = tool.read(kernel.config, given)
    params, capability = request.call.params, CAPABILITIES[request.call.params.capability]
    reasons = (request.reason, describe_policy(kernel.config, request.call))
    facts = {"capability": capability.name}
    facts |= {key: getattr(params, key, "") for key in (capability.input_field, "freshness")}
    facts = {key: value for key, value in facts.items() if value}
    facts["reason"] = "; ".join(filter(None, reasons))
    plan = await kernel.plan(request.call, request.ceiling)
    steps = chains.steps_of(plan)
    browsers = chains.steps_of(replace(plan, candidates=plan.fallback))
    problem = plan.problem
    if not problem and all(step.skip for step in steps):  # No browser is installed.
        skip = steps[0].skip if request.call.pin else None
        problem = Problem(Reason.UNCONFIGURED, capability=capability.name, skip=skip)

    if as_json:
        error = {"error": AGENT.word(problem)} if problem else {}
        listed = {"chain": [step.as_data() for step in steps]}
        if browsers:
            listed["js_fallback"] = [step.as_data() for step in browsers]
        output.print_json({**facts, **listed, **error})
    else:
        output.print_table(["", ""], [(f"{key}:", value) for key, value in facts.items()])
        if steps:
            output.say()
            chains.print_chain(steps)
    if problem:
        output.say(f"Error: {audience.word(problem)}", err=True)
    elif not as_json:
        if browsers:
            output.say("\nIf the page needs JavaScript, these join in:")
            chains.print_chain(browsers)
        output.say("\nA dry run: nobody was called.", dim=True)
    return int(bool(problem))


def explain_server(options: Options) -> None:
    """Make the checks of a start, and print the chains that the server would have."""
    try:
        config = options.load_config()
        warnings = list(map(str, config.warnings))
        if options.address:
            access = Access(config, options.address[0], allow_anon=options.allow_anon)
            access.require_token_or_anon()
            warnings += access.warnings
    except ConfigError as error:
        raise click.ClickException(output.clean(str(error))) from None
    for warning in warnings:
        output.warn(warning)
    asyncio.run(_print_chains(config))


async def _print_chains(config: Config) -> None:
    kernel = Kernel(config)
    try:
        for capability in CAPABILITIES:
            output.say(capability, bold=True)
            chains.print_chain(chains.steps_of(await kernel.plan(capability)))
    finally:
        await kernel.close()
