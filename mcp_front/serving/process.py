"""From the command line's options to a running loop, and from there to an exit code."""

import asyncio
import gc
import logging
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from mcp_front.serving.logs import open_shared_log, set_up_logs

if TYPE_CHECKING:
    from kernel.config import Config

log = logging.getLogger(__name__)

_OPEN_FILES = 10_240  # the most that macOS grants


class Options(NamedTuple):
    config_path: Path | None = None
    address: tuple[str, int] | None = None  # None serves stdio
    is_shared: bool = False  # started by `--attach`, for it and for other windows
    allow_anon: bool = False
    request_timeout: float = 30.0
    # These win over the file, at every reload too.
    call_timeout: float | None = None
    rate_limit_rpm: int | None = None
    max_request_bytes: int | None = None

    def load_config(self) -> "Config":
        """Raises ConfigError."""
        from msgspec.structs import replace

        from kernel.config import load_config

        config = load_config(self.config_path)
        for section, key in (
            ("limits", "call_timeout"),
            ("http", "rate_limit_rpm"),
            ("http", "max_request_bytes"),
        ):
            if (given := getattr(self, key)) is not None:
                changed = replace(getattr(config, section), **{key: given})
                config = replace(config, **{section: changed})
        return config


def allow_many_connections() -> None:
    """Each client takes a file descriptor, and the usual soft limit is 1,024 or less."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def run(options: Options) -> NoReturn:
    if options.is_shared:
        open_shared_log()
    set_up_logs()
    if sys.platform != "win32":
        # Ignore reloads until the loop handles them. None is lost: the config is read later.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    gc.disable()  # The SDK's import makes many objects and no garbage.
    from mcp_front.transports import sdk

    sdk.trim_import(serves_http=bool(options.address))
    if options.address:
        from mcp_front.serving.supervised import serve
    elif options.is_shared:
        from mcp_front.serving.shared import serve
    else:
        from mcp_front.serving.stdio import serve
    from kernel.config import ConfigError

    gc.freeze()
    gc.enable()

    async def serve_and_exit() -> NoReturn:
        try:
            await serve(options)
        except ConfigError as error:
            logging.shutdown()
            shown = "".join(char for char in str(error) if char.isprintable() or char == "\n")
            if options.is_shared:
                os.write(1, f"Error: {shown}".encode(errors="replace"))
            else:
                print(f"Error: {shown}", file=sys.stderr, flush=True)
            os._exit(1)
        logging.shutdown()
        os._exit(0)  # A thread stuck in DNS or in the ledger must not hold up the exit.

    if sys.platform == "win32":
        asyncio.run(serve_and_exit())
    else:
        import uvloop

        uvloop.run(serve_and_exit())
