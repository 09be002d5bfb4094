"""The demo's own kernel and client, and the printing of each call."""

import sys
import textwrap
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import psutil
import tomlkit
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from frugal_cli.demo.mock_server import MockServer
from kernel import format_usd, to_nanos
from kernel.config import SHIPPED, Table, read_table

ToolOutput = dict[str, Any]

_INDENT = "   "


class StepFailed(Exception):
    """A step did not do what it says."""


def expect(holds: object, claim: str) -> None:
    if not holds:
        raise StepFailed(f"expected {claim}")


@dataclass
class DemoSession:
    client: Client
    mock_server: MockServer
    browser: Path | None

    async def call(self, tool: str, **arguments: str) -> ToolOutput:
        """Call a tool, and show the call with its answer and receipt."""
        result = await self.client.call_tool(tool, arguments)
        given = " ".join(f'{name}="{value}"' for name, value in arguments.items())
        click.secho(f"{_INDENT}> {tool} {given}", fg="cyan")
        answer = result.structured_content
        if result.is_error or not isinstance(answer, dict):
            raise StepFailed(" ".join(getattr(block, "text", "") for block in result.content))
        _show_content(answer)
        _show_receipt(answer)
        return answer

    def worker_process(self, module: str) -> psutil.Process:
        """The reaper's command line names the module too, but the reaper has a child."""
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if module in process.cmdline() and not process.children():
                    return process
        raise StepFailed(f"expected a running {module}")


def config_for(mock_server: MockServer, browser: Path | None) -> Table:
    """Every provider is off, except the two local ones and the two that have mock servers."""
    off = {name: {"enabled": False} for name in read_table(SHIPPED)["workers"]}
    used: Table = {
        "searxng": {"base_url": mock_server.url("/searxng"), "timeout": "2s"},
        "serper": {"base_url": mock_server.url("/serper")},
        "readability": {},
    }
    if browser:
        used["playwright"] = {"options": {"executable": str(browser)}}
    return {
        "limits": {"retries": 0},
        "routing": {"hedge_after": "0", "domains": {"allow_private": [mock_server.address]}},
        "workers": off | used,
    }


@asynccontextmanager
async def open_session(
    home: Path, log: Path, mock_server: MockServer, browser: Path | None
) -> AsyncIterator[DemoSession]:
    config = tomlkit.dumps(config_for(mock_server, browser))
    (home / "supervisor.toml").write_text(config, encoding="utf-8")
    # The SDK adds only PATH, HOME and the like: none of the user's keys, proxies or settings.
    kernel = StdioServerParameters(
        command=sys.executable,
        args=["-P", "-c", "from frugal_cli.serve import main; main(prog_name='frugal-kernel')"],
        env={"FRUGAL_HOME": str(home), "SERPER_API_KEY": "not-a-real-key"},
    )
    with log.open("w", encoding="utf-8") as errors:
        async with Client(stdio_client(kernel, errors)) as client:
            yield DemoSession(client, mock_server, browser)


def say(text: str) -> None:
    click.echo(textwrap.fill(text, 88, initial_indent=_INDENT, subsequent_indent=_INDENT))


def _show_content(answer: ToolOutput) -> None:
    hits = [f"{hit['title']}  {hit['url']}" for hit in answer.get("results", [])]
    for line in hits or filter(None, answer.get("markdown", "").splitlines()):
        click.echo(f"{_INDENT}    {line}")


def _show_receipt(answer: ToolOutput) -> None:
    total = format_usd(to_nanos(answer["total_cost_usd"]))
    summary = f"{answer['provider_used']}, {total}, {answer['latency_ms']:,} ms"
    click.secho(f"{_INDENT}  receipt: {summary}", bold=True)
    if len(answer["attempts"]) == 1:
        return
    for attempt in answer["attempts"]:
        colour = "green" if attempt["outcome"] == "won" else "yellow"
        outcome = click.style(f"{attempt['outcome']:<6}", fg=colour)
        cost = format_usd(to_nanos(attempt["cost_usd"]))
        error = textwrap.shorten(attempt.get("error", ""), 80, placeholder=" ...")
        click.echo(f"{_INDENT}    {attempt['provider']:<12}{outcome}{cost:<7}{error}".rstrip())
