"""`--dry-run`: what a call or a server would do, with no worker started or provider called."""

import asyncio
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from frugal_cli import chains, output
from kernel import Kernel, Problem, Reason
from kernel.config import Config, ConfigError
from mcp_front.serving.process import Options
from mcp_front.tools.base import Tool, ToolRequest
from mcp_front.tools.execute import describe_policy
from mcp_front.transports.http.access import Access
from mcp_front.wording import AGENT, Audience
from protocol.capabilities import CAPABILITIES


async def explain_call(
    kernel: Kernel, tool: Tool, given: dict[str, Any], audience: Audience, as_json: bool
) -> int:
    """Returns the exit status: 1 if no provider would be tried. Raises BadArgument."""
    request = tool.read(kernel.config, given)
    urls = request.arguments.get("urls", ())
    requests = [tool.read(kernel.config, given | {"urls": None, "url": url}) for url in urls]
    explained = [await _explain(kernel, each) for each in requests or [request]]
    if as_json:
        data = [each.as_data() for each in explained]
        output.print_json({"pages": data} if urls else data[0])
    for each in explained:
        if not as_json:
            each.print()
        if each.problem:
            output.say(f"Error: {audience.word(each.problem)}", err=True)
    is_blocked = all(each.problem for each in explained)
    if not as_json and not is_blocked:
        output.say("Dry run: no provider was called.", dim=True)
    return int(is_blocked)


class _Explanation(NamedTuple):
    facts: dict[str, str]
    steps: list[chains.Step]
    browsers: list[chains.Step]  # who would join for a page that needs JavaScript
    problem: Problem | None

    def as_data(self) -> dict[str, Any]:
        data: dict[str, Any] = self.facts | {"chain": [step.as_data() for step in self.steps]}
        if self.browsers:
            data["js_fallback"] = [step.as_data() for step in self.browsers]
        return data | ({"error": AGENT.word(self.problem)} if self.problem else {})

    def print(self) -> None:
        output.print_table(["", ""], [(f"{key}:", value) for key, value in self.facts.items()])
        if self.steps:
            output.say()
            chains.print_chain(self.steps)
        if self.browsers and not self.problem:
            output.say("\nIf the page needs JavaScript, these are tried too:")
            chains.print_chain(self.browsers)
        output.say()


async def _explain(kernel: Kernel, request: ToolRequest) -> _Explanation:
    params, capability = request.call.params, CAPABILITIES[request.call.params.capability]
    reasons = (request.reason, describe_policy(kernel.config, request.call))
    facts = {"capability": capability.name}
    facts |= {key: getattr(params, key, "") for key in (capability.input_field, "freshness")}
    facts = {key: value for key, value in facts.items() if value}
    facts["reason"] = "; ".join(filter(None, reasons))
    plan = await kernel.plan(request.call, request.ceiling)
    steps, problem = chains.steps_of(plan), plan.problem
    if not problem and all(step.skip for step in steps):  # No browser is installed.
        skip = steps[0].skip if request.call.pin else None
        problem = Problem(Reason.UNCONFIGURED, capability=capability.name, skip=skip)
    browsers = chains.steps_of(replace(plan, candidates=plan.fallback))
    return _Explanation(facts, steps, browsers, problem)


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
