"""`frugal config`."""

import os
import re
from pathlib import Path

import click

from frugal_cli import output
from frugal_cli.files import edit_lock, write_atomically
from frugal_cli.main import config_option
from frugal_cli.output import Styled
from frugal_cli.settings.catalog import Key, typed_value
from frugal_cli.settings.editing import UserFile, lookup, provider_name, tell_running_kernels
from frugal_cli.settings.listing import settings_in_force, without_secrets
from frugal_cli.toml_edit import as_toml
from kernel.config import (
    SHIPPED,
    ConfigError,
    config_path,
    load_config,
    nearest,
    read_table,
    read_text,
)
from protocol.errors import Failure
from protocol.url_policy import parse_url

_ALLOW_PRIVATE = ("routing", "domains", "allow_private")
_STARTER_TOP = """\
# Your settings for Frugal. Each overrides one default. Uncomment only what you change, so that
# upgrades can update the other defaults. `frugal config show` lists the current values.
"""
_STARTER_END = """\
# To change a provider:
# [workers.serper]
# daily_budget_usd = 0.5
"""


@click.group()
def config() -> None:
    """Show, change or import the settings."""


@config.command()
@config_option
def init() -> None:
    """Write a starter config file, with the defaults as comments."""
    target = config_path(None, os.environ)
    if target.exists():
        raise ConfigError(f"{target} already exists, and was left as it is")
    shipped = read_text(SHIPPED)
    sections = shipped[shipped.index("\ncontact") : shipped.index("\n[workers.")].rpartition(
        "\n\n"
    )[0]
    commented = re.sub(r"(?m)^(?=\w)", "# ", sections)
    write_atomically(target, f"{_STARTER_TOP}{commented}\n\n{_STARTER_END}")
    output.say(f"Wrote {output.shown_path(target)}")


@config.command()
@config_option
def path() -> None:
    """Print the path of your config file, whether or not it exists."""
    output.say(str(config_path(None, os.environ)))


@config.command()
@click.argument("prefix", required=False, default="")
@click.option("--all", "everything", is_flag=True, help="Also list every provider's defaults.")
@output.json_option
@config_option
def show(prefix: str, everything: bool, as_json: bool) -> None:
    """Show the current values and where each comes from, with secrets hidden.

    PREFIX narrows the list, as in `routing.search` or `workers.serper`.
    """
    loaded = load_config()
    for warning in loaded.warnings:
        output.warn(str(warning))
    every = settings_in_force(loaded)
    settings = [s for s in every if not prefix or f"{s.key}.".startswith(f"{prefix.lower()}.")]
    if not settings:
        raise click.UsageError(f"{prefix!r} is not a key{nearest(prefix, (s.key for s in every))}")
    if as_json:
        # A budget is a number or null. Only TOML, which has no null, needs the word "none".
        unlimited = {s.key for s in settings if s.key.endswith("_usd") and s.value == "none"}
        return output.print_json(
            {
                key: {"value": None if key in unlimited else value, "source": source}
                for key, value, source in settings
            }
        )
    is_brief = not (prefix or everything)
    rows = [
        [
            Styled(cell, "" if source == "default" else "bold")
            for cell in (key, source, "(not set)" if value is None else as_toml(value))
        ]
        for key, value, source in settings
        if not (is_brief and source == "default" and key.startswith("workers."))
    ]
    missing = "" if loaded.path.exists() else " (none yet)"
    output.say(f"File: {output.shown_path(loaded.path)}{missing}")
    output.print_table(["Key", "From", "Value"], rows)
    if is_brief:
        output.say("For a provider's defaults: frugal config show workers.NAME", dim=True)
    return None


@config.command()
@click.argument("key")
@output.json_option
@config_option
def get(key: str, as_json: bool) -> None:
    """Print the current value of one setting, with secrets hidden. Exits with 1 if it has none."""
    parts, loaded = _key(key), load_config()
    for warning in loaded.warnings:
        output.warn(str(warning))
    if parts[0].lower() == "workers" and parts[1:]:
        parts = ("workers", provider_name(parts[1]), *parts[2:])
    values = {setting.key: setting.value for setting in settings_in_force(loaded)}
    # The key may go on into a setting that is a table, such as a provider's options.
    for length in range(len(parts), 0, -1):
        if (name := ".".join(parts[:length]).lower()) in values:
            if (value := lookup(values[name], parts[length:])) is None:
                raise click.ClickException(f"{key} is not set")
            if as_json:
                return output.print_json(value)
            return output.say(value if isinstance(value, str) else as_toml(value))
    name = ".".join(parts).lower()
    if any(known.startswith(f"{name}.") for known in values):
        raise click.UsageError(f"{name} holds several settings: frugal config show {name}")
    raise click.UsageError(f"{key!r} is not a key{nearest(name, values)}")


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value", required=False)
@config_option
@edit_lock()
def set_value(key: str, value: str | None) -> None:
    """Change one setting, keeping your comments. Running kernels pick it up.

    \b
      frugal config set budget.monthly_usd 10
      frugal config set routing.search.order serper,brave
      frugal config set workers.jina.enabled false
    """
    if value is None:
        if "=" not in key:
            raise click.MissingParameter(param_hint="'VALUE'", param_type="argument")
        key, value = (side.strip() for side in key.split("=", 1))
    parts, file = _key(key), UserFile()
    file.set(parts, typed_value(parts, value))
    _finish(file, _assignment(parts, file.get(parts)))


