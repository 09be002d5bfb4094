"""`frugal doctor`."""

from collections import Counter
from itertools import groupby

import click
from msgspec.structs import replace

from frugal_cli import output
from frugal_cli.doctor import Check, files
from frugal_cli.doctor.clients import check_clients
from frugal_cli.doctor.running import Probes, check_running, check_versions
from frugal_cli.main import config_option
from frugal_cli.session import run_with_kernel
from kernel.config import ConfigError, load_config, positive_duration

_AREAS = (
    "config",
    "keys",
    "ledger",
    "budgets",
    "browser",
    "chains",
    "workers",
    "probes",
    "clients",
)
_COLOURS = {"ok": "green", "skip": None, "warn": "yellow", "fail": "red"}


@click.command()
@click.option("--probe", is_flag=True, help="Make one real call to each free provider.")
@click.option(
    "--probe-paid", is_flag=True, help="Also make one to each paid provider. This costs money."
)
@click.option(
    "--probe-url",
    metavar="URL",
    default="https://example.com/",
    show_default=True,
    help="The page to read with --probe.",
)
@click.option(
    "--timeout",
    type=positive_duration,
    metavar="DURATION",
    default="30s",
    show_default=True,
    help="Time limit for each probe and each client check.",
)
@click.option("--strict", is_flag=True, help="Exit with 1 on warnings too.")
@output.json_option
@config_option
def doctor(
    probe: bool, probe_paid: bool, probe_url: str, timeout: float, strict: bool, as_json: bool
) -> None:
    """Check the config, keys, ledger, browser, workers and clients, and give each problem's fix.

    No provider is called unless you ask for a probe.
    """
    with output.spinner("Checking"):
        checks = _run_checks(Probes(probe, probe_paid, probe_url), timeout)
    checks.sort(key=lambda check: _AREAS.index(check.area))
    counts = Counter(check.status for check in checks)
    is_ok = not counts["fail"] and not (strict and counts["warn"])
    if as_json:
        output.print_json({"ok": is_ok, "checks": [check._asdict() for check in checks]})
    else:
        _print(checks)
        found = {"problem": counts["fail"], "warning": counts["warn"]}
        summary = ", ".join(f"{n} {word}{'s' if n > 1 else ''}" for word, n in found.items() if n)
        output.say(f"\n{summary or 'All is well'}.", bold=True)
    click.get_current_context().exit(0 if is_ok else 1)


def _run_checks(probes: Probes, timeout_s: float) -> list[Check]:
    try:
        config = load_config()
    except ConfigError as error:
        fix = "correct this, then run `frugal doctor` again for the remaining checks"
        return [Check("config", "file", "fail", str(error), fix), *check_clients(timeout_s)]
    # A probe is one call, so it is not retried.
    probing = replace(config, limits=replace(config.limits, call_timeout=timeout_s, retries=0))
    return [
        *files.check_config(config),
        *files.check_keys(config),
        files.check_ledger(config),
        *run_with_kernel(lambda kernel: check_running(kernel, probes), probing),
        *check_versions(),
        *check_clients(timeout_s),
    ]


def _print(checks: list[Check]) -> None:
    width = max(len(check.name) for check in checks)
    for area, group in groupby(checks, key=lambda check: check.area):
        output.say(area.capitalize(), bold=True)
        for check in group:
            output.say(f"  {check.status:<4}  ", nl=False, fg=_COLOURS[check.status])
            output.say(f"{check.name:<{width}}  {' '.join(check.detail.split())}")
            if check.fix:
                output.say(f"{'':<{width + 10}}Fix: {check.fix}", bold=check.status != "skip")
