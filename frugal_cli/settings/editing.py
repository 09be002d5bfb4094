"""Changes the user's config file. Comments stay, and nothing is written that would not load."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from frugal_cli import output, toml_edit
from frugal_cli.files import write_atomically
from frugal_cli.settings.catalog import Key
from kernel.config import (
    SHIPPED,
    Config,
    ConfigError,
    Table,
    build_config,
    config_path,
    overlay,
    parse_table,
    read_table,
    read_text,
)


class UserFile:
    def __init__(self, path: Path | None = None, environment: Mapping[str, str] = os.environ):
        self.path = path or config_path(None, environment)
        self._environment = environment
        self.text = self._saved = read_text(self.path)
        self.table = parse_table(self.text, self.path)

    def get(self, key: Key) -> Any:
        return lookup(self.table, self._key_in_file(key))

    def set(self, key: Key, value: Any) -> None:
        """Raises ConfigError, and then nothing has changed."""
        key = self._key_in_file(key)
        name = ".".join(key)
        wanted = overlay(self.table, toml_edit.nested(key, value))
        for warning in self.check(wanted).warnings:
            if f"{warning.key}.".startswith(f"{name}."):
                raise warning.as_error()
        try:
            self.text, self.table = toml_edit.put(self.text, key, value), wanted
        except ValueError:
            raise ConfigError.about(self.path, name, "cannot be set here; edit the file") from None

    def unset(self, key: Key) -> None:
        text = toml_edit.remove(self.text, self._key_in_file(key))
        table = parse_table(text, self.path)
        self.check(table)
        self.text, self.table = text, table

    def check(self, table: Table) -> Config:
        return build_config(table, self.path, self._environment)

    def save(self, *, backup: bool = False) -> Path | None:
        if self.text == self._saved:
            return None
        uses_crlf = self.path.exists() and b"\r\n" in self.path.read_bytes()
        text = self.text.replace("\n", "\r\n") if uses_crlf else self.text
        self._saved = self.text
        return write_atomically(self.path, text, backup=backup)

    def _key_in_file(self, key: Key) -> Key:
        """A provider's table may be under an alias, or in capitals."""
        if key[0] != "workers" or len(key) < 2 or not isinstance(self.table.get(key[0], {}), dict):
            return key
        wanted = provider_name(key[1])
        spellings = (n for n in self.table.get("workers", {}) if provider_name(n) == wanted)
        return ("workers", next(spellings, wanted), *key[2:])


def provider_name(spelling: str) -> str:
    shipped, spelling = read_table(SHIPPED)["workers"], spelling.lower()
    return next(
        (name for name in shipped if spelling in shipped[name].get("aliases", ())), spelling
    )


def lookup(table: Any, key: Key) -> Any:
    for part in key:
        table = table.get(part) if isinstance(table, dict) else None
    return table


def tell_running_kernels() -> None:
    from frugal_cli.control.client import reload_kernels

    for line in reload_kernels():
        output.say(line)
