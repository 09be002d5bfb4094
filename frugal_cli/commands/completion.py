"""`frugal completion`."""

import click
from click.shell_completion import get_completion_class

from frugal_cli.main import main


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    \b
    bash   in ~/.bashrc:  eval "$(frugal completion bash)"
    zsh    in ~/.zshrc:   eval "$(frugal completion zsh)"
    fish   frugal completion fish > ~/.config/fish/completions/frugal.fish
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(main, {}, "frugal", "_FRUGAL_COMPLETE").source())
