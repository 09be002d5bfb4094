"""`frugal-kernel`: serve the tools to one MCP client over stdio."""

import asyncio
import gc
import logging
import os
import signal
import sys
from pathlib import Path

import click

from frugal_cli.logs import set_up_logs

log = logging.getLogger(__name__)


@click.command()
@click.option("--config", "config_path", type=Path, help="Your supervisor.toml.")
def main(config_path: Path | None) -> None:
    """Serve Frugal's tools to an MCP client."""
    set_up_logs()
    gc.disable()  # The SDK's import makes many objects and no garbage.
    from kernel.config import ConfigError, load_config
    from kernel.core import Kernel
    from mcp_front.transports.server import build_server
    from mcp_front.transports.streams import serve_stdio

    gc.freeze()
    gc.enable()
    try:
        config = load_config(config_path)
    except ConfigError as error:
        raise click.ClickException(str(error)) from None
    for warning in config.warnings:
        log.warning(warning)

    async def serve() -> None:
        kernel = Kernel(config)
        serving = asyncio.create_task(serve_stdio(build_server(kernel)))
        if sys.platform != "win32":
            for stop in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(stop, serving.cancel)
        await asyncio.wait([serving])
        await kernel.close()
        if not serving.cancelled():
            serving.result()
        logging.shutdown()
        os._exit(0)  # A thread stuck in DNS or in the ledger must not hold up the exit.

    if sys.platform == "win32":
        asyncio.run(serve())
    else:
        import uvloop

        uvloop.run(serve())
