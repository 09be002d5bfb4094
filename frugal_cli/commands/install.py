"""`frugal mcp install` and `frugal mcp uninstall`."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from frugal_cli.clients.catalog import TOKEN_VARIABLE, Client, known_clients
from frugal_cli.clients.changes import Change, plan, snippet
from frugal_cli.clients.claude_plugin import PluginChange
from frugal_cli.clients.config_file import ClientError
from frugal_cli.clients.entry import KERNEL, HttpServer, ServerSpec, StdioServer, kernel_command
from frugal_cli.output import can_ask, say, shown_path, warn

T = TypeVar("T")

_client_option = click.option(
    "--client",
    "ids",
    multiple=True,
    type=click.Choice([*(client.id for client in known_clients()), "all"], case_sensitive=False),
    help="Only this client; may be repeated. By default, all that are found.",
)
_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command()
@_client_option
@click.option("--print", "only_print", is_flag=True, help="Print the entries and change nothing.")
@_yes_option
@click.option(
    "--attach/--private",
    default=None,
    help="Share one kernel among all client windows (the default), or give each its own.",
)
@click.option(
    "--url",
    metavar="URL",
    help="Connect to a team's server instead of starting one on this machine.",
)
@click.option("--no-plugin", is_flag=True, help="Do not offer the Claude Code plugin.")
def install(
    ids: Sequence[str],
    only_print: bool,
    yes: bool,
    attach: bool | None,
    url: str | None,
    no_plugin: bool,
) -> None:
    """Add Frugal to Claude Code, Cursor, VS Code and other MCP clients.

    Shows each change before making it, keeps a backup, and writes no keys.
    """
    if attach is not None and url is not None:
        raise click.UsageError(f"--{'attach' if attach else 'private'} cannot be used with --url.")
    try:
        server = StdioServer(kernel_command(), attach) if url is None else _remote(url)
    except ClientError as error:
        raise click.ClickException(str(error)) from None
    clients = _selected(ids)
    if not clients and not only_print:
        raise click.ClickException("found no MCP client. Name one with --client; see --help.")

    run = _Run()
    if only_print:
        for client in clients or known_clients():
            say(f"{client.name}: {shown_path(client.config)}", bold=True, err=True)
            say(run.attempt(client, snippet, server) or "", nl=False)
        return run.finish()

    changed = run.change(clients, server, yes)
    if not no_plugin:
        changed = run.change_plugin(clients, changed, is_wanted=True, yes=yes)
    if isinstance(server, StdioServer) and len(run.failed) < len(clients):
        from frugal_cli.keys import offer_to_store_seen_keys
        from frugal_cli.settings.contact import ask_for_contact

        offer_to_store_seen_keys(assume_yes=yes)
        ask_for_contact(may_ask=not yes and can_ask())
    if isinstance(server, HttpServer) and server.needs_token and changed:
        say(f"Set {TOKEN_VARIABLE} in the environment that starts {_names(changed)}.")
    return run.finish(changed, "start using Frugal")


@click.command()
@_client_option
@_yes_option
def uninstall(ids: Sequence[str], yes: bool) -> None:
    """Remove Frugal from MCP clients. Your keys, config and ledger stay."""
    run = _Run()
    clients = _selected(ids)
    if not clients:
        say("Found no MCP client, so there is nothing to remove.")
    changed = run.change(clients, None, yes)
    run.finish(run.change_plugin(clients, changed, is_wanted=False, yes=yes), "finish")


class _Run:
    """One command's work over several clients. One that fails does not stop the others."""

    def __init__(self) -> None:
        self.failed: list[Client] = []

    def attempt(self, client: Client, step: Callable[..., T], *args: Any) -> T | None:
        try:
            return step(client, *args)
        except (ClientError, OSError) as error:
            self.failed.append(client)
            say(f"{client.name} was skipped: {error}", fg="yellow", err=True)
            return None

    def change(self, clients: list[Client], server: ServerSpec | None, yes: bool) -> list[Client]:
        pending = []
        for client in clients:
            change = self.attempt(client, plan, server, clients)
            if change and change.is_needed:
                _show(change)
                pending.append(client)
            elif change:
                say(f"{client.name}: {'already set up' if server else 'not installed'}")
            is_default = isinstance(server, StdioServer) and server.attach is None
            if change and is_default and "--attach" not in change.after["args"]:
                say("  It will not use the shared kernel, because its entry has custom options.")
        if pending and not yes:
            _confirm()
        return [client for client in pending if self.attempt(client, _apply, server, clients)]

    def change_plugin(
        self, clients: list[Client], changed: list[Client], *, is_wanted: bool, yes: bool
    ) -> list[Client]:
        """Offer to add or remove the Claude Code plugin. Returns all the clients that changed."""
        for client in clients:
            if client.id != "claude-code" or client in self.failed:
                continue
            try:
                if _offer_plugin(is_wanted, yes) and client not in changed:
                    return [client, *changed]
            except (ClientError, OSError) as error:
                self.failed.append(client)
                say(f"The Claude Code plugin was skipped: {error}", fg="yellow", err=True)
        return changed

    def finish(self, changed: Sequence[Client] = (), purpose: str = "") -> None:
        if changed:
            say(f"Restart {_names(changed)} to {purpose}.", bold=True)
        if self.failed:
            raise click.exceptions.Exit(1)


