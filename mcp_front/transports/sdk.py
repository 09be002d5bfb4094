"""Makes the MCP SDK quicker to import. A server calls this before it imports any transport."""

import sys
from importlib.util import find_spec, module_from_spec
from typing import Any

from pydantic import BaseModel


def trim_import(*, serves_http: bool) -> None:
    # The SDK defines hundreds of models and we use a few, so each is built on first use.
    BaseModel.model_config["defer_build"] = True
    # These two files import the SDK's client and its high-level server, and we use neither.
    for package in ("mcp", "mcp.server"):
        _defer_init(package)
    if not serves_http:  # sse-starlette loads uvicorn if it can, only to hook its shutdown.
        sys.modules.setdefault("uvicorn", None)  # type: ignore[arg-type]


def _defer_init(name: str) -> None:
    """Let a package's modules be imported. Its `__init__` runs once one of its names is used."""
    if name in sys.modules:
        return
    spec = find_spec(name)
    assert spec and spec.loader
    package, loader = module_from_spec(spec), spec.loader

    def run_init(attribute: str) -> Any:
        if attribute.startswith("__"):  # `inspect` and `warnings` probe every module for these.
            raise AttributeError(attribute)
        del package.__dict__["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    package.__dict__["__getattr__"] = run_init
    sys.modules[name] = package
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
