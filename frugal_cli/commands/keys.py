"""`frugal keys`. No command here prints a key, or an argument that might be one."""

import os
import re
import sys
from collections.abc import Collection

import click

from frugal_cli import chains, output
from frugal_cli import keys as store
from frugal_cli.files import edit_lock
from frugal_cli.main import config_option
from frugal_cli.pasted_key import split_pasted
from frugal_cli.session import run_with_kernel
from frugal_cli.settings import billed_keys
from frugal_cli.settings.editing import UserFile, tell_running_kernels
from kernel import format_usd
from kernel.config import (
    SHIPPED,
    Config,
    ConfigError,
    Provider,
    dollars,
    keys_path,
    load_config,
    nearest,
    read_table,
    url,
)

_MAX_KEY_BYTES = 8192


@click.group()
def keys() -> None:
    """Store keys in a file that only you can read.

    Desktop clients do not pass on shell variables, so Frugal stores keys itself. A variable that
    is set in the environment overrides a stored key.
    """


@keys.command("set")
@click.argument("name")
@click.argument("misplaced", nargs=-1, metavar="")
@config_option
def set_key(name: str, misplaced: tuple[str, ...]) -> None:
    """Store a key, from a hidden prompt or from stdin.

    NAME is a provider or a variable. You may paste a whole line, such as export NAME="key".

    \b
      frugal keys set serper
      pass show brave | frugal keys set BRAVE_API_KEY
    """
    if misplaced or "=" in name:
        raise click.UsageError(
            "a key on the command line stays in your shell's history. Give only its name, and "
            "Frugal asks for the key or reads it from stdin."
        )
    config = load_config()
    variable = _variable(name, config)
    if variable != variable.upper():
        raise ConfigError(f"stored keys have names in capitals: rename {variable} in your config")
    value = _read_value(variable, store.known_variables(config))
    if any(provider.base_url_env == variable for provider in config.workers.values()):
        try:
            url(value)
        except ValueError as problem:
            raise click.ClickException(f"{variable} {problem}") from None
    store.store_key(variable, value)
    output.say(f"Stored {variable} in {output.shown_path(keys_path(os.environ))}")
    if os.environ.get(variable, "").strip() not in ("", value):
        output.warn(f"this shell sets {variable} to another value, which overrides the stored one")
    config = billed_keys.start_using(variable, config)
    known = store.known_variables(config)
    if not store.is_read(variable, config):
        output.warn(f"nothing in your config reads {variable}{store.likely_meant(variable, known)}")
    try:
        for provider in config.workers.values():
            if provider.api_key_env == variable and provider.is_paid:
                _offer_free_plan(provider)
                _explain_paid_provider(provider)
            elif provider.api_key_env == variable and provider.needs_opt_in:
                command = chains.enable_command(provider)
                output.say(f"{provider.name} stays off until you enable it: {command}")
    finally:
        tell_running_kernels()


@keys.command("list")
@output.json_option
@config_option
def list_keys(as_json: bool) -> None:
    """Show which keys are set, and where. Values are never shown."""
    config, stored = load_config(), store.stored_keys()
    known = store.known_variables(config)
    rows = [
        {
            "name": name,
            "used_by": known.get(name, []),
            "source": store.source_of(name, os.environ) if config.environment.get(name) else None,
            "stored": name in stored,
        }
        for name in dict.fromkeys((*known, *stored))
    ]
    if as_json:
        return output.print_json(rows)
    table = []
    for row in rows:
        state = str(row["source"] or "not set")
        if state == "environment" and row["stored"]:
            state += ", overriding a stored key"
        cells = (str(row["name"]), ", ".join(known.get(str(row["name"]), "-")), state)
        table.append([output.Styled(cell, "" if row["source"] else "dim") for cell in cells])
    return output.print_table(["Key", "For", "From"], table)


@keys.command()
@click.argument("name")
@config_option
def remove(name: str) -> None:
    """Delete a stored key."""
    stored = store.stored_keys()
    # A stored value may be why the config does not load, so removing it must not need that.
    variable = name.upper() if name.upper() in stored else _variable(name, load_config())
    if variable not in stored:
        raise ConfigError(f"{variable} is not stored{store.likely_meant(variable, stored)}")
    store.remove_key(variable)
    output.say(f"Removed {variable}")
    if os.environ.get(variable, "").strip():
        output.warn(f"this shell still has {variable} in its environment")
    else:
        billed_keys.stop_using(variable)
    tell_running_kernels()


def _variable(name: str, config: Config) -> str:
    if provider := config.provider(name):
        billed = billed_keys.variable_of(provider)
        if variable := provider.api_key_env or billed or provider.base_url_env:
            return variable
        raise click.UsageError(_why_no_key(provider, config))
    known = {variable.upper(): variable for variable in store.known_variables(config)}
    if name.upper() in known:
        return known[name.upper()]
    if (own := f"FRUGAL_{name.upper()}_TOKEN") in known:  # as in `keys set github`
        return known[own]
    if re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+", name):
        return name
    keyed = [p.name for p in config.workers.values() if p.api_key_env or p.base_url_env]
    raise click.UsageError(
        f"NAME must be a provider, or a variable like SERPER_API_KEY{nearest(name, keyed)}"
    )


