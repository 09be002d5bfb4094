"""The command line of `frugal-kernel`, which is also `frugal mcp serve`."""

import re
from pathlib import Path
from typing import Any

import click

from protocol import __version__

_DEFAULT_HOST, _DEFAULT_PORT = "127.0.0.1", 8765
_ONLY_WITH_HTTP = ("allow_anon", "rate_limit_rpm", "request_timeout", "max_request_bytes")


def parse_address(text: str) -> tuple[str, int]:
    """HOST:PORT, where either part may be left out."""
    text = text.strip()
    spelt = re.fullmatch(
        r"(?:\[([0-9a-f:.]+)\]|([\w.-]*))(?::([0-9]{1,5}))?",
        f":{text}" if text.isdigit() else text,
        re.ASCII | re.IGNORECASE,
    )
    if not spelt or int(spelt[3] or 0) > 65535:
        raise ValueError("must be an address such as 8765, 0.0.0.0:8765 or [::1]:8765")
    return spelt[1] or spelt[2] or _DEFAULT_HOST, int(spelt[3] or _DEFAULT_PORT)


def _duration(text: str) -> float:
    from kernel.config import positive_duration

    return positive_duration(text)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    "config_path",
    type=Path,
    metavar="FILE",
    help="Use this file, not $FRUGAL_HOME/supervisor.toml.",
)
@click.option(
    "--http",
    "address",
    type=parse_address,
    is_flag=False,
    flag_value=f"{_DEFAULT_HOST}:{_DEFAULT_PORT}",
    metavar="[ADDR]",
    help=f"Serve Streamable HTTP at /mcp, by default on {_DEFAULT_HOST}:{_DEFAULT_PORT}.",
)
@click.option("--attach", is_flag=True, help="Share one kernel with your other MCP client windows.")
@click.option(
    "--allow-anon",
    is_flag=True,
    help="Accept HTTP requests without a token. Only on a loopback address.",
)
@click.option(
    "--rate-limit-rpm",
    type=click.IntRange(0),
    metavar="N",
    help="Requests a minute for each caller; 0 is no limit.",
)
@click.option(
    "--max-request-bytes",
    type=click.IntRange(1),
    metavar="N",
    help="The size limit of an HTTP request's body.",
)
@click.option(
    "--request-timeout",
    type=_duration,
    metavar="TIME",
    help="Time limit for receiving an HTTP request, not for running it. Default 30s.",
)
@click.option("--call-timeout", type=_duration, metavar="TIME", help="Time limit for a whole call.")
@click.option(
    "--stateless", is_flag=True, expose_value=False, help="Has no effect: HTTP is always stateless."
)
@click.option("--dry-run", is_flag=True, help="Check the config, print each chain and exit.")
@click.version_option(__version__, "-v", "--version", message="frugal-kernel %(version)s")
def main(attach: bool, dry_run: bool, **flags: Any) -> None:
    """Serve Frugal's tools to an MCP client over stdio, or to many over HTTP.

    Exits with 0 after a clean stop, 1 after a failure and 2 for a mistake in these options.
    """
    given = {name: flag for name, flag in flags.items() if flag is not None and flag is not False}
    if attach:
        if given or dry_run:
            raise click.UsageError(
                "--attach takes no other option: set FRUGAL_CONFIG or edit the config"
            )
        from frugal_cli.control import attach as attaching

        attaching.attach()

    from mcp_front.serving.process import Options, run

    _check_http_flags(given)
    if "config_path" in given:
        given["config_path"] = given["config_path"].expanduser().absolute()
    if not dry_run:
        run(Options(**given))
    from frugal_cli.dry_run import explain_server

    explain_server(Options(**given))


def _check_http_flags(given: dict[str, Any]) -> None:
    if "address" not in given:
        for name in given.keys() & _ONLY_WITH_HTTP:
            raise click.UsageError(f"--{name.replace('_', '-')} needs --http")
    elif "allow_anon" in given:
        from protocol.url_policy import is_loopback

        if not is_loopback(host := given["address"][0]):
            raise click.UsageError(
                f"--allow-anon works only on a loopback address, and {host} is not one"
            )
