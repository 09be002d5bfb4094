"""How Frugal stands in each client, for `frugal doctor`."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from frugal_cli.clients.catalog import SERVER_NAME, Client, known_clients
from frugal_cli.clients.config_file import ClientError, ConfigFile
from frugal_cli.clients.entry import URL_KEYS, part_of


@dataclass(frozen=True)
class ClientStatus:
    id: str  # as --client takes it
    name: str
    config: Path
    detected: bool
    installed: bool = False
    command: str | None = None
    command_exists: bool | None = None  # None unless the entry has a command
    url: str | None = None
    problem: str | None = None  # why the config file cannot be read
    entry: dict[str, Any] = field(default_factory=dict, repr=False)  # may hold secrets

    @property
    def attaches(self) -> bool:
        return self.command is not None and "--attach" in part_of(self.entry, "args", list)

    @property
    def install(self) -> str:
        return f"frugal mcp install --client {self.id}"


def client_statuses() -> list[ClientStatus]:
    return [status_of(client) for client in known_clients()]


def status_of(client: Client) -> ClientStatus:
    about = (client.id, client.name, client.config, client.is_detected)
    try:
        entry = ConfigFile(client.config).get(client.section, SERVER_NAME)
    except ClientError as error:
        return ClientStatus(*about, problem=str(error))
    if entry is None:
        return ClientStatus(*about)
    command = str(entry["command"]) if "command" in entry else None
    return ClientStatus(
        *about,
        installed=True,
        command=command,
        command_exists=None if command is None else shutil.which(command) is not None,
        url=next((str(entry[key]) for key in URL_KEYS if key in entry), None),
        entry=entry,
    )
