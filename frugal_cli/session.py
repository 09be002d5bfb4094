"""A kernel that lives for one command."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from frugal_cli import output
from kernel import Kernel
from kernel.config import Config, load_config
from mcp_front.serving.logs import set_up_logs

T = TypeVar("T")


def run_with_kernel(work: Callable[[Kernel], Awaitable[T]], config: Config | None = None) -> T:
    """A caller that brings its own config also reports that config's and the ledger's troubles."""
    set_up_logs("error")  # What the kernel would log, a command's output says better.

    async def run() -> T:
        kernel = Kernel(config or load_config())
        try:
            return await work(kernel)
        finally:
            await kernel.close()
            if not config:
                for trouble in filter(
                    None, (*kernel.config.warnings, kernel.services.books.trouble)
                ):
                    output.warn(trouble)

    return asyncio.run(run())
