"""`--dry-run`: what a call would do, with no worker started and nobody called."""

from typing import Any

from frugal_cli import chains, output
from kernel import Call, Kernel
from kernel.explain import nobody_to_ask
from kernel.screening import checked_host
from mcp_front import calls
from mcp_front.arguments import read_arguments
from mcp_front.catalog import TOOLS
from protocol.errors import Failure
from protocol.params import SearchParams


async def explain(kernel: Kernel, name: str, given: dict[str, Any], as_json: bool) -> int:
    """Returns the exit status: 1 if nobody would be asked. Raises BadArgument."""
    config, tool = kernel.config, f"frugal__{name}"
    arguments = read_arguments(TOOLS[tool].arguments, given)
    call, classification = calls.build(config, tool, arguments)
    reason = "; ".join(filter(None, (classification, calls.describe_policy(config, call))))
    facts = _facts(call) | {"reason": reason}
    facts = {key: value for key, value in facts.items() if value}
    steps, error = [], ""
    try:
        steps = await chains.chain_for(kernel, call, calls.ceiling(arguments))
    except Failure as refusal:
        error = refusal.message
    if not error and all(step.skip for step in steps):
        skips = [step.skip for step in steps if step.skip]
        error = nobody_to_ask(config, call, skips, checked_host(config, call)).message

    if as_json:
        chain = [step.as_data() for step in steps]
        output.print_json(facts | {"chain": chain} | ({"error": error} if error else {}))
    else:
        output.print_table(["", ""], [(f"{key}:", value) for key, value in facts.items()])
        if steps:
            output.say()
            chains.print_chain(steps)
    if error:
        output.say(f"Error: {error}", err=True)
    elif not as_json:
        if call.falls_forward and call.params.capability == "extract":
            output.say("If the page needs JavaScript, the browse chain joins in.")
        output.say("\nA dry run: nobody was called.", dim=True)
    return int(bool(error))


def _facts(call: Call) -> dict[str, Any]:
    params = call.params
    if isinstance(params, SearchParams):
        return {"capability": "search", "query": params.query, "freshness": params.freshness}
    return {"capability": params.capability, "url": params.url}
