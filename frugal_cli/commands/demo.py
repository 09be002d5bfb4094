"""`frugal demo`."""

import sys

import click


@click.command()
def demo() -> None:
    """Watch Frugal read a page, fail over and recover from a frozen worker.

    Needs no key and no internet, and leaves your config and ledger alone.
    """
    from frugal_cli.demo.tour import run  # It imports the MCP SDK, which is slow.

    sys.exit(0 if run() else 1)
