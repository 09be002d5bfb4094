"""The demo's steps. Each one checks that what it tells the reader has really happened."""

import asyncio
import tempfile
import time
from pathlib import Path

import click
from mcp import MCPError

from frugal_cli.demo.mock_server import MockServer, serve_mocks
from frugal_cli.demo.session import DemoSession, StepFailed, ToolOutput, expect, open_session, say
from workers.browser.find import find_browser, install_command

OPENING = """\
Frugal demo: an MCP client drives the real frugal-kernel and its workers.
The site and the search providers are mock servers on this machine. Nothing goes to the
internet, nothing is billed, and your config, keys and ledger are left alone."""
CLOSING = "Next: `frugal search QUERY`, or `frugal mcp install` to add Frugal to your MCP clients."

_KILLED_WITHIN_S = 30


async def read_a_page(session: DemoSession) -> None:
    page = await session.call("frugal__extract", url=session.mock_server.url("/tides"))
    expect(_outcomes(page) == ["readability won"], "readability to read the page")
    expect("06:12" in page["markdown"], "the page's table")
    expect("Sign in" not in page["markdown"] and "Terms" not in page["markdown"], "no clutter")
    say("The content came as Markdown, without the site's menu and footer.")


async def fail_over(session: DemoSession) -> None:
    session.mock_server.searxng_is_down = True
    found = await session.call("frugal__search", query="tide tables")
    session.mock_server.searxng_is_down = False
    expect(_outcomes(found) == ["searxng error", "serper won"], "a failover to serper")
    expect(session.mock_server.requests["/serper/search"] == 1, "one request to the paid provider")
    say("The next cheapest provider answered, and was sent exactly one request.")


async def survive_a_frozen_worker(session: DemoSession) -> None:
    worker = session.worker_process("workers.search.searxng")
    worker.suspend()
    say(
        f"Froze the searxng worker (pid {worker.pid}). "
        "Now searching and reading a page at the same time:"
    )
    searching = asyncio.create_task(session.call("frugal__search", query="spring tides"))
    try:
        await session.call("frugal__extract", url=session.mock_server.url("/notice"))
        expect(worker.is_running(), "the page to be read while the worker was frozen")
        found = await searching
    finally:
        searching.cancel()
    expect(_outcomes(found) == ["searxng error", "serper won"], "a failover to serper")

    give_up_at = time.monotonic() + _KILLED_WITHIN_S
    while worker.is_running() and time.monotonic() < give_up_at:
        await asyncio.sleep(0.05)
    expect(not worker.is_running(), "the kernel to kill the frozen worker")
    say(f"The read was not delayed. The kernel killed pid {worker.pid}; a new worker takes over:")
    for _ in range(3):  # On a busy machine, its start can outlast the demo's short time-out.
        found = await session.call("frugal__search", query="neap tides")
        if _outcomes(found) == ["searxng won"]:
            return
    raise StepFailed("expected searxng to serve again")


async def fall_forward(session: DemoSession) -> None:
    if not session.browser:
        say("Skipped: no Chromium, Chrome or Edge was found. To install one, run:")
        click.echo(f"   {install_command()}")
        return
    page = await session.call("frugal__extract", url=session.mock_server.url("/gauge"))
    expect(_outcomes(page) == ["readability error", "playwright won"], "the browser to take over")
    expect("3.2 m" in page["markdown"], "the text that the page's script writes")
    say("The downloaded HTML had no content, so a local browser rendered the page.")


STEPS = (
    ("Read a page", read_a_page),
    ("Search while the free provider is down", fail_over),
    ("Freeze a worker", survive_a_frozen_worker),
    ("Read a page that needs JavaScript", fall_forward),
)


def run() -> bool:
    """Whether every step did what it claims."""
    click.echo(OPENING)
    with tempfile.TemporaryDirectory(prefix="frugal-demo-") as home, serve_mocks() as mock_server:
        log = Path(home, "kernel.log")
        try:
            asyncio.run(_run_steps(Path(home), log, mock_server))
        except Exception as wrapped:
            if not isinstance(error := _first(wrapped), StepFailed | MCPError):
                raise error from None  # Unwrapped, so that click recognises a closed pipe.
            click.secho(f"\nThe demo failed: {error}", fg="red", err=True)
            if lines := log.read_text(encoding="utf-8", errors="replace").splitlines()[-20:]:
                click.echo("\n".join(["The kernel's log ends:", *lines]), err=True)
            return False
    click.echo(f"\n{CLOSING}")
    return True


async def _run_steps(home: Path, log: Path, mock_server: MockServer) -> None:
    async with open_session(home, log, mock_server, find_browser()) as session:
        for number, (title, step) in enumerate(STEPS, 1):
            click.secho(f"\n{number}. {title}", bold=True)
            await step(session)


def _outcomes(answer: ToolOutput) -> list[str]:
    return [f"{attempt['provider']} {attempt['outcome']}" for attempt in answer["attempts"]]


def _first(error: BaseException) -> BaseException:
    """The SDK's task groups wrap what is raised inside them."""
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
