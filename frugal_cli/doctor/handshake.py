"""Connects as a client would, through that client's own entry, and asks for the tool list."""

import os
import re
import tempfile
from typing import Any, TextIO, cast

import httpx2

from frugal_cli.clients.entry import KERNEL, part_of
from frugal_cli.clients.status import ClientStatus
from frugal_cli.doctor import Check
from frugal_cli.output import shown_path
from mcp_front.transports.probe import probe_http, probe_stdio
from protocol.errors import Failure
from protocol.url_policy import is_loopback, parse_url

# ${NAME}, ${env:NAME}, ${NAME:-default}, and VS Code's ${input:id}, which nothing here can fill.
_REFERENCE = re.compile(r"\$\{(?:env:)?(input:[^}]+|\w+)(?::-([^}]*))?\}")
_MAX_QUOTED_CHARS = 300


class _Variables:
    """Fills an entry's references from this shell, and remembers those that it could not."""

    def __init__(self) -> None:
        self.unset: list[str] = []

    def fill(self, value: object) -> str:
        return _REFERENCE.sub(lambda found: self.get(found[1], found[2]), str(value))

    def get(self, name: object, default: str | None = None) -> str:
        value = os.environ.get(str(name)) or default
        if value is None:
            self.unset.append(str(name))
        return value or ""


async def try_attach(client: ClientStatus, timeout_s: float) -> Check:
    about, entry, variables = ("clients", client.name), client.entry, _Variables()
    names = map(str, part_of(entry, "env_vars", list))
    env = {name: os.environ[name] for name in names if name in os.environ}
    env |= {name: variables.fill(value) for name, value in part_of(entry, "env", dict).items()}
    argv = [str(client.command), *map(variables.fill, entry["args"])]
    folder = variables.fill(entry.get("cwd", ""))
    cwd = folder if folder and not variables.unset else None  # It may name the client's workspace.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        problem = await probe_stdio(argv, env, cwd, cast(TextIO, log), timeout_s)
        log.seek(0)
        said = log.read().strip()
    prefix = f"{KERNEL}: "  # Its own warnings have this, and the kernel's logs do not.
    warning = next((line for line in said.splitlines() if line.startswith(prefix)), None)
    if not problem and not warning:
        return Check(*about, "ok", f"{client.command} --attach lists the tools")
    fix = (
        f"correct that, or the entry in {shown_path(client.config)}. "
        f"To stop using the shared kernel: {client.install} --private"
    )
    if not problem:
        return Check(*about, "warn", f"it lists the tools, but says: {warning}", fix)
    last_words = (said.splitlines()[-1] if said else problem)[:_MAX_QUOTED_CHARS]
    return Check(*about, "fail", f"--attach failed: {last_words}", fix)


async def try_url(client: ClientStatus, timeout_s: float) -> Check:
    about, variables = ("clients", client.name), _Variables()
    set_url = f"{client.install} --url URL"
    url = variables.fill(client.url)
    try:
        host = parse_url(url).host
        # Not the whole URL, which may hold a secret.
        server = httpx2.URL(url).netloc.decode()
    except (Failure, httpx2.InvalidURL):
        return Check(*about, "fail", "its URL is not a valid http or https address", set_url)
    headers = _headers(client.entry, variables)
    if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
        detail = "its token or a header has a character that HTTP does not allow"
        return Check(*about, "fail", detail, "copy the token again")
    statuses: list[int] = []

    async def note_status(response: httpx2.Response) -> None:
        statuses.append(response.status_code)

    async with httpx2.AsyncClient(
        headers=headers,
        timeout=None,
        trust_env=not is_loopback(host),
        event_hooks={"response": [note_status]},
    ) as http:
        problem = await probe_http(url, http, timeout_s)
    if not problem:
        return Check(*about, "ok", f"{server} lists the tools")
    if 401 in statuses:
        return _unauthorized(client, server, variables.unset, has_token=bool(headers))
    if statuses and statuses[-1] >= 300:
        fix = f"check the URL, which usually ends in /mcp, and the server's log. Then: {set_url}"
        return Check(*about, "fail", f"{server} answers with HTTP {statuses[-1]}", fix)
    fix = f"check the network, and that `frugal-kernel --http` runs there. If it moved: {set_url}"
    return Check(*about, "fail", f"{server}: {problem[:_MAX_QUOTED_CHARS]}", fix)


def _headers(entry: dict[str, Any], variables: _Variables) -> dict[str, str]:
    written = part_of(entry, "headers", dict) | part_of(entry, "http_headers", dict)
    headers = {name: variables.fill(value) for name, value in written.items()}
    for name, variable in part_of(entry, "env_http_headers", dict).items():
        headers[name] = variables.get(variable)
    if token_variable := entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer {variables.get(token_variable)}"
    return {name: value.strip() for name, value in headers.items()}


def _unauthorized(client: ClientStatus, server: str, unset: list[str], *, has_token: bool) -> Check:
    about, reinstall = ("clients", client.name), f"{client.install} --url URL"
    if any(name.startswith("input:") for name in unset):
        problem = f"{server} needs a token, which only {client.name} holds"
        return Check(*about, "warn", problem, f"to read it from the environment: {reinstall}")
    if unset:
        fix = f"set {unset[0]} here, and in the environment that starts {client.name}"
        return Check(*about, "fail", f"{server} needs a token, and {unset[0]} is not set", fix)
    if has_token:
        fix = "ask whoever runs the server for a valid token"
        return Check(*about, "fail", f"{server} refuses the token", fix)
    fix = f"set FRUGAL_AUTH_TOKEN, then: {reinstall}"
    return Check(*about, "fail", f"{server} needs a token, and the entry names none", fix)
