"""Starting a worker, with its own key and no other secret."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from kernel.config import Provider
from protocol.environment import INHERITED
from protocol.launch import Settings

if TYPE_CHECKING:
    import zmq

_REAPER = str(Path(__file__).with_name("reaper.py"))
if sys.platform == "win32":
    # A virtual environment's python.exe is one more process, and here the reaper needs no package.
    _REAPER_PYTHON: str = getattr(sys, "_base_executable", sys.executable)
    # A hidden console of its own: no window opens, and the kernel's Ctrl-C does not reach it.
    _CREATION_FLAGS = subprocess.CREATE_NO_WINDOW
else:
    _REAPER_PYTHON, _CREATION_FLAGS = sys.executable, 0
# Socket paths hold about 100 bytes, and Chromium puts one of its own two levels down.
_LONGEST_TEMP_ROOT = 30


class StartedWorker(NamedTuple):
    reaper: "subprocess.Popen[bytes]"  # Closing its stdin kills the worker.
    folder: Path  # the worker's TMPDIR, which the reaper removes
    token: str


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
        variables = {name: text for name, text in environment.items() if name.upper() in INHERITED}
        variables |= {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"} | provider.env
        if provider.api_key:
            variables[provider.api_key_env] = provider.api_key
        settings = Settings(
            provider=provider.name,
            base_url=provider.base_url,
            api_key=provider.api_key,
            options=provider.options,
            contact=provider.contact,
        )
        command = tuple(sys.executable if word == "{python}" else word for word in provider.command)
        return cls(command, provider.folder, variables, settings, provider.secrets)

    def start(self, socket: "zmq.Socket[Any]") -> StartedWorker:
        """Bind a ROUTER socket in a private folder, and run the worker under a reaper."""
        on_windows = sys.platform == "win32"
        too_long = not on_windows and len(tempfile.gettempdir()) > _LONGEST_TEMP_ROOT
        folder = tempfile.mkdtemp(prefix="frugal-", dir="/tmp" if too_long else None)
        try:
            bound = socket.bind("tcp://127.0.0.1:*" if on_windows else f"ipc://{folder}/socket")
            token = os.urandom(24).hex()
            settings = replace(self.settings, endpoint=bound.addr, token=token)
            scratch = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder)
            reaper = subprocess.Popen(
                [_REAPER_PYTHON, "-E", "-P", _REAPER, folder, *self.command],
                cwd=self.folder,
                env=scratch | self.variables | settings.to_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C is for the kernel, which then stops us in order.
                creationflags=_CREATION_FLAGS,
            )
        except BaseException:
            with suppress(OSError):  # Unlike rmtree, this needs no free descriptor.
                Path(folder, "socket").unlink(missing_ok=True)
                Path(folder).rmdir()
            raise
        return StartedWorker(reaper, Path(folder), token)
