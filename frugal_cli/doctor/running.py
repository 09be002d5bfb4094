"""Checks that need a kernel: the chains, the browser, the workers and the probes."""

import asyncio
from typing import NamedTuple

from frugal_cli import chains
from frugal_cli.chains import Step
from frugal_cli.doctor import Check
from kernel import Kernel, Reason, WorkerLost, budgets, format_usd
from kernel.config import Config, Provider
from mcp_front import calls
from protocol.errors import Cause, Failure
from protocol.params import CAPABILITIES
from workers.browser.find import find_browser, install_hint

_AT_ONCE = 4  # More cold starts than that can time each other out on a small machine.
_PROBE_QUERY = "python"
_OUT_BY_CHOICE = (Reason.UNCONFIGURED, Reason.DENIED)


class Probes(NamedTuple):
    free: bool
    paid: bool
    url: str


async def check_running(kernel: Kernel, probes: Probes) -> list[Check]:
    checks, steps = [], []
    for capability in CAPABILITIES:
        chain = await chains.usual_chain(kernel, capability)
        checks += [_chain(capability, chain), *filter(None, map(_held_back, chain))]
        steps += chain
    spend = kernel.services.standing().spend
    for meter in budgets.meters(kernel.config, spend) if spend else ():
        checks.append(Check("budgets", meter.name, "ok", chains.budget_line(meter)))

    providers = [step.provider for step in steps if _may_be_called(kernel.config, step.provider)]
    turns = asyncio.Semaphore(_AT_ONCE)

    async def examine(provider: Provider) -> list[Check]:
        async with turns:
            found = [*_browser(provider), await _start(kernel, provider)]
            if (probes.free or probes.paid) and all(check.status == "ok" for check in found):
                found.append(await _probe(kernel, provider, probes))
            return found

    return checks + [c for found in await asyncio.gather(*map(examine, providers)) for c in found]


def _may_be_called(config: Config, provider: Provider) -> bool:
    denied = config.routing.policy(provider.capability).deny
    return not provider.missing and provider.name not in denied


def _chain(capability: str, steps: list[Step]) -> Check:
    if names := [step.provider.name for step in steps if not step.skip]:
        return Check("chains", capability, "ok", ", ".join(names))
    fix = f"`frugal routes {capability}` says why each is out"
    return Check("chains", capability, "warn", "no provider can be called", fix)


def _held_back(step: Step) -> Check | None:
    if not step.skip or step.skip.reason in _OUT_BY_CHOICE:
        return None
    name = step.provider.name
    fix = "wait for the next UTC day or month, or raise the budget with `frugal config set`"
    if step.skip.reason is Reason.COOLDOWN:
        fix = f"wait, or mend the cause and run: frugal restart {name}"
    return Check("chains", name, "warn", step.skip.why, fix)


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
    pool = kernel.services.supervisor.pool(provider.name)
    try:
        pool.give_back(await pool.borrow())
    except WorkerLost as lost:
        fix = f"correct workers.{provider.name}.command, which runs in {provider.folder}"
        if provider.command[:3] == ("{python}", "-P", "-m"):
            fix = "install Frugal again, since this worker is part of it"
        return Check(*about, "fail", str(lost), fix)
    return Check(*about, "ok", "starts")


async def _probe(kernel: Kernel, provider: Provider, probes: Probes) -> Check:
    about = ("probes", provider.name)
    if provider.is_paid and not probes.paid:
        return Check(
            *about, "skip", f"costs {format_usd(provider.cost_per_call)}; pass --probe-paid"
        )
    arguments = {"provider": provider.name, "query": _PROBE_QUERY, "url": probes.url}
    call, _ = calls.build(kernel.config, f"frugal__{provider.capability}", arguments)
    routed = await kernel.route(call, kernel.new_budget(provider.cost_per_call))
    if answer := routed.answer:
        outcome = "answered" if answer.outcome == "won" else "answered, with no hits,"
        return Check(
            *about, "ok", f"{outcome} in {answer.latency_ms} ms, for {format_usd(answer.cost)}"
        )
    assert routed.problem
    if not routed.attempts:
        return Check(*about, "skip", routed.problem.message)
    failure = routed.attempts[-1].failure
    assert failure
    return Check(*about, "fail", failure.message, _cure(provider, failure))


def _cure(provider: Provider, failure: Failure) -> str:
    if failure.cause is Cause.AUTH and provider.api_key_env:
        return f"store a valid key: frugal keys set {provider.api_key_env}"
    if failure.cause in (Cause.QUOTA, Cause.RATE_LIMIT):
        return "wait for its limit to pass, or add credit with the provider"
    if provider.capability != "search" and failure.cause is not Cause.PROVIDER:
        return "check the network, or try another page with --probe-url"
    return (
        "check the network, and the provider's address and status. To do without it: "
        f"frugal config set workers.{provider.name}.enabled false"
    )
