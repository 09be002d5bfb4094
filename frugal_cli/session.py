"""A kernel that lives for one command."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from frugal_cli import output
from kernel import Kernel
from kernel.config import Config, load_config
from mcp_front.serving.command_calls import setup_warnings
from mcp_front.serving.logs import set_up_logs

T = TypeVar("T")


def run_with_kernel(work: Callable[[Kernel], Awaitable[T]], config: Config | None = None) -> T:
    """Prints config and ledger warnings, unless the caller passes `config` and so does that."""
    set_up_logs("error")  # The command's own output covers the kernel's warnings.

    async def run() -> T:
        kernel = Kernel(config or load_config())
        try:
            return await work(kernel)
        finally:
            await kernel.close()
            if not config:
                for warning in setup_warnings(kernel):
                    output.warn(warning)

    return asyncio.run(run())
