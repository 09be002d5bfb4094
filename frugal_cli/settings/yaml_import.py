"""Imports the Go router's `models.yaml` into the user's file, and lists what it had to skip."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from frugal_cli.settings.catalog import Key, typed_value
from frugal_cli.settings.editing import UserFile, lookup, provider_name
from kernel.config import SHIPPED, ConfigError, duration, read_table
from protocol.capabilities import CAPABILITIES

_MAX_BYTES = 2**18
_MAX_SETTINGS = 1000
_MAX_DEPTH = 3
_PROVIDER_TABLES = {f"{capability}_providers": capability for capability in CAPABILITIES}
_PROVIDER_KEYS = (
    *("enabled", "api_key_env", "base_url", "base_url_env"),
    *("cost_per_call", "daily_budget_usd"),
)
_UNCHANGED_KEYS = {
    *(f"routing.{each}.{key}" for each in CAPABILITIES for key in ("strategy", "order", "deny")),
    *(f"routing.{key}" for key in ("cooldown", "loop_limit", "loop_window", "failure_threshold")),
    *(f"routing.domains.{key}" for key in ("allow", "deny")),
    *(f"limits.{key}" for key in ("max_chars", "call_timeout", "retries")),
    *(f"cache.{key}" for key in ("enabled", "search_ttl", "extract_ttl", "max_entries")),
}
_REMOVED_KEYS = {
    "routing.failure_cooldown": "routing.cooldown also sets the cooldown after repeated failures",
    "routing.injection_scan": "Frugal does not scan pages for prompt injection",
    "routing.domains.deny_private": "private addresses are always refused. Allow one"
    " with: frugal config allow HOST:PORT",
}
_WHEN_ZERO = {
    "limits.max_chars": "0 meant no cap. Here a result is cut at {} characters, and `offset`"
    " gets the next part",
    "limits.call_timeout": "0 meant no deadline. Here every call has one: {}",
    "cache.max_entries": "0 would turn the cache off here, so the default is used: {}",
}


class YamlImport:
    """Makes its changes in `target`, which the caller then saves or drops."""

    def __init__(self, source: Path, target: UserFile) -> None:
        self.imported: dict[Key, Any] = {}
        self.skipped: list[str] = []
        self.to_check: list[str] = []
        self._target = target
        self._shipped = read_table(SHIPPED)
        self._listed: set[str] = set()
        target.check(target.table)
        for count, (key, value) in enumerate(_entries(_read(source), ())):
            if count >= _MAX_SETTINGS:
                raise ConfigError(f"{source}: more than {_MAX_SETTINGS} settings")
            if key[0] in _PROVIDER_TABLES and key[1:]:
                self._provider_setting(key, value)
            elif value is not None:
                self._setting(key, value)
        self._warn_of_new_paid_providers()

    def _setting(self, key: Key, value: Any) -> None:
        name = ".".join(key)
        if name == "routing.domains.deny_private" and value is True:
            return
        if name not in _UNCHANGED_KEYS:
            self._skip(key, _REMOVED_KEYS.get(name, "there is no such setting here"))
        elif name in _WHEN_ZERO and _is_zero(value):
            in_force = self._target.get(key) or lookup(self._shipped, key)
            self._skip(key, _WHEN_ZERO[name].format(in_force))
        elif isinstance(value, list):
            self._merge_list(key, value)
        else:
            self._import(key, key, value)

    def _merge_list(self, key: Key, items: list[Any]) -> None:
        """Retries item by item, so that one unknown provider does not lose a whole deny list."""
        names = [item.strip() for item in items if isinstance(item, str)]
        if len(names) < len(items):
            self._skip(key, "an item that is not a name")
        own = self._target.get(key) or []
        new = [name for name in dict.fromkeys(names) if name not in own]
        if new and self._try_set(key, [*own, *new]):
            for name in new:
                self._import(key, key, [*(self._target.get(key) or []), name])

    def _provider_setting(self, old: Key, value: Any) -> None:
        capability, name = _PROVIDER_TABLES[old[0]], provider_name(old[1])
        shipped = self._shipped["workers"].get(name, {})
        if shipped.get("capability") != capability:
            return self._skip(old[:2], f"there is no {capability} provider of that name here")
        if name not in self._listed and not shipped.get("enabled", True):
            self._import(old, ("workers", name, "enabled"), True)  # In YAML, listed means enabled.
        self._listed.add(name)
        if value in (None, ""):
            return None
        if len(old) < 3 or old[2] not in _PROVIDER_KEYS:
            return self._skip(old, "there is no such setting here")
        setting, key = old[2], ("workers", name, old[2])
        if setting == "daily_budget_usd" and _is_zero(value):
            return self._skip(old, "0 would forbid all spending here, so no budget was set")
        value = typed_value(key, value.rstrip("/")) if isinstance(value, str) else value
        default = ({"enabled": True, "cost_per_call": 0} | shipped).get(setting)
        if value == default and self._target.get(key) is None:
            return None  # Left to the defaults, so that it follows upgrades.
        if not self._import(old, key, value):
            return None
        if setting == "base_url" and default:
            self.to_check.append(
                f"{name}'s default address is {default}. If yours is only an older address "
                f"of that service: frugal config unset workers.{name}.base_url"
            )
        if setting == "api_key_env" and not default:  # It must keep working without a key.
            self._import(old, ("workers", name, "api_key_required"), False)
            self.to_check.append(
                f"if {name} bills for use of that key, give it a price so that budgets count it: "
                f"frugal config set workers.{name}.cost_per_call USD"
            )
        return None

    def _warn_of_new_paid_providers(self) -> None:
        for name, provider in self._target.check(self._target.table).workers.items():
            if provider.is_paid and not provider.missing and name not in self._listed:
                self.to_check.append(
                    f"{name} is paid and is not in the YAML file, but its key is set, so it can be "
                    f"called. To turn it off: frugal config set workers.{name}.enabled false"
                )

    def _import(self, old: Key, key: Key, value: Any) -> bool:
        if isinstance(value, dict) or (isinstance(value, list) and old != key):
            problem: str | None = "it must be a single value"
        else:
            problem = self._try_set(
                key, typed_value(key, value) if isinstance(value, str) else value
            )
        if problem:
            self._skip(old, problem)
        return not problem

    def _try_set(self, key: Key, value: Any) -> str | None:
        """Returns why it could not be set, or None."""
        try:
            self._target.set(key, value)
        except ConfigError as error:
            if error.key is None:
                return str(error)
            return f"{'it' if error.key == '.'.join(key) else error.key} {error.problem}"
        self.imported[key] = value
        return None

    def _skip(self, old: Key, why: str) -> None:
        if (line := f"{'.'.join(old)}: {why}") not in self.skipped:
            self.skipped.append(line)


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would keep only the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _read(path: Path) -> dict[Any, Any]:
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise ConfigError(f"{path}: larger than {_MAX_BYTES // 1024} KiB, so not a models.yaml")
    try:
        document = yaml.load(content, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:  # Its own text would quote the line, secrets and all.
        line = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        has_nbsp = "\xa0".encode() in content
        hint = "; it has no-break spaces, which look like spaces" if has_nbsp else ""
        raise ConfigError(f"{path}: not valid YAML: {error.problem}{line}{hint}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid YAML: {error}") from None
    sections = {*_PROVIDER_TABLES, "routing", "limits", "cache"}
    if not isinstance(document, dict) or not sections & {str(key).lower() for key in document}:
        raise ConfigError(
            f"{path}: not a models.yaml: it has none of {', '.join(sorted(sections))}"
        )
    return document


def _entries(table: dict[Any, Any], above: Key) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        key = (*above, str(name).lower())
        if isinstance(value, dict) and value and len(key) < _MAX_DEPTH:
            yield from _entries(value, key)
        else:
            yield key, None if value == {} else value


def _is_zero(value: Any) -> bool:
    with suppress(ValueError):
        return not duration(value) if isinstance(value, str) else value == 0
    return False
