"""Saves what is sound in a reply that does not validate, so that one bad value costs no more.

Nothing is guessed where a mistake would matter: a bad cost or bad content still fails the reply.
"""

from typing import Any

import msgspec

from protocol.results import Hit, Page

_LABELS = ("title", "snippet", "byline")
_ERROR_TEXTS = ("message", "code", "body")
_ESSENTIAL = ("url", "markdown", "text", "html", "image", "is_part", "cost_usd")


def repair_reply(reply: dict[str, Any]) -> list[str]:
    """Changes the reply's fields in place. Returns what was left out, and why."""
    losses: list[str] = []
    if isinstance(error := reply.get("error"), dict):
        _numbers_to_text(error, _ERROR_TEXTS)
    if isinstance(result := reply.get("page"), dict):
        losses = _drop_bad_fields(result, Page, "the page")
    elif isinstance(result := reply.get("search"), dict) and isinstance(result.get("hits"), list):
        kept = []
        for number, hit in enumerate(result["hits"], 1):
            if isinstance(hit, dict) and isinstance(hit.get("url"), str):
                losses += _drop_bad_fields(hit, Hit, f"hit {number}")
                kept.append(hit)
            else:
                losses.append(f"hit {number} (it has no `url` that is text)")
        if kept:  # Otherwise the reply must fail, and not pass for one that found nothing.
            result["hits"] = kept
    if losses and result and isinstance(warnings := result.setdefault("warnings", []), list):
        more = f", and {len(losses) - 1:,} more" if losses[1:] else ""
        warnings.append(f"part of the worker's reply was invalid and left out: {losses[0]}{more}")
    return losses


def _numbers_to_text(fields: dict[str, Any], names: tuple[str, ...]) -> None:
    fields |= {name: str(fields[name]) for name in names if type(fields.get(name)) in (int, float)}


def _drop_bad_fields(fields: dict[str, Any], kind: type[Hit | Page], owner: str) -> list[str]:
    _numbers_to_text(fields, _LABELS)
    losses = []
    for name in kind.__struct_fields__:
        if name in fields and name not in _ESSENTIAL:
            try:
                msgspec.convert({"url": "", name: fields[name]}, kind)
            except msgspec.ValidationError as error:
                del fields[name]
                losses.append(f"`{name}` of {owner} ({error})")
    return losses
