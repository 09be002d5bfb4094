"""The owner-only file of keys, for clients that pass on no shell variables."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import click

from frugal_cli import output, toml_edit
from frugal_cli.files import OWNER_ONLY, edit_lock, write_atomically
from kernel.config import (
    Config,
    ConfigError,
    keys_path,
    load_config,
    parse_table,
    read_keys,
    read_text,
)


def stored_keys() -> dict[str, str]:
    return read_keys(keys_path(os.environ))


def store_key(name: str, value: str) -> None:
    _rewrite(name.upper(), value)


def remove_key(name: str) -> None:
    _rewrite(name.upper(), None)


@edit_lock()
def _rewrite(name: str, value: str | None) -> None:
    path = keys_path(os.environ)
    read_keys(path)  # Raises ConfigError, so a damaged file is never overwritten.
    text = read_text(path)
    for spelling in parse_table(text, path):
        if spelling.upper() == name and (value is None or spelling != name):
            text = toml_edit.remove(text, [spelling])
    if value is not None:
        text = toml_edit.put(text, [name], value)
    write_atomically(path, text, backup=False, mode=OWNER_ONLY)


def source_of(name: str, environment: Mapping[str, str]) -> str:
    """Where a variable that has a value gets it."""
    return "environment" if environment.get(name, "").strip() else "stored"


def likely_meant(name: str, valid: Iterable[str]) -> str:
    """A hint to append, if a variable's name looks like a typo."""
    close = get_close_matches(name, list(valid), n=1, cutoff=0.8)
    return f"; did you mean {close[0]}?" if close else ""


def known_variables(config: Config) -> dict[str, list[str]]:
    """Each variable that the config names, with what reads it."""
    readers = provider_variables(config)
    for caller, name in config.http.tokens.items():
        readers.setdefault(name, []).append(f"the HTTP caller {caller}")
    if config.remote.listen:
        readers.setdefault(config.remote.secret_key_env, []).append("remote workers")
    return readers


def is_read(name: str, config: Config) -> bool:
    is_setting = name.startswith(("FRUGAL_", "SSL_CERT_")) or name.endswith("_PROXY")
    return is_setting or name in known_variables(config)


def provider_variables(config: Config) -> dict[str, list[str]]:
    """Each variable that a provider reads, with the providers that read it."""
    readers: dict[str, list[str]] = {}
    for provider in config.workers.values():
        for name in filter(None, (provider.api_key_env, provider.base_url_env)):
            readers.setdefault(name, []).append(provider.name)
    return readers


def offer_to_store_seen_keys(assume_yes: bool) -> None:
    """Offer to store the providers' keys that only this shell has. A stored key is kept."""
    try:
        config, stored = load_config(), stored_keys()
    except ConfigError as error:
        output.warn(str(error))
        return
    names = provider_variables(config)
    seen = [name for name in names if name in config.environment and name.upper() not in stored]
    if not seen:
        return
    place = output.shown_path(keys_path(os.environ))
    output.say(f"This shell has {', '.join(seen)}, which a desktop client will not pass on.")
    if assume_yes or (output.can_ask() and click.confirm(f"Store in {place}?", default=True)):
        for name in seen:
            store_key(name, config.environment[name])
        output.say(f"Stored in {place}, which only you can read.")
    else:
        output.say("Nothing was stored. To do it later: frugal keys set NAME")
