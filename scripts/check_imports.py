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
KERNEL_MODULES = ("kernel", "kernel.config", "kernel.ledger")  # all that other packages may use


def exported(module: str) -> set[str]:
    """A package's `__all__`, or what it imports for the type checker. It is not imported here."""
    file = ROOT.joinpath(*module.split("."), "__init__.py")
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return set(ast.literal_eval(node.value))
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            imports = (line for line in node.body if isinstance(line, ast.ImportFrom))
            return {alias.name for line in imports for alias in line.names}
    return set()


def kernel_offences(node: ast.AST, public: dict[str, set[str]]) -> Iterator[str]:
    """For a node outside the kernel."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            if alias.name.partition(".")[0] == "kernel":
                yield f"import the kernel's public names, not the module {alias.name}"
    elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "kernel":
        for alias in node.names:
            if alias.name not in public.get(node.module or "", ()):
                yield f"{node.module}.{alias.name} is not public in the kernel"
    elif isinstance(node, ast.Attribute) and ast.unparse(node).endswith("kernel._services"):
        yield "the kernel's services are not public"


def offence(path: str, imported: str) -> str | None:
    package = path.partition("/")[0]
    if imported == package:
        return None
    if imported in MAY_IMPORT.keys() | NOT_SHIPPED:
        return None if imported in MAY_IMPORT[package] else f"{package} may not import {imported}"
    if imported in SDK and not path.startswith(MAY_IMPORT_SDK):
        return "only the transports may import the MCP SDK"
    if package == "kernel" and imported in HTTP_CLIENTS:
        return "the kernel makes no HTTP request"
    if package == "plugin" and imported not in sys.stdlib_module_names:
        return "the plugin may use only the standard library"
    return None


def offences(root: Path) -> Iterator[str]:
    public = {module: exported(module) for module in KERNEL_MODULES}
    for file in sorted(file for package in MAY_IMPORT for file in (root / package).rglob("*.py")):
        path = file.relative_to(root).as_posix()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if "kernel" in MAY_IMPORT[path.partition("/")[0]]:
                yield from (f"{path}:{node.lineno}: {p}" for p in kernel_offences(node, public))
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules = [node.module]
            for module in modules:
                if problem := offence(path, module.partition(".")[0]):
                    yield f"{path}:{node.lineno}: {problem}"


if __name__ == "__main__":
    sys.exit("\n".join(offences(ROOT)) or None)
