"""Keeps secrets out of text that we did not write."""

from collections.abc import Iterable
from urllib.parse import quote

_SHORTEST_SECRET = 4  # Hiding anything shorter would mangle ordinary words.


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]").replace(quote(secret, safe=""), "[key]")
    return text
