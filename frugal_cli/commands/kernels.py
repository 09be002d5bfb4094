"""`frugal status`, `frugal reload` and `frugal restart`, which reach every running kernel."""

import sys
from typing import Any

import click

from frugal_cli import output
from frugal_cli.control.client import HOW_TO_RESTART, KernelReply, ask_all
from kernel import format_seconds
from mcp_front.serving import sockets

_COLUMNS = ("Worker", "State", "PID", "Memory", "Restarts", "In flight", "Cooldown", "Note")
_STYLES = {"ready": "green", "busy": "green", "resting": "yellow", "parked": "red"}


@click.command()
@output.json_option
def status(as_json: bool) -> None:
    """Show the running kernels and their workers. Exits with 1 if there is none."""
    answers = _ask("status")
    if as_json:
        output.print_json({"kernels": [{"kernel": a.kernel} | a.reply for a in answers]})
    else:
        for number, answer in enumerate(answers):
            if number:
                output.say()
            _print_kernel(answer)
    _exit_by(answers)


@click.command()
def reload() -> None:
    """Make the running kernels read their config and keys again. No call is interrupted."""
    _report(_ask("reload"))


@click.command()
@click.argument("worker")
def restart(worker: str) -> None:
    """Replace a provider's processes and end its cooldown. Calls in flight finish first."""
    _report(_ask("restart", worker=worker))


def _ask(command: str, **arguments: str) -> list[KernelReply]:
    try:
        return ask_all(command, **arguments)
    except OSError as error:
        raise click.ClickException(output.clean(str(error))) from None


def _report(answers: list[KernelReply]) -> None:
    for answer in answers:
        output.say(answer.line, err=answer.failed)
    for warning in dict.fromkeys(w for answer in answers for w in answer.reply.get("warnings", ())):
        output.warn(warning)
    _exit_by(answers)


def _exit_by(answers: list[KernelReply]) -> None:
    if not answers:
        home = output.shown_path(sockets.run_folder().parent)
        output.say(
            f"No kernel is running for {home}. An MCP client starts one, "
            "and so does `frugal-kernel --http`.",
            err=True,
        )
    if not answers or any(answer.failed for answer in answers):
        sys.exit(1)


def _print_kernel(answer: KernelReply) -> None:
    if answer.failed:
        output.say(answer.line, err=True, fg="red")
        return
    kernel = answer.reply
    facts = [
        kernel.get("url"),
        kernel.get("draining") and "draining",
        f"up {format_seconds(kernel['uptime_s'])}",
        f"{kernel['calls_in_flight']} in flight",
        kernel.get("attached") and f"{kernel['attached']} attached",
    ]
    output.say(f"{answer.kernel}: {', '.join(filter(None, facts))}", bold=True)
    if answer.version_mismatch:
        output.warn(f"{answer.version_mismatch}; {HOW_TO_RESTART}")
    elif kernel["refused_reload"]:
        output.warn(f"it kept its old config: {kernel['refused_reload']}")
    if kernel["ledger_trouble"]:
        output.warn(kernel["ledger_trouble"])
    rows = map(_row, kernel["workers"])
    output.print_table(_COLUMNS, rows, right=("Memory", "Restarts", "In flight", "Cooldown"))


def _row(worker: dict[str, Any]) -> list[object]:
    places = [*map(str, worker["pids"]), worker["remote"] and f"{worker['remote']} remote"]
    return [
        worker["name"],
        output.Styled(worker["state"], _STYLES.get(worker["state"], "dim")),
        ", ".join(filter(None, places)) or "-",
        f"{worker['memory_bytes'] / 2**20:.0f} MB" if worker["memory_bytes"] else "-",
        worker["restarts"],
        worker["calls_in_flight"],
        format_seconds(worker["rest_remaining_s"]) if worker["rest_remaining_s"] else "-",
        worker["note"],
    ]
