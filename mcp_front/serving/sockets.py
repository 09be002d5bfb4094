"""Finds control sockets and opens either end. `--attach` imports this, so keep it light.

Each kernel has one entry in `$FRUGAL_HOME/run`, a folder that only its owner may enter. The entry
is a Unix socket. Python has none on Windows, where it is a file with a loopback port and a secret.
"""

import os
import select
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SUPERVISED, SHARED, STDIO = "http", "shared", "stdio"
SHARED_LOG = "shared.log"
STALLED_S = 2.0  # A client that takes none of its replies for this long has stopped reading.

_HAS_UNIX_SOCKETS = sys.platform != "win32"
_UNIX_FAMILY = getattr(socket, "AF_UNIX", -1)
_LONGEST_SOCKET_PATH = 100  # bytes; macOS allows 103


class Listener:
    """Raises OSError. Clients must open with `secret`, which is empty on a Unix socket."""

    def __init__(self, kind: str) -> None:
        folder = make_run_folder()
        # Process ids repeat among containers that share a home.
        self.path = folder / f"{kind}-{os.getpid()}-{os.urandom(3).hex()}.sock"
        # It gets its real name once it listens. Before that, a client would remove it as stale.
        draft = self.path.with_suffix(".new")
        self.secret = b""
        if _HAS_UNIX_SOCKETS:
            self.socket = socket.socket(_UNIX_FAMILY)
            with _short_name(draft) as name:
                self.socket.bind(name)
            self.socket.listen()
        else:
            self.socket = socket.create_server(("127.0.0.1", 0))
            self.secret = os.urandom(24).hex().encode()
            draft.write_bytes(b"%d %s" % (self.socket.getsockname()[1], self.secret))
        draft.chmod(0o600)
        draft.rename(self.path)

    def withdraw(self) -> None:
        with suppress(OSError):
            self.path.unlink()


def run_folder() -> Path:
    # Repeats `kernel.config.home_folder`, which takes longer to import than attaching does.
    return Path(os.environ.get("FRUGAL_HOME") or "~/.frugal").expanduser().absolute() / "run"


def make_run_folder() -> Path:
    """Raises OSError."""
    folder = run_folder()
    folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.mkdir(exist_ok=True, mode=0o700)
    if _belongs_to_another(folder):
        raise PermissionError(f"{folder} belongs to another user")
    folder.chmod(0o700)
    return folder


def entries(kind: str = "") -> list[Path]:
    """Supervised kernels come first. Raises OSError."""
    folder = run_folder()
    if not folder.is_dir():
        return []
    if sys.platform != "win32" and _belongs_to_another(folder) and os.geteuid() != 0:
        raise PermissionError(f"{folder} belongs to another user")
    return sorted(p for p in folder.iterdir() if p.suffix == ".sock" and p.name.startswith(kind))


def describe(entry: Path) -> str:
    kind, _, rest = entry.name.partition("-")
    return f"kernel {rest.partition('-')[0]} ({kind})"


def connect(entry: Path, timeout_s: float) -> socket.socket | None:
    """None if its kernel is gone, in which case the entry is removed. Raises OSError."""
    connection = socket.socket(_UNIX_FAMILY if _HAS_UNIX_SOCKETS else socket.AF_INET)
    connection.settimeout(timeout_s)
    try:
        if _HAS_UNIX_SOCKETS:
            with _short_name(entry) as name:
                connection.connect(name)
        else:
            port, secret = entry.read_bytes().split()
            connection.connect(("127.0.0.1", int(port)))
            connection.sendall(secret)
    except OSError as error:
        connection.close()
        if not isinstance(error, ConnectionRefusedError | FileNotFoundError):
            raise
        with suppress(OSError):
            entry.unlink()
        return None
    return connection


def sweep() -> None:
    """Remove what killed kernels left behind."""
    with suppress(OSError):
        for entry in entries():
            with suppress(OSError):
                if connection := connect(entry, 5):
                    connection.close()


def _belongs_to_another(folder: Path) -> bool:
    return sys.platform != "win32" and folder.stat().st_uid != os.geteuid()


@contextmanager
def _short_name(path: Path) -> Iterator[str]:
    """A name that fits a socket address: if need be, through a temporary link to its folder."""
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        yield str(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="frugal-", dir="/tmp") as shortcut:
        Path(shortcut, "run").symlink_to(path.parent)
        yield f"{shortcut}/run/{path.name}"


def has_hung_up(descriptor: int) -> bool:
    """Whether the other end has stopped writing, even if not all that it wrote has been read."""
    if sys.platform == "win32":
        return False
    hung_up = select.POLLHUP | getattr(select, "POLLRDHUP", 0)  # Linux's, for a half-closed socket
    poll = select.poll()
    poll.register(descriptor, hung_up)
    return any(events & hung_up for _, events in poll.poll(0))


def has_closed(descriptor: int) -> bool:
    """Whether the other end has stopped reading too. Only Linux tells the two apart."""
    if sys.platform != "linux":
        return False
    poll = select.poll()
    poll.register(descriptor, select.POLLHUP)
    return bool(poll.poll(0))
