"""Reads a tool's arguments as models really send them, or says which one is wrong and why."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from kernel.config import nearest

Arguments = dict[str, Any]

_MAX_LIST_ITEMS = 100
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class BadArgument(Exception):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name} {problem}")
        self.name, self.problem = name, problem


class Argument(Struct, frozen=True):
    """One property of a flat schema, and the rules for reading it."""

    type: str  # string, integer, number, boolean or array (of strings)
    description: str
    required: bool = False
    choices: tuple[str, ...] = ()
    limit: int | None = None  # a number is clamped to it; longer text is refused
    separator: str = ","  # a pattern, for a list that is sent as one text

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.type, "description": self.description}
        values = schema
        if self.type == "array":
            values = schema["items"] = {"type": "string"}
        if self.choices:
            values["enum"] = list(self.choices)
        return schema

    def read(self, value: Any) -> Any:
        """None for a blank value. Raises ValueError with what the value must be."""
        if isinstance(value, str):
            # A lone surrogate is valid in JSON, but no provider or terminal can take it.
            value = value.strip().encode(errors="replace").decode()
        if value is None or value == "":
            return None
        if self.type == "string":
            return self._text(value)
        if self.type == "boolean":
            if str(value).lower() not in _BOOLEANS:
                raise ValueError("must be true or false")
            return _BOOLEANS[str(value).lower()]
        return self._list(value) if self.type == "array" else self._number(value)

    def _text(self, value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError("must be text")
        text = str(value).strip()
        if self.limit and len(text) > self.limit:
            raise ValueError(f"must be at most {self.limit:,} characters, not {len(text):,}")
        if self.choices and text.lower() not in self.choices:
            raise ValueError(f"must be one of {', '.join(self.choices)}")
        return text.lower() if self.choices else text

    def _number(self, value: Any) -> float:
        number = math.nan
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                number = float(value)
        whole = self.type == "integer"
        if not 0 <= number < math.inf or (whole and not number.is_integer()):
            raise ValueError(f"must be a {'whole number' if whole else 'number'}, 0 or more")
        number = min(number, self.limit or 10**12)
        return int(number) if whole else number

    def _list(self, value: Any) -> tuple[str, ...] | None:
        if isinstance(value, str):
            try:
                is_json = value.startswith("[")
                value = json.loads(value) if is_json else re.split(self.separator, value)
            except (ValueError, RecursionError):
                raise ValueError('must be a list of text, such as ["a", "b"]') from None
        if not isinstance(value, list | tuple) or not all(isinstance(v, str) for v in value):
            raise ValueError('must be a list of text, such as ["a", "b"]')
        if len(value) > _MAX_LIST_ITEMS:
            raise ValueError(f"must be a list of at most {_MAX_LIST_ITEMS}")
        return tuple(self._text(item) for item in value if item.strip()) or None


def read_arguments(known: Mapping[str, Argument], given: Mapping[str, Any]) -> Arguments:
    """The arguments that have a value. Raises BadArgument."""
    arguments = {}
    for name, value in given.items():
        if name not in known:
            if value in (None, "", []):
                continue
            # Ignoring a misspelt `max_cost_usd` would spend money that the caller withheld.
            raise BadArgument(name[:60], f"is not an argument{nearest(name[:60], known)}")
        try:
            if (read := known[name].read(value)) is not None:
                arguments[name] = read
        except ValueError as problem:
            raise BadArgument(name, str(problem)) from None
    for name, argument in known.items():
        if argument.required and name not in arguments:
            raise BadArgument(name, "is required")
    return arguments
