import asyncio
import sys

import click

from tests.soak import checks, report
from tests.soak.run import soak


@click.command()
@click.option("--calls", default=50_000, type=click.IntRange(1_000), show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(calls, seed):
    """Drive Frugal through faults on loopback, and check what it promises."""
    evidence = asyncio.run(soak(calls, seed, lambda line: click.echo(line, err=True)))
    verdicts = checks.judge(evidence)
    click.echo(report.describe(evidence, verdicts))
    sys.exit(any(verdict.breaches for verdict in verdicts.values()))


main()
