"""Readers of single config values. Each raises ValueError with what the value must be."""

import math
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from kernel.billing.money import Nanos, to_nanos
from protocol.url_policy import normal_pattern, parse_exception

ValueReader = Callable[[Any], Any]

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d{1,9}(?:\.\d{1,9})?)(ms|s|m|h|d)"


class Rate(NamedTuple):
    calls: int
    period_s: float


def nearest(word: str, valid: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt word."""
    options = list(valid)
    if close := get_close_matches(word.lower(), options, n=1, cutoff=0.5):
        return f"; did you mean {close[0]}?"
    return f"; choose from {', '.join(options)}" if options else ""


def _if_quoted(value: Any, *wanted: type) -> str:
    """Blames the quotes only if the value would be of a wanted type without them."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and type(tomllib.loads(f"v = {value.lower()}")["v"]) in wanted:
            return ", without quotes"
    return ""


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false{_if_quoted(value, bool)}")
    return value


def text(value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("must be text, in quotes")
    return value


def name(value: Any) -> str:
    return text(value).strip().lower()


def variable(value: Any) -> str:
    if not re.fullmatch(r"([A-Za-z_]\w*)?", text(value), re.ASCII):
        raise ValueError("must be the name of an environment variable, not the secret itself")
    return str(value)


def whole(least: int, most: int = 10**12) -> ValueReader:
    def read(value: Any) -> int:
        if type(value) is not int or value < least:
            raise ValueError(f"must be a whole number, {least} or more{_if_quoted(value, int)}")
        if value > most:
            raise ValueError(f"must be at most {most}")
        return value

    return read


def dollars(value: Any) -> Nanos:
    if type(value) not in (int, float) or not 0 <= value <= 10**6 or math.isnan(value):
        hint = _if_quoted(value, int, float)
        raise ValueError(f"must be a number of dollars, from 0 to a million{hint}")
    if value and not to_nanos(value):
        raise ValueError("must be 0 or at least a billionth of a dollar")
    return to_nanos(value)


def cap(value: Any) -> Nanos | None:
    if isinstance(value, str) and name(value) == "none":
        return None
    try:
        return dollars(value)
    except ValueError as problem:
        raise ValueError(f'{problem}, or "none" for no limit') from None


def duration(value: Any) -> float:
    spelt = str(value).replace(" ", "").lower()
    if spelt != "0" and not re.fullmatch(f"(?:{_DURATION_PART})+", spelt):
        raise ValueError('must be a duration such as "500ms", "5m", "1h30m" or "0"')
    return sum(float(count) * _UNITS[unit] for count, unit in re.findall(_DURATION_PART, spelt))


def positive_duration(value: Any) -> float:
    if not (seconds := duration(value)):
        raise ValueError("must be longer than 0")
    return seconds


def rate(value: Any) -> Rate | None:
    if not text(value):
        return None
    if not (spelt := re.fullmatch(r"([1-9]\d{0,5})/(\d?)(.+)", value.replace(" ", ""))):
        raise ValueError('must be calls per period, such as "1/1s" or "20/1m"')
    return Rate(int(spelt[1]), positive_duration((spelt[2] or "1") + spelt[3]))


def choice(*options: str) -> ValueReader:
    def read(value: Any) -> str:
        if name(value) not in options:
            raise ValueError(f'cannot be "{value}"{nearest(value, options)}')
        return name(value)

    return read


def url(value: Any) -> str:
    if not (trimmed := text(value).strip().rstrip("/")):
        return ""
    parts = urlsplit(trimmed)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a URL that starts with http:// or https://")
    return trimmed


def contact(value: Any) -> str:
    trimmed = text(value).strip()
    is_one_line = trimmed.isprintable() and len(trimmed) <= 200
    if trimmed and not (is_one_line and re.search(r"\S@\S|https?://\S", trimmed, re.IGNORECASE)):
        raise ValueError("must be an e-mail address or a URL, on one line of up to 200 characters")
    return trimmed


def starting_with(*prefixes: str) -> ValueReader:
    def read(value: Any) -> str:
        if text(value) and not value.startswith(prefixes):
            raise ValueError(f"must be empty or start with {prefixes[0]}")
        return str(value)

    return read


def domain(value: Any) -> str:
    try:
        return normal_pattern(name(value))
    except ValueError:
        raise ValueError(f'holds {value!r}, not a domain like "a.com" or "*.a.com"') from None


def private_exception(value: Any) -> str:
    try:
        parse_exception(name(value))
    except ValueError:
        raise ValueError(f"holds {value!r}, which is not a host, host:port or CIDR") from None
    return name(value)


def curve_key(value: Any) -> str:
    if len(text(value)) != 40:
        raise ValueError("must hold public keys of 40 characters, from `frugal worker keygen`")
    return str(value)


def list_of(read_item: ValueReader) -> ValueReader:
    def read(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise ValueError('must be a list, such as ["a", "b"]')
        return tuple(map(read_item, value))

    return read


def table_of(read_item: ValueReader) -> ValueReader:
    def read(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise ValueError("must be a table")
        return {text(key): read_item(item) for key, item in value.items()}

    return read
