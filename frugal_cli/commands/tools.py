"""`frugal search`, `extract`, `browse` and `execute`: the MCP tools, argument for argument."""

from itertools import count
from pathlib import Path
from typing import Any

import click

from frugal_cli import output
from frugal_cli.main import config_option
from frugal_cli.session import run_with_kernel
from kernel import Kernel
from mcp_front.arguments import Argument, BadArgument
from mcp_front.results import Failed, Rejected, Success
from mcp_front.toolbox import Toolbox
from mcp_front.tools import TOOLS
from mcp_front.wording import Audience
from protocol.results import Image

_METAVARS = {"string": "TEXT", "integer": "N", "number": "USD", "array": "LIST"}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_EXAMPLES = {
    "search": "sqlite wal mode --freshness month --read-top 2",
    "extract": 'sqlite.org/wal.html --focus "checkpoint size"',
    "browse": "example.com/app --wait-for main",
    "execute": '"read sqlite.org/wal.html" --dry-run',
}
_PERSON = Audience(
    argument=lambda name: "--" + name.replace("_", "-"),
    phrases={
        "ask_user": "",
        "pin": "pass --provider {}",
        "call_browse": "run `frugal browse`",
        "read_on": "run again with --offset {offset}",
        "read_on_with": "run `frugal {tool}` on {url} with --offset {offset}",
    },
)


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

                status = run_with_kernel(lambda k: explain_call(k, tool, given, _PERSON, as_json))
            else:
                status = run_with_kernel(lambda k: _call(k, name, given, as_json, image_path))
        except BadArgument as error:
            spelt = _PERSON.argument(error.name) if error.name in others else error.name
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
        click.Option(["--dry-run"], is_flag=True, help="Show the chain, and call nobody."),
    ]
    epilog = f"Example: frugal {name} {_EXAMPLES[name]}" if name in _EXAMPLES else None
    command = click.Command(
        name, callback=run, params=parameters, help=tool.description, epilog=epilog
    )
    return config_option(output.json_option(command))


def _option(key: str, argument: Argument) -> click.Option:
    """Values stay text: the tool reads them, as it does an agent's."""
    names = [key, _PERSON.argument(key), *(["--format"] if key == "formats" else [])]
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


async def _call(
    kernel: Kernel, name: str, given: dict[str, Any], as_json: bool, image_path: Path
) -> int:
    """Returns the exit status. Raises BadArgument."""
    with output.spinner(f"Waiting for {name}") as progress:
        result = await Toolbox(kernel).call(f"frugal__{name}", given, progress=progress)
    images = result.content.images() if isinstance(result, Success) else []
    files = [str(_save(image, image_path)) for image in images]
    if as_json:
        output.print_json(result.fields | ({"image_files": files} if files else {}))
    if isinstance(result, Rejected):
        raise result.error
    if isinstance(result, Failed):
        output.say(f"Error: {result.explain(_PERSON)}", err=True)
    elif not as_json:
        output.say("\n\n".join(result.content.blocks()) + "\n")
        for file in files:
            output.say(f"Saved the image as {file}")
        output.say("\n".join(result.footer(_PERSON)), dim=True)
    return int(result.is_error or (name == "extract" and result.fields.get("pages_read") == 0))
