"""Holds the packages to the import table in docs/architecture.md."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAY_IMPORT = {
    "protocol": set(),
    "kernel": {"protocol"},
    "workers": {"protocol"},
    "mcp_front": {"kernel", "protocol"},
    "frugal_cli": {"protocol", "kernel", "workers", "mcp_front", "plugin"},
    "plugin": set(),
}
NOT_SHIPPED = {"tests", "bench", "training", "scripts", "examples"}
SDK = {"mcp", "mcp_types"}
# The demo is a client of the SDK; nothing else outside the transports may pay for its import.
MAY_IMPORT_SDK = ("mcp_front/transports/", "frugal_cli/demo/")
HTTP_CLIENTS = {"httpx", "httpcore2", "http"}


def offence(path: str, imported: str) -> str:
    package = path.partition("/")[0]
    if imported == package:
        return ""
    if imported in MAY_IMPORT.keys() | NOT_SHIPPED:
        return "" if imported in MAY_IMPORT[package] else f"{package} may not import {imported}"
    if imported in SDK and not path.startswith(MAY_IMPORT_SDK):
        return "only the transports may import the MCP SDK"
    if package == "kernel" and imported in HTTP_CLIENTS:
        return "the kernel makes no HTTP request"
    if package == "plugin" and imported not in sys.stdlib_module_names:
        return "the plugin may use only the standard library"
    return ""


def offences(root: Path) -> Iterator[str]:
    for file in sorted(file for package in MAY_IMPORT for file in (root / package).rglob("*.py")):
        path = file.relative_to(root).as_posix()
        for node in ast.walk(ast.parse(file.read_bytes())):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules = [node.module]
            for module in modules:
                if problem := offence(path, module.partition(".")[0]):
                    yield f"{path}:{node.lineno}: {problem}"


if __name__ == "__main__":
    sys.exit("\n".join(offences(ROOT)) or None)
