"""The built-in `supervisor.toml` with the user's overrides, checked and typed."""

from kernel.config.files import (
    SHIPPED,
    ConfigError,
    Table,
    config_path,
    home_folder,
    keys_path,
    overlay,
    parse_table,
    read_keys,
    read_table,
    read_text,
)
from kernel.config.loading import build_config, load_config
from kernel.config.opt_in import unshadowed
from kernel.config.schema import Caps, Config, ConfigWarning, Provider, Sections, WorkerTable
from kernel.config.values import dollars, duration, nearest, positive_duration, url

# fmt: off
__all__ = [
    "SHIPPED", "Caps", "Config", "ConfigError", "ConfigWarning", "Provider", "Sections", "Table",
    "WorkerTable", "build_config", "config_path", "dollars", "duration", "home_folder", "keys_path",
    "load_config", "nearest", "overlay", "parse_table", "positive_duration", "read_keys",
    "read_table", "read_text", "unshadowed", "url",
]
# fmt: on
