"""The settings in force and where each comes from, with secrets hidden."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import NODEFAULT
from msgspec.structs import fields

from frugal_cli.keys import source_of
from frugal_cli.settings.catalog import TYPES, Key
from frugal_cli.settings.editing import lookup, provider_name
from kernel import redact
from kernel.config import SHIPPED, Config, WorkerTable, overlay, read_table, unshadowed

HIDDEN = "[hidden]"
_SECRET_WORD = r"(?:key|token|secret|passw(?:or)?d|pass\b|auth|credential|cookie)"
_SECRETS_IN_TEXT = (
    r"(://)[^/?#\s]*(?=@)",
    rf"({_SECRET_WORD}[\w-]{{0,20}}[=:] ?)(?:Bearer |Basic )?[^&\s]+",
)


class Setting(NamedTuple):
    key: str
    value: Any  # None when it is not set
    source: str


def settings_in_force(config: Config) -> list[Setting]:
    shipped, user = read_table(SHIPPED), read_table(config.path)
    user["workers"] = {provider_name(n): table for n, table in user.get("workers", {}).items()}
    shipped["workers"] = unshadowed(shipped["workers"], user["workers"])
    secrets = [secret for provider in config.workers.values() for secret in provider.secrets]
    settings = []
    for key, default in _keys_and_defaults(config):
        name, own, shipped_value = ".".join(key), lookup(user, key), lookup(shipped, key)
        value, source = default if shipped_value is None else shipped_value, "default"
        if own is not None and all(warning.key != name for warning in config.warnings):
            value, source = overlay({"": value}, {"": own})[""], "file"
        if name == "budget.daily_usd" and config.budget.daily_usd is None:
            value = "none"  # A monthly budget takes the default's place.
        if key[0] == "workers" and key[2] == "base_url":
            provider = config.workers[key[1]]
            if provider.enabled and provider.base_url_env in config.environment:
                value = provider.base_url
                source = f"{provider.base_url_env} ({source_of(provider.base_url_env, os.environ)})"
        settings.append(Setting(name, without_secrets(key, value, secrets), source))
    return settings


def without_secrets(key: Key, value: Any, secrets: list[str] | None = None) -> Any:
    if isinstance(value, dict):
        return {name: without_secrets((*key, name), v, secrets) for name, v in value.items()}
    if isinstance(value, list | tuple):
        after = ("", *map(str, value))  # As in ["--token", "abc"].
        return [
            HIDDEN
            if re.fullmatch(rf"-\S*{_SECRET_WORD}", before, re.IGNORECASE)
            else without_secrets(key, item, secrets)
            for before, item in zip(after, value, strict=False)
        ]
    if key[0] == "workers" and key[3:]:
        named_like_one = re.search(_SECRET_WORD, ".".join(key[3:]), re.IGNORECASE)
        if key[2] == "env" or (named_like_one and isinstance(value, str) and value):
            return HIDDEN
    if not isinstance(value, str) or key[0] == "routing":
        return value
    for pattern in _SECRETS_IN_TEXT:
        value = re.sub(pattern, rf"\1{HIDDEN}", value, flags=re.IGNORECASE)
    return redact(value, secrets or ())


def _keys_and_defaults(config: Config) -> Iterator[tuple[Key, Any]]:
    yield from ((key, None) for key in TYPES if key[0] != "workers")
    for name in config.workers:
        for field in fields(WorkerTable):
            default = {} if field.default is NODEFAULT else field.default
            # The schema holds a duration as seconds, but it is written as text.
            yield (
                ("workers", name, field.name),
                f"{default:g}s" if type(default) is float else default,
            )
