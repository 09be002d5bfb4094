"""Reads a tool's arguments as models really send them, or says which one is wrong and why."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from kernel.config import nearest
from protocol.url_policy import normal_pattern

_MAX_LIST_ITEMS = 100


class BadArgument(ValueError):
    pass


class Argument(Struct, frozen=True):
    """One property of a flat schema, and the rules for reading it."""

    type: str  # string, integer, number or array (of strings)
    description: str
    required: bool = False
    choices: tuple[str, ...] = ()
    most: int | None = None  # a number is clamped to it; longer text is refused

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.type, "description": self.description}
        words = schema
        if self.type == "array":
            words = schema["items"] = {"type": "string"}
        if self.choices:
            words["enum"] = list(self.choices)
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
        return self._list(value) if self.type == "array" else self._number(value)

    def _text(self, value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError("must be text")
        text = str(value).strip()
        if self.most and len(text) > self.most:
            raise ValueError(f"must be at most {self.most:,} characters, not {len(text):,}")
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
            raise ValueError(f"must be a {'whole ' * whole}number, 0 or more")
        number = min(number, self.most or 10**12)
        return int(number) if whole else number

    def _list(self, value: Any) -> tuple[str, ...] | None:
        if isinstance(value, str):
            try:
                value = json.loads(value) if value.startswith("[") else value.split(",")
            except (ValueError, RecursionError):
                raise ValueError('must be a list of text, such as ["a", "b"]') from None
        if not isinstance(value, list | tuple) or not all(isinstance(v, str) for v in value):
            raise ValueError('must be a list of text, such as ["a", "b"]')
        if len(value) > _MAX_LIST_ITEMS:
            raise ValueError(f"must be a list of at most {_MAX_LIST_ITEMS}")
        return tuple(self._text(item) for item in value if item.strip()) or None


def read_arguments(known: Mapping[str, Argument], given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that have a value. Raises BadArgument."""
    arguments = {}
    for name, value in given.items():
        if name not in known:
            if value in (None, "", []):
                continue
            # Ignoring a misspelt `max_cost_usd` would spend money that the caller withheld.
            raise BadArgument(f"{name[:60]} is not an argument{nearest(name[:60], known)}")
        try:
            if (read := known[name].read(value)) is not None:
                arguments[name] = read
        except ValueError as problem:
            raise BadArgument(f"{name} {problem}") from None
    for name, argument in known.items():
        if argument.required and name not in arguments:
            raise BadArgument(f"{name} is required")
    return arguments


def with_scheme(url: str) -> str:
    """Take `a.com/page` as https. All else is left for the URL policy to judge."""
    url = url.removeprefix("<").removesuffix(">") if url.startswith("<") else url
    if re.match(r"(//)?[\w-]+(\.[\w-]+)+(:\d+)?([/?#]|$)", url):
        return "https://" + url.removeprefix("//")
    return url


def domains(name: str, given: tuple[str, ...]) -> tuple[str, ...]:
    """As a set, from bare names or from URLs."""
    found = set()
    for entry in given:
        try:
            host = urlsplit(entry if "//" in entry else f"//{entry}").hostname or ""
            found.add(normal_pattern(host).removeprefix("*."))
        except ValueError:
            raise BadArgument(f"{name} must be domains like python.org, not {entry!r}") from None
    return tuple(sorted(found))


def language(given: str | None) -> str | None:
    if given is None:
        return None
    if not (parts := re.fullmatch(r"([a-z]{2,3})(?:[-_]([a-z]{2,4}))?", given.lower())):
        raise BadArgument("language must be a code such as de or pt-BR")
    if not (variant := parts[2]):
        return parts[1]
    return f"{parts[1]}-{variant.upper() if len(variant) == 2 else variant.title()}"