@config.command()
@click.argument("key")
@config_option
@edit_lock()
def unset(key: str) -> None:
    """Put a setting back to its default."""
    parts, file = _parts(key), UserFile()
    if file.get(parts) is None:
        raise ConfigError(f"{file.path} does not set {key}")
    file.unset(parts)
    _finish(file, f"{key} is no longer set")


@config.command()
@click.argument("place", metavar="HOST:PORT")
@config_option
@edit_lock()
def allow(place: str) -> None:
    """Let Frugal read a private address. Running kernels pick it up.

    Also takes a host alone (every port), a CIDR range, or a URL (its host and port).
    """
    try:
        place = str(parse_url(place)) if "://" in place else place.strip().lower()
    except Failure as refusal:
        raise click.BadParameter(refusal.message, param_hint="HOST:PORT") from None
    file = UserFile()
    file.check(file.table)
    allowed = file.get(_ALLOW_PRIVATE) or []
    if place not in allowed:
        file.set(_ALLOW_PRIVATE, [*allowed, place])
    _finish(file, _assignment(_ALLOW_PRIVATE, file.get(_ALLOW_PRIVATE)))


@config.command("import")
@click.argument("source", metavar="FILE", type=click.Path(True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@config_option
@edit_lock()
def import_yaml(source: Path, dry_run: bool) -> None:
    """Import the Go router's models.yaml.

    Your own settings and comments stay. Settings that cannot be imported are listed.
    """
    from frugal_cli.settings.yaml_import import YamlImport

    environment = dict(os.environ)
    # The Go router read the same variable, so it may well point at the YAML file.
    is_stale = environment.get("FRUGAL_CONFIG", "").lower().endswith((".yaml", ".yml"))
    if is_stale:
        del environment["FRUGAL_CONFIG"]
    file = UserFile(environment=environment)
    done = YamlImport(source, file)
    if is_stale:
        done.to_check.append("FRUGAL_CONFIG names a YAML file: unset it, in your MCP clients too.")
    lists = {
        "Carried over": [_assignment(key, value) for key, value in done.imported.items()],
        "Not carried over": done.skipped,
        "To check": done.to_check,
    }
    for title, lines in lists.items():
        if lines:
            output.say(f"{title}:", bold=True)
            output.say("".join(f"  {line}\n" for line in lines))
    if dry_run or not done.imported:
        return output.say("Nothing was changed.")
    backup = file.save(backup=True)
    kept = f" (backup: {output.shown_path(backup)})" if backup else ""
    output.say(f"Wrote {output.shown_path(file.path)}{kept}")
    return tell_running_kernels()


def _parts(dotted: str) -> Key:
    parts = tuple(dotted.strip().split("."))
    if not all(parts):
        raise click.BadParameter(
            "it must be a dotted name, such as limits.max_chars", param_hint="KEY"
        )
    return parts


def _key(dotted: str) -> Key:
    """Names the usual mistakes, which `unset` must still be able to remove from a file."""
    parts = _parts(dotted)
    if provider_name(parts[0]) in read_table(SHIPPED)["workers"]:
        raise click.UsageError(f"a provider's settings are under workers: workers.{dotted}")
    if re.fullmatch(r"[A-Z0-9_]+_(KEY|TOKEN|URL)", parts[0]):
        raise click.UsageError(
            f"that is an environment variable, not a setting. Run: frugal keys set {parts[0]}"
        )
    if parts[0] == "workers" and parts[2:] == ("api_key",):
        raise click.UsageError(
            f"API keys are stored separately from settings. Run: frugal keys set {parts[1]}"
        )
    return parts


def _assignment(key: Key, value: object) -> str:
    return f"{'.'.join(key)} = {as_toml(without_secrets(key, value))}"


def _finish(file: UserFile, change: str) -> None:
    file.save()
    output.say(f"{change} in {output.shown_path(file.path)}")
    tell_running_kernels()
