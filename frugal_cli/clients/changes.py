"""Works out what installing or uninstalling would change for one client, then does it."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frugal_cli.clients.catalog import SERVER_NAME, Client, known_clients
from frugal_cli.clients.config_file import ConfigFile
from frugal_cli.clients.entry import ServerSpec, entry_for
from frugal_cli.clients.status import status_of
from frugal_cli.files import write_atomically

SKILL = Path(__file__).parents[1] / "skill" / "SKILL.md"
_SKILL_MARK = b"Managed by `frugal mcp install`"
_TOKEN_PROMPT_ID = "frugal-auth-token"


@dataclass(frozen=True)
class Change:
    client: Client
    config: ConfigFile  # edited, not yet saved
    before: dict[str, Any]
    after: dict[str, Any]  # empty when uninstalling
    skill: Path | None  # set if the skill is to be written or removed

    @property
    def is_needed(self) -> bool:
        return self.config.is_changed or self.skill is not None

    def apply(self) -> Path | None:
        """Make the change, and return the config file's backup. Raises OSError."""
        backup = self.config.save()
        if self.skill and self.after:
            write_atomically(self.skill, SKILL.read_bytes().decode())
        elif self.skill:
            self.skill.unlink()
            with contextlib.suppress(OSError):  # The folder holds something of the user's.
                self.skill.parent.rmdir()
        return backup


def plan(client: Client, server: ServerSpec | None, along_with: Sequence[Client]) -> Change:
    """Plan to install `server`, or with None to uninstall. Raises ClientError."""
    config = ConfigFile(client.config)
    before = config.get(client.section, SERVER_NAME)
    after = _edit(config, client, server, before)
    is_shared = not server and any(
        other.skills == client.skills and other not in along_with and status_of(other).installed
        for other in known_clients()
    )
    skill = None if is_shared else _skill_to_change(client, is_wanted=bool(server))
    return Change(client, config, before or {}, after, skill)


def snippet(client: Client, server: ServerSpec) -> str:
    """A config file that holds Frugal alone, to merge by hand. Raises ClientError."""
    config = ConfigFile(client.config, blank=True)
    _edit(config, client, server, None)
    return config.text


def _edit(
    config: ConfigFile, client: Client, server: ServerSpec | None, existing: dict[str, Any] | None
) -> dict[str, Any]:
    entry = entry_for(client, server, existing or {}) if server else {}
    if server:
        config.put([client.section, SERVER_NAME], entry)
    elif existing is not None:
        config.remove([client.section, SERVER_NAME])
    if client.id == "vscode" and f"${{input:{_TOKEN_PROMPT_ID}}}" not in str(entry):
        _remove_token_prompt(config)
    return entry


def _remove_token_prompt(config: ConfigFile) -> None:
    """A VS Code entry that an earlier release wrote asks for the token through this prompt."""
    inputs = config.get("inputs", kind=list) or []
    ids = [prompt.get("id") if isinstance(prompt, dict) else None for prompt in inputs]
    if _TOKEN_PROMPT_ID in ids:
        config.remove(["inputs", ids.index(_TOKEN_PROMPT_ID)])


def _skill_to_change(client: Client, is_wanted: bool) -> Path | None:
    if client.skills is None:
        return None
    path = client.skills / SERVER_NAME / SKILL.name
    if not path.exists():
        return path if is_wanted else None
    present = path.read_bytes()
    if _SKILL_MARK not in present:
        return None  # The user's own.
    return None if is_wanted and present == SKILL.read_bytes() else path
