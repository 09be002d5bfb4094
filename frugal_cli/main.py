"""`frugal`: the list of commands, and their shared options and error handling.

A command's module is imported only when it runs, so `--help` costs no more than click.
"""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any, NamedTuple

import click

from protocol import __version__

INTERRUPTED = 130  # What a shell reports for Ctrl-C.


class LazyCommand(NamedTuple):
    target: str  # module:attribute, below frugal_cli
    summary: str


HelpSections = dict[str, dict[str, LazyCommand]]

COMMANDS: HelpSections = {
    "Use the tools": {
        "search": LazyCommand("commands.tools:search", "Search the web."),
        "extract": LazyCommand("commands.tools:extract", "Read a page or a PDF as Markdown."),
        "browse": LazyCommand("commands.tools:browse", "Read a page that needs a browser."),
        "execute": LazyCommand(
            "commands.tools:execute", "Say what you want; Frugal picks the tool."
        ),
        "demo": LazyCommand(
            "commands.demo:demo", "Watch Frugal work, with no key and no internet."
        ),
    },
    "Set up": {
        "mcp": LazyCommand("main:mcp", "Add Frugal to your MCP clients, or run the server."),
        "keys": LazyCommand("commands.keys:keys", "Store the keys of paid providers."),
        "config": LazyCommand("commands.config:config", "Show, change or import the settings."),
        "doctor": LazyCommand("commands.doctor:doctor", "Check everything, and say how to fix it."),
        "completion": LazyCommand(
            "commands.completion:completion", "Print a shell completion script."
        ),
    },
    "See what it does": {
        "routes": LazyCommand(
            "commands.routes:routes", "Show the order in which providers are tried."
        ),
        "stats": LazyCommand("commands.stats:stats", "Show spending, savings and budgets."),
        "status": LazyCommand("commands.kernels:status", "Show running kernels and their workers."),
    },
    "Operate": {
        "reload": LazyCommand(
            "commands.kernels:reload", "Make running kernels read the config again."
        ),
        "restart": LazyCommand("commands.kernels:restart", "Restart a provider's worker."),
        "worker": LazyCommand("commands.worker:worker", "Check and run your own workers."),
    },
}
MCP_COMMANDS: HelpSections = {
    "Commands": {
        "install": LazyCommand("commands.install:install", "Add Frugal to your MCP clients."),
        "uninstall": LazyCommand(
            "commands.install:uninstall", "Remove Frugal from your MCP clients."
        ),
        "serve": LazyCommand("serve:main", "Serve the tools; the same as `frugal-kernel`."),
    }
}


class LazyGroup(click.Group):
    def __init__(self, *args: Any, sections: HelpSections, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sections = sections
        self._entries = {name: entry for part in sections.values() for name, entry in part.items()}
        # Placeholders, so that click can list, complete and suggest names without an import.
        for name, entry in self._entries.items():
            self.add_command(click.Command(name, short_help=entry.summary))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name in self._entries:
            module, attribute = self._entries[name].target.split(":")
            gc.disable()  # Imports leave no garbage, so collecting would only slow the start.
            command = getattr(import_module(f"frugal_cli.{module}"), attribute)
            gc.freeze()
            gc.enable()
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._entries))
        for title, part in self._sections.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), e.summary) for name, e in part.items()])


class Root(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            if sys.stderr.isatty():
                click.echo(err=True)  # The shell's prompt starts on a line of its own.
            ctx.exit(INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            from frugal_cli.output import clean
            from kernel.config import ConfigError

            if isinstance(error, ConfigError):
                raise click.ClickException(clean(str(error))) from None
            if isinstance(error, OSError) and error.strerror:
                place = f"{error.filename}: " if error.filename else ""
                raise click.ClickException(clean(place + error.strerror)) from None
            raise


def _use_config(ctx: click.Context, option: click.Parameter, path: str | None) -> None:
    if path:  # Through the variable, so that every command and child process agrees.
        from pathlib import Path

        os.environ["FRUGAL_CONFIG"] = str(Path(path).expanduser().absolute())


config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    callback=_use_config,
    expose_value=False,
    help="Use this file, not $FRUGAL_HOME/supervisor.toml.",
)


@click.group(
    "frugal",
    cls=Root,
    sections=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="New here? Try `frugal demo`, then `frugal mcp install`.",
)
@config_option
@click.version_option(__version__, "-v", "--version", message="frugal %(version)s")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Search, read and render the web through the cheapest provider that can do it."""
    if os.environ.get("NO_COLOR"):
        ctx.color = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Never lose an answer to the encoding.


@click.group(cls=LazyGroup, sections=MCP_COMMANDS)
def mcp() -> None:
    """Add Frugal to your MCP clients, or run the server."""


@main.command()
def version() -> None:
    """Show the version."""
    click.echo(f"frugal {__version__}")


@main.command("help")
@click.argument("command", nargs=-1)
def show_help(command: tuple[str, ...]) -> None:
    """Show the help of a command."""
    main([*command, "--help"], prog_name="frugal")
