"""A client's config file, JSON or TOML, edited in place."""

import copy
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from frugal_cli.clients import jsonc
from frugal_cli.files import write_atomically

_BOM = "\ufeff"


class ClientError(Exception):
    """Why a client cannot be set up, in words for the user."""


class ConfigFile:
    def __init__(self, path: Path, *, blank: bool = False) -> None:
        self.path = path
        self._is_toml = path.suffix == ".toml"
        try:
            text = path.read_bytes().decode() if not blank and path.exists() else ""
        except UnicodeDecodeError:
            raise ClientError(f"{path} is not UTF-8; save it as UTF-8") from None
        except OSError as error:
            raise ClientError(f"cannot read {path}: {error.strerror}") from None
        self._bom = _BOM if text.startswith(_BOM) else ""
        self.text = self._saved_text = text.removeprefix(_BOM)
        try:
            self._data = self._parse(self.text)
        except (ValueError, RecursionError) as error:
            language = "TOML" if self._is_toml else "JSON"
            raise ClientError(f"{path} is not valid {language}: {error}") from None

    @property
    def is_changed(self) -> bool:
        return self.text != self._saved_text

    def get(self, *keys: str, kind: type = dict) -> Any:
        """A copy of the table, or other `kind` of value, at `keys`; None if there is none."""
        value = self._data
        for depth, key in enumerate(keys):
            self._expect(value, dict, keys[:depth])
            if key not in value:
                return None
            value = value[key]
        self._expect(value, kind, keys)
        return copy.deepcopy(value)

    def put(self, keys: Sequence[jsonc.PathPart], value: Any) -> None:
        """Make the value at `keys` equal `value`, touching only the parts that differ."""
        parent = _descend(self._data, keys[:-1])
        old = parent.get(keys[-1]) if isinstance(parent, dict) else None
        if isinstance(old, dict) and isinstance(value, dict):
            for key in [key for key in old if key not in value]:
                self.remove([*keys, key])
            for key, inner in value.items():
                if key not in old or old[key] != inner:
                    self.put([*keys, key], inner)
            return
        if isinstance(parent, list):
            parent.append(value)
        else:
            parent[keys[-1]] = value
        edit = _edit_toml if self._is_toml else jsonc.put
        self._accept(edit(self.text, keys, value))

    def remove(self, keys: Sequence[jsonc.PathPart]) -> None:
        del _descend(self._data, keys[:-1])[keys[-1]]
        edit = _edit_toml if self._is_toml else jsonc.remove
        self._accept(edit(self.text, keys))

    def save(self) -> Path | None:
        """Write the file if it changed, and return its backup."""
        return write_atomically(self.path, self._bom + self.text) if self.is_changed else None

    def _parse(self, text: str) -> Any:
        return tomllib.loads(text) if self._is_toml else jsonc.loads(text)

    def _expect(self, value: Any, kind: type, keys: Sequence[str]) -> None:
        if not isinstance(value, kind):
            wanted = "a list" if kind is list else "a table" if self._is_toml else "an object"
            raise ClientError(f"{self.path}: {'.'.join(keys) or 'the top level'} must be {wanted}")

    def _accept(self, text: str) -> None:
        """Take an edit only if the file then says exactly what was meant."""
        try:
            is_faithful = _pruned(self._parse(text)) == _pruned(self._data)
        except ValueError:
            is_faithful = False
        if not is_faithful:
            raise ClientError(f"cannot edit {self.path} safely; --print shows the entry to add")
        self.text = text


def _descend(table: Any, keys: Sequence[jsonc.PathPart]) -> Any:
    for key in keys:
        table = table.setdefault(key, {})
    return table


def _pruned(table: dict[str, Any]) -> dict[str, Any]:
    # TOML's `[a.b]` implies `a`, which goes when its last table does.
    return {key: value for key, value in table.items() if value != {}}


def _edit_toml(text: str, keys: Sequence[jsonc.PathPart], value: Any = None) -> str:
    """Set a value, or with None, which TOML does not have, remove it."""
    from frugal_cli import toml_edit  # tomlkit is slow to import, and only Codex needs it.

    names = [str(key) for key in keys]
    edited = text.replace("\r\n", "\n")
    if value is None:
        edited = toml_edit.remove(edited, names)
    else:
        with suppress(ValueError):  # The caller refuses a text that lacks the value.
            edited = toml_edit.put(edited, names, value)
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited
