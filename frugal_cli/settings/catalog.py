"""Which keys there are, from the schema, and reading a value that was typed for one."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields

from kernel.config import Sections, WorkerTable

Key = tuple[str, ...]
ANY_WORKER = "NAME"
_FLAGS = dict.fromkeys(("true", "yes", "y", "on", "1"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "off", "0"), False)


def _leaves(section: type[Struct], above: Key) -> Iterator[tuple[Key, Any]]:
    for field in fields(section):
        if hasattr(field.type, "__metadata__"):
            yield (*above, field.name), field.type.__origin__
        else:
            yield from _leaves(field.type, (*above, field.name))


TYPES = dict((*_leaves(Sections, ()), *_leaves(WorkerTable, ("workers", ANY_WORKER))))


def type_of(key: Key) -> Any:
    """The type that the key has once read, or None if it is no single setting."""
    if key[0] == "workers":
        key = ("workers", ANY_WORKER, *key[2:])
    if get_origin(parent := TYPES.get(key[:-1])) is dict:
        return get_args(parent)[1]
    return TYPES.get(key)


def typed_value(key: Key, text: str) -> Any:
    """As in TOML, but text needs no quotes, a list only commas, and a flag may be yes or no."""
    kind, value = type_of(key), text
    if kind in (bool, bool | None) and (word := text.strip().lower()) in _FLAGS:
        return _FLAGS[word]
    with suppress(ValueError, RecursionError):
        [value] = tomllib.loads(f"value = {text}").values()
    if kind in (str, float) and not isinstance(value, str):  # The floats are durations.
        return text
    if get_origin(kind) is tuple and not isinstance(value, list):
        items = (value if isinstance(value, str) else text).split(",")
        return [item.strip() for item in items if item.strip()]
    return value
