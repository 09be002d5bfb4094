"""Where the config and the keys are, and reading them. Never in the working directory."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Beside the packages, both in a checkout and where the wheel is installed.
SHIPPED = Path(__file__).resolve().parents[2] / "supervisor.toml"

Table = dict[str, Any]


class ConfigError(Exception):
    """Something that the operator must fix; the message names the file and the cause."""

    key: str | None = None  # these two are set when one key is at fault
    problem: str | None = None

    @classmethod
    def about(cls, path: Path, key: str, problem: str) -> "ConfigError":
        error = cls(f"{path}: {key} {problem}")
        error.key, error.problem = key, problem
        return error


def home_folder(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("FRUGAL_HOME") or "~/.frugal").expanduser().absolute()


def keys_path(environment: Mapping[str, str]) -> Path:
    return home_folder(environment) / "keys.toml"


def config_path(given: Path | None, environment: Mapping[str, str]) -> Path:
    named = given or environment.get("FRUGAL_CONFIG")
    if not named:
        return home_folder(environment) / "supervisor.toml"
    path = Path(named).expanduser().absolute()
    if path.suffix.lower() in (".yaml", ".yml"):
        raise ConfigError(f"{path}: the config is TOML; convert it: frugal config import {path}")
    return path


def read_text(path: Path) -> str:
    """A missing file is an empty one."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def parse_table(text: str, path: Path) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        pasted = "; it has curly quotes or no-break spaces" if set(text) & set("\xa0“”‘’") else ""
        raise ConfigError(f"{path}: not valid TOML: {error}{pasted}") from None


def read_table(path: Path) -> Table:
    return parse_table(read_text(path), path)


def read_keys(path: Path) -> dict[str, str]:
    keys = read_table(path)
    for name, value in keys.items():
        if not isinstance(value, str) or "\0" in value:
            raise ConfigError(f"{path}: {name} must be text, in quotes")
    return {name.upper(): value.strip() for name, value in keys.items()}


def overlay(base: Table, over: Table) -> Table:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlay(base[key], value) if both_tables else value
    return merged
