"""From the files and the environment to a checked `Config`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, fields, replace

from kernel.config import files, opt_in, values
from kernel.config.files import SHIPPED, ConfigError, Table
from kernel.config.schema import (
    FORGIVING,
    Caps,
    Config,
    ConfigWarning,
    Provider,
    Routing,
    Sections,
    WorkerTable,
)
from protocol.capabilities import CAPABILITIES
from protocol.url_policy import as_address

Section = TypeVar("Section", bound=Struct)

_ATTACHED = "attached"  # the caller that stands for every `frugal-kernel --attach` client


def load_config(given: Path | None = None, environment: Mapping[str, str] = os.environ) -> Config:
    """Raises ConfigError."""
    path = files.config_path(given, environment)
    if (given or environment.get("FRUGAL_CONFIG")) and not path.exists():
        raise ConfigError(f"{path}: no such config file")
    return build_config(files.read_table(path), path, environment)


def build_config(user: Table, path: Path, environment: Mapping[str, str] = os.environ) -> Config:
    """The config that `user` would give if it were the content of `path`."""
    # A variable that is set but blank must not hide a stored key.
    variables = {name: value.strip() for name, value in environment.items() if value.strip()}
    variables = files.read_keys(files.keys_path(environment)) | variables
    reader = _ConfigReader(path)
    shipped = files.read_table(SHIPPED)
    own_workers = reader.worker_tables(user.get("workers", {}))
    shipped = shipped | {"workers": opt_in.unshadowed(shipped["workers"], own_workers)}
    merged = files.overlay(shipped, user | {"workers": own_workers})

    workers = {}
    for name, table in merged.pop("workers").items():
        has_own_command = own_workers.get(name, {}).keys() & {"command", "mcp"}
        folder = (path if has_own_command else SHIPPED).parent
        provider = reader.provider(name, table, folder, variables)
        is_moved = provider.base_url != shipped["workers"].get(name, {}).get("base_url")
        workers[name] = replace(provider, has_own_address=is_moved and bool(provider.base_url_env))
    config = Config(
        **asdict(reader.section(Sections, merged, shipped, "")),
        workers=workers,
        home=files.home_folder(environment),
        path=path,
        environment=variables,
        warnings=tuple(reader.warnings),
    )
    config = reader.with_policies(reader.with_budgets(config, user.get("budget", {})))
    as_shipped = {
        name: reader.provider(name, table, SHIPPED.parent, {})
        if name in own_workers
        else replace(workers[name], api_key="")
        for name, table in shipped["workers"].items()
    }
    return opt_in.hold_back(config, as_shipped, own_workers)


class _ConfigReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.warnings: list[ConfigWarning] = []

    def fail(self, key: str, problem: str) -> NoReturn:
        raise ConfigError.about(self._path, key, problem)

    def table(self, value: Any, key: str) -> Table:
        if not isinstance(value, dict):
            self.fail(key, f"must be a table: [{key}]")
        return value

    def section(self, kind: type[Section], table: Table, defaults: Table, prefix: str) -> Section:
        known = {field.name: field for field in fields(kind)}
        read = {}
        for name, value in table.items():
            key = prefix + name
            if name not in known:
                spellings = [*known, "workers"] if kind is Sections else known
                self.fail(key, f"is not a known key{values.nearest(name, spellings)}")
            read[name] = self.value(known[name].type, value, defaults.get(name), key)
        for name in known.keys() - read.keys():
            if known[name].required:
                self.fail(prefix + name, "is required")
        return kind(**read)

    def value(self, annotation: Any, value: Any, default: Any, key: str) -> Any:
        if not hasattr(annotation, "__metadata__"):
            return self.section(annotation, self.table(value, key), default or {}, f"{key}.")
        read, *marks = annotation.__metadata__
        try:
            return read(value)
        except ValueError as problem:
            if FORGIVING not in marks:
                self.fail(key, str(problem))
            default = default or "0"  # for a key that the built-in file does not have
            self.warnings.append(ConfigWarning(self._path, key, str(problem), default))
            return read(default)

    def worker_tables(self, value: Any) -> dict[str, Table]:
        """The user's tables, under the names that the built-in file uses."""
        shipped = files.read_table(SHIPPED)["workers"] if value else {}
        names = {alias: name for name in shipped for alias in shipped[name].get("aliases", ())}
        tables: dict[str, Table] = {}
        for spelt, table in self.table(value, "workers").items():
            key, name = f"workers.{spelt}", names.get(spelt.lower(), spelt.lower())
            if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name) or name == "auto":
                self.fail(key, "needs another name: letters, digits, - and _, and not `auto`")
            if name in tables:
                self.fail(key, f"is a second table for {name}")
            tables[name] = self.table(table, key)
            if name not in shipped and "capability" not in table:
                hint = values.nearest(name, shipped)
                self.fail(key, f"is not a built-in provider and has no `capability`{hint}")
        return tables

    def provider(
        self, name: str, table: Table, folder: Path, variables: Mapping[str, str]
    ) -> Provider:
        key = f"workers.{name}"
        worker = self.section(WorkerTable, table, {}, f"{key}.")
        if table.keys() & {"api", "mcp", "result"}:
            from kernel.config.generic import with_generic_worker  # Few configs need it.

            worker = with_generic_worker(worker, table, lambda k, why: self.fail(f"{key}.{k}", why))
        if not worker.command and not worker.remote_keys:
            self.fail(f"{key}.command", 'is required, such as ["node", "worker.js"]')
        if worker.hosts and not CAPABILITIES[worker.capability].has_target:
            readers = " and ".join(row.name for row in CAPABILITIES.values() if row.has_target)
            self.fail(f"{key}.hosts", f"applies only to {readers} workers")
        if worker.enabled and worker.base_url_env in variables:
            try:
                worker = replace(worker, base_url=values.url(variables[worker.base_url_env]))
            except ValueError as problem:
                raise ConfigError(f"{worker.base_url_env} {problem}") from None
        api_key = variables.get(worker.api_key_env, "")
        return Provider(**asdict(worker), name=name, folder=folder, api_key=api_key)

    def with_budgets(self, config: Config, own: Table) -> Config:
        """Read the callers' budgets, and drop the default cap if the user has a budget over all."""
        budget, callers = config.budget, {}
        known = {name.lower(): name for name in (_ATTACHED, *config.http.tokens)}
        for spelt, table in own.get("callers", {}).items():
            key = f"budget.callers.{spelt}"
            name = spelt if spelt in config.http.tokens else known.get(spelt.lower(), spelt)
            if not name or "#" in name:
                self.fail(key, "needs another name: one that is not empty and has no #")
            if name in callers:
                self.fail(key, f"is a second table for {name}")
            callers[name] = self.section(Caps, self.table(table, key), {}, f"{key}.")
            # A caller with the shared token is known by its address.
            if name.lower() not in known and not as_address(name):
                # Not an error, or deleting a caller's token would fail to revoke it.
                hint = values.nearest(name, config.http.tokens)
                problem = f"has no effect, since [http.tokens] has no caller {name}{hint}"
                self.warnings += (ConfigWarning(self._path, f"{key}.{k}", problem) for k in table)
        if "daily_usd" not in own and budget.monthly_usd is not None:
            budget = replace(budget, daily_usd=None)
        return replace(
            config,
            budget=replace(budget, callers=callers),
            has_default_budget="daily_usd" not in own and budget.daily_usd is not None,
            warnings=tuple(self.warnings),
        )

    def with_policies(self, config: Config) -> Config:
        """Check the names in `order` and `deny`, and mark the providers that are denied."""
        policies = {}
        for capability in CAPABILITIES:
            valid = [p.name for p in config.workers.values() if p.capability == capability]
            policy = config.routing.policy(capability)
            lists: dict[str, Any] = {"order": (), "deny": ()}
            for key in lists:
                for name in getattr(policy, key):
                    provider = config.provider(name)
                    if not provider or provider.name not in valid:
                        problem = f'names "{name}", which is not one of the {capability} providers'
                        hint = values.nearest(name, valid)
                        self.fail(f"routing.{capability}.{key}", problem + hint)
                    lists[key] += (provider.name,)
            policies[capability] = replace(policy, **lists)
        routing = replace(config.routing, **policies)
        workers = {
            name: replace(provider, contact=config.contact, denial=_denial(provider, routing))
            for name, provider in config.workers.items()
        }
        return replace(config, routing=routing, workers=workers)


def _denial(provider: Provider, routing: Routing) -> str | None:
    if provider.name in routing.policy(provider.capability).deny:
        return f"denied by routing.{provider.capability}.deny"
    if provider.is_keyless and not routing.keyless:
        return "denied by routing.keyless = false"
    return None
