"""Checks of the clients' entries, and of the Claude Code plugin's."""

import asyncio
from collections.abc import Iterator

from frugal_cli.clients.claude_plugin import missing_paths
from frugal_cli.clients.config_file import ClientError
from frugal_cli.clients.status import ClientStatus, client_statuses
from frugal_cli.doctor import Check


def check_clients(timeout_s: float) -> list[Check]:
    found = [client for client in client_statuses() if client.detected or client.installed]
    if not found:
        return [Check("clients", "none", "skip", "no MCP client was found")]
    in_any = any(client.installed for client in found)

    async def check_all() -> list[Check]:
        return await asyncio.gather(*(_client(client, in_any, timeout_s) for client in found))

    return [*asyncio.run(check_all()), *_plugin()]


async def _client(client: ClientStatus, in_any: bool, timeout_s: float) -> Check:
    about = ("clients", client.name)
    if client.problem:
        return Check(*about, "warn", client.problem, f"fix that file, then: {client.install}")
    if not client.installed:
        return Check(*about, "skip" if in_any else "warn", "does not have Frugal", client.install)
    if client.command_exists is False:
        return Check(
            *about, "fail", f"its command no longer exists: {client.command}", client.install
        )
    if client.url or client.attaches:
        from frugal_cli.doctor import handshake  # The SDK is slow to import.

        return await (handshake.try_url if client.url else handshake.try_attach)(client, timeout_s)
    if not client.command:
        return Check(*about, "fail", "its entry names no command and no URL", client.install)
    return Check(*about, "ok", client.command)


def _plugin() -> Iterator[Check]:
    about, install = ("clients", "Claude Code plugin"), "frugal mcp install --client claude-code"
    try:
        if gone := missing_paths():
            yield Check(*about, "fail", f"its files no longer exist: {', '.join(gone)}", install)
    except ClientError as error:
        yield Check(*about, "warn", str(error), "fix that file")
