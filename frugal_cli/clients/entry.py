"""The entry that tells a client how to reach Frugal."""

import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frugal_cli.clients.catalog import Client
from frugal_cli.clients.config_file import ClientError

KERNEL = "frugal-kernel"
URL_KEYS = ("url", "httpUrl", "serverUrl")
_LOCAL_KEYS = {"command", "args", "env", "env_vars", "envFile", "cwd"}
_REMOTE_KEYS = {"headers", "http_headers", "env_http_headers", "bearer_token_env_var"}


@dataclass(frozen=True)
class StdioServer:
    command: Path
    attach: bool | None = None  # None attaches unless the entry has options of its own


@dataclass(frozen=True)
class HttpServer:
    url: str
    needs_token: bool = True


ServerSpec = StdioServer | HttpServer


def kernel_command() -> Path:
    """This installation's `frugal-kernel`, by its link on the PATH if it has one.

    The link stays put when an upgrade rebuilds or moves the environment behind it.
    """
    folders = (sysconfig.get_path("scripts"), str(Path(sys.argv[0]).absolute().parent))
    installed = shutil.which(KERNEL, path=os.pathsep.join(folders))
    # uvx and `pipx run` work from a cache, which is cleared without notice.
    is_cached = any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents[:2])
    if not installed or is_cached:
        raise ClientError(
            f"{KERNEL} is not installed at a permanent path that clients can start. "
            f"Run: uv tool install {KERNEL}"
        )
    for folder in os.get_exec_path():
        link = Path(folder, Path(installed).name)
        if link.is_absolute() and link.is_symlink() and link.resolve() == Path(installed).resolve():
            return link
    return Path(installed)


def entry_for(client: Client, server: ServerSpec, existing: dict[str, Any]) -> dict[str, Any]:
    """The entry for `server`, keeping whatever the user added to the `existing` one."""
    if isinstance(server, StdioServer):
        ours, foreign = _local(client, server, existing), _REMOTE_KEYS
    else:
        ours, foreign = _remote(client, server, existing), _LOCAL_KEYS
    replaced = {"type", *URL_KEYS, *ours, *foreign}
    return ours | {key: value for key, value in existing.items() if key not in replaced}


def _local(client: Client, server: StdioServer, existing: dict[str, Any]) -> dict[str, Any]:
    args = []
    if Path(str(existing.get("command"))).stem == KERNEL:
        args = [arg for arg in part_of(existing, "args", list) if arg != "--attach"]
    if args and server.attach:
        raise ClientError(
            "its entry has options in `args`, which --attach does not take. Remove them; "
            "FRUGAL_CONFIG in its `env` does what --config does"
        )
    if not args and server.attach is not False:
        args = ["--attach"]
    entry: dict[str, Any] = {"type": client.stdio_type} if client.stdio_type else {}
    entry |= {"command": str(server.command), "args": args}
    # Desktop clients see no shell variables, and would use another ledger and other keys.
    places = {
        name: str(Path(os.environ[name]).expanduser().absolute())
        for name in ("FRUGAL_HOME", "FRUGAL_CONFIG")
        if os.environ.get(name)
    }
    return entry | ({"env": part_of(existing, "env", dict) | places} if places else {})


def _remote(client: Client, server: HttpServer, existing: dict[str, Any]) -> dict[str, Any]:
    if client.url_key is None:
        raise ClientError("its config file cannot name a URL. Install without --url")
    if server.needs_token and client.token is None:
        raise ClientError(
            "its config file could hold the token only in plain text. Install without --url"
        )
    entry: dict[str, Any] = {"type": client.http_type} if client.http_type else {}
    entry[client.url_key] = server.url
    if server.needs_token and client.token:
        entry |= client.token
        if "headers" in entry:
            entry["headers"] = part_of(existing, "headers", dict) | entry["headers"]
    return entry


def part_of(entry: dict[str, Any], key: str, kind: type) -> Any:
    value = entry.get(key)
    return value if isinstance(value, kind) else kind()
