"""JSON through the C half of the `json` package, whose Python half would double a hook's time."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = _json.make_scanner(_Defaults)  # type: ignore[arg-type]


def parse(data: bytes) -> object:
    """The JSON value that `data` holds, or None if it is not JSON."""
    text = data.decode("utf-8", "replace").strip("\ufeff \t\r\n")
    try:
        value, end = _scan(text, 0)
    except (StopIteration, ValueError, RecursionError, SystemError):
        # SystemError: some Pythons cannot name a syntax error until `json` is imported.
        return None
    return value if end == len(text) else None


def parse_object(data: bytes) -> Json | None:
    value = parse(data)
    return value if isinstance(value, dict) else None


def strings(value: object) -> list[str]:
    """Every string value in a JSON value, however deep."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def dumps(value: object) -> str:
    quote = _json.encode_basestring_ascii
    encode = _json.make_encoder(None, repr, quote, None, ":", ",", False, False, False)
    return "".join(encode(value, 0))
