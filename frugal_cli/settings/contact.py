"""Asks for the `contact` setting. It is never guessed, since every site that is read sees it."""

import click

from frugal_cli import output
from frugal_cli.files import edit_lock
from frugal_cli.settings.editing import UserFile, tell_running_kernels
from kernel.config import ConfigError, load_config


def ask_for_contact(*, may_ask: bool) -> None:
    try:
        if load_config().contact:
            return
    except ConfigError:
        return  # The offer to store keys has reported it.
    output.say(
        "Wikipedia refuses clients that name no contact. If you give one, Frugal sends it to "
        "the sites and providers that it calls."
    )
    while may_ask and (answer := _prompt()):
        try:
            _save(answer)
            return
        except ConfigError as error:
            output.warn(str(error))
    output.say("To set it later: frugal config set contact ADDRESS")


def _prompt() -> str:
    question = "Your e-mail address or URL (Enter to skip)"
    return str(click.prompt(question, default="", show_default=False)).strip()


@edit_lock()
def _save(contact: str) -> None:
    file = UserFile()
    file.set(("contact",), contact)
    file.save()
    output.say(f"Saved in {output.shown_path(file.path)}")
    tell_running_kernels()
