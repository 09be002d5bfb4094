"""A worker's command and environment: its own key, and no other secret."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kernel.config import Provider
from protocol.launch import Settings

# What a program needs to run and to reach the network. PYTHONPATH is left out on purpose.
_INHERITED = frozenset(
    """
    PATH HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ LD_LIBRARY_PATH
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
    PLAYWRIGHT_BROWSERS_PATH PLAYWRIGHT_NODEJS_PATH CHROME_DEVEL_SANDBOX FRUGAL_LOG_LEVEL
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE HOMEDRIVE HOMEPATH APPDATA
    LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86)
    """.split()  # noqa: SIM905
)


class Launch(NamedTuple):
    """All that a running worker depends on: when this changes, it is restarted."""

    command: tuple[str, ...]
    folder: Path
    variables: dict[str, str]
    settings: Settings
    secrets: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Launch({self.command})"

    @classmethod
    def of(cls, provider: Provider, environment: Mapping[str, str]) -> "Launch":
        variables = {name: text for name, text in environment.items() if name.upper() in _INHERITED}
        variables |= {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"} | provider.env
        if provider.api_key:
            variables[provider.api_key_env] = provider.api_key
        settings = Settings(
            provider=provider.name,
            base_url=provider.base_url,
            api_key=provider.api_key,
            options=provider.options,
        )
        command = tuple(sys.executable if word == "{python}" else word for word in provider.command)
        return cls(command, provider.folder, variables, settings, provider.secrets)
