"""`--dry-run`: the checks of a start, and the chains that it would have. Nobody is called."""

import click

from frugal_cli import output
from frugal_cli.serving.process import Options
from kernel import chain
from kernel.call import Call
from kernel.config import ConfigError
from kernel.money import show
from mcp_front.transports.http.access import Access
from protocol.params import BrowseParams, ExtractParams, SearchParams


def print_chains(options: Options) -> None:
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
    for call in (Call(SearchParams("")), Call(ExtractParams("")), Call(BrowseParams(""))):
        providers = chain.candidates(config, call, [call.params.capability])
        offers = chain.plan(config, call, providers, chain.Standing(now=0))
        steps = [f"{offer.provider.name} {show(offer.price)}" for offer in offers if not offer.skip]
        output.say(f"{call.params.capability}: {', '.join(steps) or 'no provider'}")
