"""The shipped `supervisor.toml`, overlaid with the user's, checked and typed."""

from kernel.config.files import ConfigError
from kernel.config.loading import load_config
from kernel.config.schema import Config, Provider

__all__ = ["Config", "ConfigError", "Provider", "load_config"]
