"""Checks that need a kernel: the chains, the browser, the workers and the probes."""

import asyncio
from typing import NamedTuple

from frugal_cli import chains
from frugal_cli.chains import Step
from frugal_cli.control.client import HOW_TO_RESTART, ask_all
from frugal_cli.doctor import Check
from kernel import Call, Kernel, Reason, format_usd
from kernel.config import Provider
from mcp_front.addresses import as_url
from protocol.capabilities import CAPABILITIES
from protocol.errors import Cause, Failure
from workers.browser.find import find_browser, install_hint

_AT_ONCE = 4  # On a small machine, more cold starts at once can time out.
_PROBE_QUERY = "python"
# A provider that is skipped for any other reason was configured that way.
_FIXES = {
    Reason.BUDGET: "wait for the next UTC day or month, "
    "or raise the budget with `frugal config set`",
    Reason.LEDGER: "repair the ledger: see the Ledger check above",
    Reason.COOLDOWN: "wait, or fix the cause and run: frugal restart {name}",
}


class Probes(NamedTuple):
    free: bool
    paid: bool
    url: str


def check_versions() -> list[Check]:
    """Warn of each kernel that has been running since before an upgrade."""
    try:
        running = ask_all("status")
    except OSError as error:
        return [Check("clients", "running kernels", "skip", f"cannot be listed: {error}")]
    return [
        Check("clients", each.kernel, "warn", each.version_mismatch, HOW_TO_RESTART)
        for each in running
        if each.version_mismatch
    ]


async def check_running(kernel: Kernel, probes: Probes) -> list[Check]:
    checks, steps = [], []
    for capability in CAPABILITIES:
        chain = chains.steps_of(plan := await kernel.plan(capability))
        checks += [_chain(capability, chain), *filter(None, map(_unavailable, chain))]
        steps += chain
    for meter in plan.meters:
        checks.append(Check("budgets", meter.name, "ok", chains.budget_line(meter)))

    providers = [step.provider for step in steps if not step.provider.why_off]
    slots = asyncio.Semaphore(_AT_ONCE)

    async def check_provider(provider: Provider) -> list[Check]:
        async with slots:
            found = [*_browser(provider), await _start(kernel, provider)]
            if (probes.free or probes.paid) and all(check.status == "ok" for check in found):
                found.append(await _probe(kernel, provider, probes))
            return found

    return checks + [
        c for found in await asyncio.gather(*map(check_provider, providers)) for c in found
    ]


def _chain(capability: str, steps: list[Step]) -> Check:
    if names := [step.provider.name for step in steps if not step.skip]:
        return Check("chains", capability, "ok", ", ".join(names))
    fix = f"`frugal routes {capability}` says why each is skipped"
    return Check("chains", capability, "warn", "no provider can be called", fix)


def _unavailable(step: Step) -> Check | None:
    if not step.skip or step.skip.reason not in _FIXES:
        return None
    name = step.provider.name
    return Check("chains", name, "warn", step.skip.why, _FIXES[step.skip.reason].format(name=name))


def _browser(provider: Provider) -> list[Check]:
    setting = chains.browser_setting(provider)
    if setting is None:
        return []
    if found := find_browser(setting):
        return [Check("browser", provider.name, "ok", str(found))]
    problem = "pages that need JavaScript cannot be rendered on this machine"
    fix = install_hint(setting)
    return [Check("browser", provider.name, "fail" if setting else "warn", problem, fix)]


async def _start(kernel: Kernel, provider: Provider) -> Check:
    about = ("workers", provider.name)
    if not provider.command:
        return Check(*about, "skip", "runs on another machine; see `frugal status`")
    if fault := await kernel.check_worker(provider.name):
        fix = f"correct workers.{provider.name}.command, which runs in {provider.folder}"
        if provider.mcp.get("command"):
            fix = f"correct workers.{provider.name}.mcp, whose command runs in {provider.folder}"
        elif provider.command[:3] == ("{python}", "-P", "-m"):
            fix = "install Frugal again, since this worker is part of it"
        return Check(*about, "fail", fault, fix)
    return Check(*about, "ok", "starts")


async def _probe(kernel: Kernel, provider: Provider, probes: Probes) -> Check:
    about = ("probes", provider.name)
    if provider.is_paid and not probes.paid:
        return Check(
            *about, "skip", f"costs {format_usd(provider.cost_per_call)}; pass --probe-paid"
        )
    capability = CAPABILITIES[provider.capability]
    params = capability.make_params(as_url(probes.url) if capability.has_target else _PROBE_QUERY)
    call = Call(params, pin=provider.name)
    result = await kernel.route(call, kernel.new_budget(provider.cost_per_call))
    if answer := result.answer:
        outcome = "answered, with no hits," if answer.outcome == "empty" else "answered"
        return Check(
            *about, "ok", f"{outcome} in {answer.latency_ms} ms, for {format_usd(answer.cost)}"
        )
    assert result.problem
    if not result.attempts:
        return Check(*about, "skip", result.problem.message)
    failure = result.attempts[-1].failure
    assert failure
    return Check(*about, "fail", failure.message, _fix_for(provider, failure))


def _fix_for(provider: Provider, failure: Failure) -> str:
    if failure.cause is Cause.AUTH and provider.api_key_env:
        return f"store a valid key: frugal keys set {provider.api_key_env}"
    if failure.cause in (Cause.QUOTA, Cause.RATE_LIMIT):
        return "wait for its limit to reset, or add credit with the provider"
    if CAPABILITIES[provider.capability].has_target and failure.cause is not Cause.PROVIDER:
        return "check the network, or try another page with --probe-url"
    return (
        "check the network, and the provider's address and status. To turn it off: "
        f"frugal config set workers.{provider.name}.enabled false"
    )