def _apply(client: Client, server: ServerSpec | None, along_with: list[Client]) -> bool:
    # Planned afresh: a running client may have rewritten its file while the question was open.
    backup = plan(client, server, along_with).apply()
    say(f"{client.name}: done" + (f" (backup: {shown_path(backup)})" if backup else ""))
    return True


def _offer_plugin(is_wanted: bool, yes: bool) -> bool:
    change = PluginChange(is_wanted=is_wanted)
    if not change.lines:
        return False
    say(f"Claude Code plugin: {shown_path(change.settings.path)}", bold=True)
    for line in change.lines:
        say(f"  {line}", fg="green" if is_wanted else "red")
    question = "Remove the plugin?"
    if is_wanted:
        question = "Add the plugin, which sends searching and routine edits to cheaper models?"
    try:
        if not yes and not click.confirm(question, default=True):
            return False
    except click.Abort:
        if can_ask():
            raise
        say(
            "\nThe plugin was left as it is: "
            "there is no terminal to ask for confirmation. Pass --yes."
        )
        return False
    # Planned afresh, as in `_apply`.
    backup = PluginChange(is_wanted=is_wanted).settings.save()
    say("Claude Code plugin: done" + (f" (backup: {shown_path(backup)})" if backup else ""))
    return True


def _selected(ids: Sequence[str]) -> list[Client]:
    wants_found = not ids or "all" in ids
    return [c for c in known_clients() if c.id in ids or (wants_found and c.is_detected)]


def _remote(url: str) -> HttpServer:
    from protocol.errors import Failure
    from protocol.url_policy import is_loopback, parse_url

    try:
        target = parse_url(url)
    except Failure as error:
        raise click.BadParameter(str(error), param_hint="--url") from None
    if target.has_credentials:
        raise click.BadParameter(
            f"it would put a password in the file. Set {TOKEN_VARIABLE} instead.",
            param_hint="--url",
        )
    is_this_machine = is_loopback(target.host)
    if url.lower().startswith("http:") and not is_this_machine:
        warn("over http the token travels unencrypted. Prefer https.")
    # Only a server on this machine may let callers in without a token.
    return HttpServer(url, needs_token=not is_this_machine or bool(os.environ.get(TOKEN_VARIABLE)))


def _show(change: Change) -> None:
    say(f"{change.client.name}: {shown_path(change.client.config)}", bold=True)
    before, after = _flat(change.before), _flat(change.after)
    for key in before | after:
        if key in before and before[key] != after.get(key):
            # What others wrote may be a key or a token.
            old = before[key] if key in ("type", "command") else "…"
            say(f"  - {key}: {old}", fg="red")
        if key in after and after[key] != before.get(key):
            say(f"  + {key}: {after[key]}", fg="green")
    if change.skill:
        sign, colour = ("+", "green") if change.after else ("-", "red")
        say(f"  {sign} skill: {shown_path(change.skill)}", fg=colour)
    is_ours = KERNEL in str(change.before.get("command", KERNEL))
    if change.after.get("env") and change.before.get("env") and not is_ours:
        say("  Its `env` is kept. `frugal keys set` is a safer place for any keys in it.")


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in table.items():
        name = prefix + key
        if isinstance(value, dict):
            flat |= _flat(value, f"{name}.")
        else:
            flat[name] = json.dumps(value, default=str, ensure_ascii=False)
    return flat


def _confirm() -> None:
    try:
        agreed = click.confirm("Make these changes?", default=True)
    except click.Abort:
        if can_ask():
            raise
        raise click.ClickException(
            "there is no terminal to ask for confirmation. Pass --yes."
        ) from None
    if not agreed:
        say("Nothing was changed.")
        raise click.exceptions.Exit(1)


def _names(clients: Sequence[Client]) -> str:
    *others, last = (client.name for client in clients)
    return f"{', '.join(others)} and {last}" if others else last
