"""What a worker finds in its environment when it starts."""

import json
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

_VARIABLES = {
    "endpoint": "FRUGAL_ENDPOINT",
    "token": "FRUGAL_WORKER_TOKEN",
    "provider": "FRUGAL_PROVIDER",
    "base_url": "FRUGAL_BASE_URL",
    "api_key": "FRUGAL_API_KEY",
    "contact": "FRUGAL_CONTACT",
}
_OPTIONS = "FRUGAL_OPTIONS"


class Settings(Struct, frozen=True):
    endpoint: str = ""
    token: str = ""
    provider: str = ""
    base_url: str = ""  # no trailing slash
    api_key: str = ""
    options: dict[str, Any] = {}  # the worker's `options` table
    contact: str = ""  # the operator's e-mail address or URL, for a User-Agent

    def __repr__(self) -> str:
        return f"Settings(provider={self.provider!r})"  # The rest may hold secrets.

    def to_environment(self) -> dict[str, str]:
        variables = {variable: getattr(self, field) for field, variable in _VARIABLES.items()}
        return variables | {_OPTIONS: json.dumps(self.options, default=str)}

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Settings":
        fields = {field: environment.get(variable, "") for field, variable in _VARIABLES.items()}
        return cls(**fields, options=json.loads(environment.get(_OPTIONS, "{}")))
