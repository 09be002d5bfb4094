"""`frugal search`, `extract`, `browse` and `execute`: the MCP tools, argument for argument."""

import re
from typing import Any

import click

from frugal_cli import output
from frugal_cli.main import config_option
from frugal_cli.session import run_with_kernel
from kernel import Kernel
from mcp_front.arguments import Argument, BadArgument
from mcp_front.catalog import TOOLS
from mcp_front.tools import ToolResult, call_tool

_METAVARS = {"string": "TEXT", "integer": "N", "number": "USD", "array": "LIST"}
# The tools advise an agent. These turn that advice into what a person would type.
_REWORDINGS = {
    r"frugal__(\w+)": r"`frugal \1`",
    r"\bask the user to ": "",
    r"\bCall `": "Run `",
    r"`provider`": "--provider",
    r"\bmax_cost_usd\b": "--max-cost-usd",
    r'\bpin provider="([\w-]+)"': r"pass --provider \1",
    r"call again with offset=": "run again with --offset ",
    r"call `(frugal \w+)` with url=(\S+) offset=": r"run `\1` on \2 with --offset ",
    r"Leave out focus": "Leave out --focus",
}


def _command(name: str, example: str) -> click.Command:
    tool = TOOLS[f"frugal__{name}"]
    subject, *others = tool.arguments

    def run(as_json: bool, dry_run: bool, words: tuple[str, ...], **options: Any) -> None:
        if subject == "url" and len(words) > 1:
            raise click.UsageError("give one URL, in quotes if it has spaces.")
        given = {key: ",".join(v) if isinstance(v, tuple) else v for key, v in options.items()}
        given[subject] = " ".join(words)
        if dry_run:
            from frugal_cli.dry_run import explain

            try:
                status = run_with_kernel(lambda kernel: explain(kernel, name, given, as_json))
            except BadArgument as problem:
                raise _usage_error(name, str(problem)) from None
        else:
            status = run_with_kernel(lambda kernel: _call(kernel, name, given, as_json))
        click.get_current_context().exit(status)

    parameters = [
        click.Argument(["words"], nargs=-1, required=True, metavar=subject.upper()),
        *(_option(key, tool.arguments[key]) for key in others),
        click.Option(["--dry-run"], is_flag=True, help="Show the chain, and call nobody."),
    ]
    command = click.Command(
        name, callback=run, params=parameters, help=tool.description, epilog=f"Example: {example}"
    )
    return config_option(output.json_option(command))


def _option(key: str, argument: Argument) -> click.Option:
    """Values stay text: the tool reads them, as it does an agent's."""
    names = [key, "--" + key.replace("_", "-"), *(["--format"] if key == "formats" else [])]
    is_list = argument.type == "array"
    return click.Option(
        names,
        multiple=is_list,
        metavar=f"[{'|'.join(argument.choices)}]" if argument.choices else _METAVARS[argument.type],
        help=argument.description + " Repeat it, or use commas." * is_list,
        shell_complete=lambda _ctx, _option, start: [
            choice for choice in argument.choices if choice.startswith(start)
        ],
    )


async def _call(kernel: Kernel, name: str, given: dict[str, Any], as_json: bool) -> int:
    with output.spinner(f"Waiting for {name}") as progress:
        result = await call_tool(kernel, f"frugal__{name}", given, progress=progress)
    if as_json:
        output.print_json(result.fields)
    if result.is_bad_input:
        raise _usage_error(name, result.fields["error"])
    if result.is_error:
        output.say(f"Error: {_reworded(result.text.partition(': ')[2])}", err=True)
    elif not as_json:
        _print_answer(result)
    return int(result.is_error)


def _usage_error(name: str, problem: str) -> click.UsageError:
    """A tool's complaint starts with the argument's name, which here is spelt as an option."""
    key, _, rest = problem.partition(" ")
    if key in list(TOOLS[f"frugal__{name}"].arguments)[1:]:
        problem = f"--{key.replace('_', '-')} {rest}"
    return click.UsageError(output.clean(problem))


def _print_answer(result: ToolResult) -> None:
    body, _, receipt = result.text.rpartition("\n\n")
    if result.fields.get("truncated"):
        body, _, note = body.rpartition("\n\n")
        receipt = f"{note}\n{receipt}"
    output.say(f"{body}\n")
    output.say(_reworded(receipt), dim=True)


def _reworded(advice: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        advice = re.sub(pattern, wording, advice)
    return advice


search = _command("search", "frugal search sqlite wal mode --freshness month --read-top 2")
extract = _command("extract", 'frugal extract sqlite.org/wal.html --focus "checkpoint size"')
browse = _command("browse", "frugal browse example.com/app --wait-for main")
execute = _command("execute", 'frugal execute "read sqlite.org/wal.html" --dry-run')
