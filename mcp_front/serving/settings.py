"""What two windows must have in common to share a kernel. `--attach` imports this: keep it light.

A shared kernel is started with `variables()` and nothing else, so it cannot lend a window anything
that the fingerprint does not cover.
"""

import os
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL, a quarter of the relay's memory.
from pathlib import Path

from mcp_front.serving.sockets import run_folder
from protocol import __version__
from protocol.environment import INHERITED

# What the kernel's own process reads: Python, the dynamic linker, OpenSSL and PostgreSQL's client.
_PREFIXES = ("FRUGAL_", "PG", "KRB5", "OPENSSL_", "DYLD_")
_NAMES = INHERITED | {"TMPDIR", "TEMP", "TMP", "USERNAME", "PYTHONHOME", "PYTHONUSERBASE"}
_ROOT = Path(__file__).resolve().parents[2]
# The time tells apart two builds of one version, installed in turn at the same place.
_INSTALL = (__version__, os.path.realpath(sys.prefix), _ROOT, Path(__file__).stat().st_mtime_ns)


def variables() -> dict[str, str]:
    """The part of this process's environment that a kernel or a worker may read."""
    return _variables(_files())


def fingerprint() -> str:
    """A digest of the install, the variables, the config and the keys. It is never stored."""
    files = _files()
    settings = (_INSTALL, _namespaces(), sorted(_variables(files).items()), files)
    return blake2b(ascii(settings).encode(), digest_size=32).hexdigest()


def _namespaces() -> list[str]:
    """In a container or sandbox that shares the home, `localhost` and paths mean other things."""
    links = [Path("/proc/self/ns", kind) for kind in ("net", "mnt")]
    return [str(link.readlink()) for link in links if link.is_symlink()]


def _variables(files: list[bytes | None]) -> dict[str, str]:
    # A config names a variable as a quoted string. Looking for that is far quicker than parsing.
    configs = b"".join(filter(None, files[:2])).replace(b"'", b'"')
    quoted = set(configs.split(b'"'))
    return {
        name: value
        for name, value in os.environ.items()
        if value.strip()
        and (
            name.upper() in _NAMES
            or name.upper().startswith(_PREFIXES)
            or os.fsencode(name) in quoted
        )
    } | {name: str(path) for name, path in _paths().items()}


def _paths() -> dict[str, Path]:
    """Absolute, since the kernel has another working directory."""
    paths = {"FRUGAL_HOME": run_folder().parent}
    if named := os.environ.get("FRUGAL_CONFIG"):
        paths["FRUGAL_CONFIG"] = Path(named).expanduser().absolute()
    return paths


def _files() -> list[bytes | None]:
    """The built-in config, the user's and the stored keys, found as `kernel.config` finds them."""
    paths = _paths()
    home = paths["FRUGAL_HOME"]
    config = paths.get("FRUGAL_CONFIG", home / "supervisor.toml")
    return [_read(path) for path in (_ROOT / "supervisor.toml", config, home / "keys.toml")]


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:  # It matches no running kernel, and a new one will report it.
        return str(error).encode(errors="replace")
