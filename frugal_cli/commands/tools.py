"""`frugal search`, `extract`, `browse` and `execute`: the MCP tools, argument for argument."""

from itertools import count
from pathlib import Path
from typing import Any

import click

from frugal_cli import output
from frugal_cli.control import shared
from frugal_cli.main import config_option
from frugal_cli.session import run_with_kernel
from kernel import Kernel
from mcp_front.arguments import Argument, BadArgument
from mcp_front.serving.command_calls import PERSON, Report, run_call, send_call
from mcp_front.toolbox import Toolbox
from mcp_front.tools import TOOLS
from protocol.results import Image

_METAVARS = {"string": "TEXT", "integer": "N", "number": "USD", "array": "LIST"}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_EXAMPLES = {
    "search": "sqlite wal mode --freshness month --read-top 2",
    "extract": 'sqlite.org/wal.html --focus "checkpoint size"',
    "browse": "example.com/app --wait-for main",
    "execute": '"read sqlite.org/wal.html" --dry-run',
}


def __getattr__(name: str) -> click.Command:
    """Each tool is a command of this module, built when it is asked for."""
    if not (tool := TOOLS.get(f"frugal__{name}")):
        raise AttributeError(name)
    subject, *others = (key for key in tool.arguments if key != "urls")
    takes_urls = "urls" in tool.arguments

    def run(as_json: bool, dry_run: bool, words: tuple[str, ...], **options: Any) -> None:
        default = Path("screenshot" if options.get("screenshot") else "image")
        image_path = options.pop("image_file", None) or default
        if subject == "url" and len(words) > 1 and not takes_urls:
            raise click.UsageError("give one URL, in quotes if it has spaces.")
        given: dict[str, Any] = {
            key: ",".join(v) if isinstance(v, tuple) else v for key, v in options.items()
        }
        given |= {"urls": words} if takes_urls and len(words) > 1 else {subject: " ".join(words)}
        try:
            if dry_run:
                from frugal_cli.dry_run import explain_call

                status = run_with_kernel(lambda k: explain_call(k, tool, given, PERSON, as_json))
            else:
                status = _call(name, given, as_json, image_path)
        except BadArgument as error:
            spelt = PERSON.argument(error.name) if error.name in others else error.name
            raise click.UsageError(output.clean(f"{spelt} {error.problem}")) from None
        click.get_current_context().exit(status)

    metavar = "URL..." if takes_urls else subject.upper()
    parameters = [
        click.Argument(["words"], nargs=-1, required=True, metavar=metavar),
        *(_option(key, tool.arguments[key]) for key in others),
        click.Option(
            ["--image-file"],
            type=click.Path(dir_okay=False, path_type=Path),
            help="Where to save an image. Default: a new file in this folder.",
        ),
        click.Option(
            ["--dry-run"], is_flag=True, help="Show which providers would be tried, and call none."
        ),
    ]
    epilog = f"Example: frugal {name} {_EXAMPLES[name]}" if name in _EXAMPLES else None
    command = click.Command(
        name, callback=run, params=parameters, help=tool.description, epilog=epilog
    )
    return config_option(output.json_option(command))


def _option(key: str, argument: Argument) -> click.Option:
    """Values stay text: the tool reads them, as it does an agent's."""
    names = [key, PERSON.argument(key), *(["--format"] if key == "formats" else [])]
    if argument.type == "boolean":
        return click.Option(names, is_flag=True, default=None, help=argument.description)
    is_list = argument.type == "array"
    return click.Option(
        names,
        multiple=is_list,
        metavar=f"[{'|'.join(argument.choices)}]" if argument.choices else _METAVARS[argument.type],
        help=argument.description + (" Repeat it, or use commas." if is_list else ""),
        shell_complete=lambda _ctx, _option, start: [
            choice for choice in argument.choices if choice.startswith(start)
        ],
    )


def _save(image: Image, wanted: Path) -> Path:
    """The suffix is the image's own. A name that is taken gets a number, so no file is lost."""
    suffix = "." + image.media_type.removeprefix("image/").replace("jpeg", "jpg")
    stem = wanted.stem if wanted.suffix.lower() in _IMAGE_SUFFIXES else wanted.name
    for number in count(1):
        path = wanted.parent / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
        try:
            with path.open("xb") as file:
                file.write(image.data)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise click.ClickException(f"cannot write {path}: {error.strerror}") from None
    return path


def _call(name: str, given: dict[str, Any], as_json: bool, image_path: Path) -> int:
    """Returns the exit status. Raises BadArgument."""
    tool, waiting = f"frugal__{name}", f"Waiting for {name}"

    async def call_here(kernel: Kernel) -> int:
        with output.spinner(waiting) as progress:
            report = await run_call(Toolbox(kernel), tool, given, progress)
        return _show(report, name, as_json, image_path)

    with output.spinner(waiting) as progress:
        # The call goes only to a kernel that has accepted us, so looking for one sends nothing.
        running = shared.connect("call")
        report = send_call(running[0], tool, given, progress) if running else None
    if not running:
        return run_with_kernel(call_here)
    if not report:
        lost = "the shared kernel stopped during the call, which was not sent again"
        if as_json:
            output.print_json({"error": lost})
        raise click.ClickException(lost)
    try:
        return _show(report, name, as_json, image_path)
    finally:
        for warning in report.setup_warnings:
            output.warn(warning)


def _show(report: Report, name: str, as_json: bool, image_path: Path) -> int:
    files = [str(_save(image, image_path)) for image in report.images]
    if as_json:
        output.print_json(report.fields | ({"image_files": files} if files else {}))
    if report.bad_argument:
        raise BadArgument(*report.bad_argument)
    if report.error:
        output.say(f"Error: {report.error}", err=True)
        return 1
    if not as_json:
        output.say(f"{report.body}\n")
        for file in files:
            output.say(f"Saved the image as {file}")
        output.say(report.footer or "", dim=True)
    return int(name == "extract" and report.fields.get("pages_read") == 0)