def _why_no_key(provider: Provider, config: Config) -> str:
    name = provider.name
    twin = config.provider(name.partition("-free")[0])
    if twin and twin.api_key_env and twin.capability == provider.capability:
        return (
            f"{name} is the keyless version of that service. "
            f"To use your key: frugal keys set {twin.name}"
        )
    if name in read_table(SHIPPED)["workers"]:
        return f"{name} works without a key, and Frugal sends it none."
    return (
        f"{name} has no `api_key_env`. If it takes a key, first name a variable for it: "
        f"frugal config set workers.{name}.api_key_env VARIABLE"
    )


def _read_value(variable: str, known: Collection[str]) -> str:
    if output.can_ask():
        value: str = click.prompt(variable, hide_input=True, err=True)
    else:
        value = sys.stdin.buffer.read(_MAX_KEY_BYTES + 1).decode("utf-8-sig", errors="replace")
    if len(value.encode(errors="replace")) > _MAX_KEY_BYTES:
        raise click.ClickException(
            f"a key has at most {_MAX_KEY_BYTES:,} bytes; nothing was stored"
        )
    if not (value := value.strip()).isprintable() or "\N{REPLACEMENT CHARACTER}" in value:
        raise click.ClickException("a key must be one line of UTF-8 text; nothing was stored")
    name, value = split_pasted(value, {variable, *known})
    if name != variable and name in known:  # One provider's key must not go to another.
        raise click.ClickException(f"that line sets {name}, not {variable}; nothing was stored")
    if not value:
        raise click.ClickException("the key is empty; nothing was stored")
    return value


def _offer_free_plan(provider: Provider) -> None:
    """Only the user knows their plan. Assumed wrongly, it would let paid calls pass a budget."""
    name, calls = provider.name, provider.free_plan_calls
    key = ("workers", name, "free_calls_per_month")
    if not calls or UserFile().get(key) is not None:
        return
    output.say(f"{name}'s free plan was last known to include {calls:,} calls a month.")
    question = "Does your plan include them? They would count as $0, outside your budgets"
    if not output.can_ask():
        output.say(f"If yours does: frugal config set {'.'.join(key)} {calls}")
    elif click.confirm(question):
        _save(key, calls)
        output.say(f"The first {calls:,} calls of each month now count as free.")


def _explain_paid_provider(provider: Provider) -> None:
    """Say when a paid provider will be called, and offer to put it first and to cap spending."""
    config, name, capability = load_config(), provider.name, provider.capability
    steps = chains.steps_of(run_with_kernel(lambda kernel: kernel.plan(capability), config))
    own = next(step for step in steps if step.provider.name == name)
    ahead = [step.provider.name for step in steps[: steps.index(own)] if not step.skip]
    price = f"{name} costs {format_usd(provider.cost_per_call)} a call"
    if free_calls := own.provider.free_calls_per_month:
        price += f" after {free_calls:,} free ones a month"
    if own.skip:
        return output.say(f"{price}. It is skipped in the {capability} chain: {own.skip.why}")
    after = f", after {', '.join(ahead)}" if ahead else ""
    output.say(f"{price}. It is number {own.position} in the {capability} chain{after}.")

    order = list(dict.fromkeys((name, *config.routing.policy(capability).order)))
    if ahead and not output.can_ask():
        output.say(
            f"To try it first: frugal config set routing.{capability}.order {','.join(order)}"
        )
    elif ahead and click.confirm(f"Try {name} first, and so pay for every {capability}?"):
        _save(("routing", capability, "order"), order)
        output.say(f"{name} now goes first.")
    if config.budget.monthly_usd is not None:
        return output.say(f"Your monthly budget is {format_usd(config.budget.monthly_usd)}.")
    if config.budget.daily_usd is not None:
        until = ", until you set a budget of your own" if config.has_default_budget else ""
        output.say(f"Spending stops at {format_usd(config.budget.daily_usd)} a day{until}.")
    if not output.can_ask():
        return output.say("To set a monthly budget: frugal config set budget.monthly_usd 10")
    question = "A monthly budget in dollars, over all providers (Enter to skip)"
    cap = click.prompt(question, default="", show_default=False, value_proc=_cap)
    if cap is not None:
        _save(("budget", "monthly_usd"), cap)
        output.say(f"Spending now stops at {format_usd(dollars(cap))} a month.")
    return None


def _cap(typed: str) -> float | None:
    if not typed.strip():
        return None
    try:
        amount = float(typed.strip().removeprefix("$"))
        dollars(amount)
    except ValueError:
        raise click.UsageError("give a number of dollars, such as 10 or 2.50.") from None
    return amount


@edit_lock()
def _save(key: tuple[str, ...], value: object) -> None:
    file = UserFile()
    file.set(key, value)
    file.save()
