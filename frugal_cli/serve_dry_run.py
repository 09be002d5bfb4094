"""`--dry-run`: the checks of a start, and the chains that it would have. Nobody is called."""

import asyncio

import click

from frugal_cli import chains, output
from kernel import Kernel
from kernel.config import Config, ConfigError
from mcp_front.serving.process import Options
from mcp_front.transports.http.access import Access
from protocol.params import CAPABILITIES


def check_and_print(options: Options) -> None:
    try:
        config = options.load_config()
        warnings = list(config.warnings)
        if options.address:
            access = Access(config, options.address[0], allow_anon=options.allow_anon)
            access.require_a_way_in()
            warnings += access.warnings
    except ConfigError as error:
        raise click.ClickException(output.clean(str(error))) from None
    for warning in warnings:
        output.warn(warning)
    asyncio.run(_print_chains(config))


async def _print_chains(config: Config) -> None:
    kernel = Kernel(config)
    try:
        for capability in CAPABILITIES:
            output.say(capability, bold=True)
            chains.print_chain(await chains.usual_chain(kernel, capability))
    finally:
        await kernel.close()
