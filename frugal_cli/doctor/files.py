"""Checks of the config, the keys and the ledger."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing

from frugal_cli import keys
from frugal_cli.doctor import Check
from frugal_cli.output import shown_path
from kernel.config import Config, keys_path
from kernel.ledger import LedgerError, ledger_path, open_store


def check_config(config: Config) -> Iterator[Check]:
    exists = config.path.exists()
    yield Check("config", "file", "ok", shown_path(config.path) if exists else "the defaults")
    for warning in config.warnings:
        problem = f'{warning.key} {warning.problem}; using "{warning.default}"'
        fix = f"frugal config set {warning.key} DURATION"
        yield Check("config", "value", "warn", problem, fix)
    if config.contact:
        yield Check("config", "contact", "ok", config.contact)
    else:
        problem = "not set, so Wikipedia may refuse searches and reads"
        fix = "frugal config set contact ADDRESS (your e-mail address or URL; sites will see it)"
        yield Check("config", "contact", "warn", problem, fix)
    original = config.home / "config" / "models.yaml"
    if original.exists() and not exists:
        fix = f"frugal config import {shlex.quote(str(original))}"
        yield Check("config", "models.yaml", "warn", "the Go router's config is not read", fix)


def check_keys(config: Config) -> Iterator[Check]:
    path, stored = keys_path(os.environ), keys.stored_keys()
    if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077:
        fix = f"chmod 600 {shlex.quote(str(path))}"
        yield Check("keys", "file", "fail", f"other users have access to {shown_path(path)}", fix)
    known = keys.known_variables(config)
    in_use = [name for name in known if config.environment.get(name)]
    for name in in_use:
        if name not in stored:
            problem = (
                "set only in this shell's environment, which a desktop client does not pass on"
            )
            yield Check("keys", name, "warn", problem, f"frugal keys set {name}")
        elif stored[name] != config.environment[name]:
            problem = "this shell's value differs from the stored one, and overrides it"
            yield Check("keys", name, "warn", problem, f"unset it, or: frugal keys set {name}")
        else:
            yield Check("keys", name, "ok", "stored")
    for name in stored:
        if not keys.is_read(name, config):
            problem = f"stored, but nothing in the config reads it{keys.likely_meant(name, known)}"
            yield Check("keys", name, "warn", problem, f"frugal keys remove {shlex.quote(name)}")
    if not in_use:
        yield Check("keys", "none", "ok", "only free providers are used")


def check_ledger(config: Config) -> Check:
    try:
        with closing(open_store(config)) as store, store.writing():
            store.run("UPDATE version SET number = number")
            for table in ("spend", "health", "usage", "timings"):
                store.run(f"SELECT COUNT(*) FROM {table}")
    except LedgerError as error:
        fix = "check ledger.url, and that the server is up"
        if not config.ledger.url:
            fix = (
                f"check that {shown_path(config.home)} is writable and the disk has room. If the "
                "file is damaged, move it aside: the bill and the budgets then start from zero"
            )
        return Check("ledger", "store", "fail", str(error), fix)
    place = store.place if config.ledger.url else shown_path(ledger_path(config))
    return Check("ledger", "store", "ok", place)
