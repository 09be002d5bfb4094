"""Providers that are free without a key and billed with one. The key and the price go together.

Their built-in tables name no key, or one that was in the shell would be billed and counted as free.
"""

from typing import Any

from frugal_cli import output
from frugal_cli.files import edit_lock
from frugal_cli.settings.editing import UserFile
from kernel.config import Config, Provider, load_config

_WITH_KEY: dict[str, dict[str, Any]] = {
    "jina": {"api_key_env": "JINA_API_KEY", "cost_per_call": 0.005, "rate_limit": "500/1m"},
}


def variable_of(provider: Provider) -> str | None:
    return _WITH_KEY.get(provider.name, {}).get("api_key_env")


@edit_lock()
def start_using(variable: str, config: Config) -> Config:
    """Have its provider read the variable, at a price. Returns the config that is then in force."""
    for name, settings in _WITH_KEY.items():
        file, named = UserFile(), config.workers[name].api_key_env
        is_priced = named and file.get(("workers", name, "cost_per_call")) is not None
        if variable != (named or settings["api_key_env"]) or is_priced:
            continue
        for key, value in settings.items():
            if not file.get(("workers", name, key)):  # A price of 0 from before is now untrue.
                file.set(("workers", name, key), value)
        file.save()
        output.say(
            f"With a key, {name} bills by the token, so {output.shown_path(file.path)} now gives "
            f"it a price: the most that a page may cost. To undo it: frugal keys remove {name}"
        )
        return load_config()
    return config


@edit_lock()
def stop_using(variable: str) -> None:
    """Undo `start_using`, unless the user has settings of their own there."""
    for name, settings in _WITH_KEY.items():
        if settings["api_key_env"] != variable:
            continue
        file, keys = UserFile(), [("workers", name, key) for key in settings]
        if [file.get(key) for key in keys] == list(settings.values()):
            for key in keys:
                file.unset(key)
            file.save()
            output.say(f"{name} is back to its defaults: no key and no price.")
        elif file.get(("workers", name, "api_key_env")) == variable:
            output.say(f"To use {name} without a key, unset {', '.join(map('.'.join, keys))}.")
