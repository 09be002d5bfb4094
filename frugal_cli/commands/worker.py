"""`frugal worker`: check a worker against the protocol, or serve a kernel on another machine."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from frugal_cli.main import config_option
from protocol.capabilities import CAPABILITIES

_COLOURS = {"passed": "green", "broken": "red", "not exercised": "yellow"}
_INCOMPLETE = 3  # 2 is a usage error.
_NOT_ISOLATED = (
    "this system cannot block the worker's network access; --online sends requests anyway"
)


@click.group()
def worker() -> None:
    """Check a worker of your own, or run one for a kernel on another machine."""


def _as_options(_context: click.Context, _option: click.Parameter, text: str) -> dict[str, Any]:
    try:
        if isinstance(options := json.loads(text), dict):
            return options
    except ValueError:
        pass
    raise click.BadParameter('must be a JSON object, such as {"folder": "notes"}')


def _as_variables(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if any(pair.find("=") < 1 for pair in pairs):
        raise click.BadParameter("must be NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


@worker.command(context_settings={"allow_interspersed_args": False})
@click.option("--capability", type=click.Choice(CAPABILITIES), default="search", show_default=True)
@click.option("--query", "--url", "ask_for", help="A query or URL that the worker can answer.")
@click.option(
    "--answer",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A saved reply from the provider, for the mock server to return.",
)
@click.option(
    "--options",
    metavar="JSON",
    default="{}",
    callback=_as_options,
    help="The worker's `options` table.",
)
@click.option(
    "--env",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_as_variables,
    help="Set an environment variable for the worker.",
)
@click.option(
    "--serial", is_flag=True, help="The worker runs one call at a time (max_concurrency = 1)."
)
@click.option(
    "--online", is_flag=True, help="Let the worker use the network. It may then spend money."
)
@click.option(
    "--patience",
    type=click.FloatRange(1, 100),
    metavar="N",
    default=1.0,
    help="Multiply every time limit by N, for a busy machine.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.argument("command", nargs=-1, required=True)
def check(
    capability: str,
    ask_for: str | None,
    answer: Path | None,
    options: dict[str, Any],
    env: dict[str, str],
    serial: bool,
    online: bool,
    patience: float,
    as_json: bool,
    command: tuple[str, ...],
) -> None:
    """Run COMMAND as a worker, and check it against each rule of the protocol.

    The worker gets a fake key, a mock server as its provider, and no network. Exits with 1 if it
    breaks a rule, and with 3 if it breaks none but sent no result to check.
    """
    from frugal_cli.conformance.netns import isolate_network

    may_ask = online or isolate_network()  # First, while this process has one thread.

    import mimetypes

    from frugal_cli.conformance import kit
    from frugal_cli.conformance.mock_server import ARTICLE, MockServer, ResponseBody
    from frugal_cli.conformance.rules import Experiments
    from kernel import Launch
    from kernel.config import Provider

    skipped = {"concurrency": "--serial was given"} if serial else {}
    if not may_ask:
        skipped |= dict.fromkeys(kit.RULES_WITH_REQUESTS, _NOT_ISOLATED)
    body = ARTICLE
    if answer:
        body = ResponseBody(
            answer.read_bytes(), mimetypes.guess_type(answer)[0] or "application/json"
        )
    environment = {
        name: text for name, text in os.environ.items() if online or "PROXY" not in name.upper()
    }
    with MockServer(body) as mock_server:
        provider = Provider(
            name="check",
            capability=capability,
            command=command,
            folder=Path.cwd(),
            base_url=mock_server.base_url,
            api_key_env="FRUGAL_API_KEY",
            api_key="not-a-real-key",
            env=env,
            options=options,
        )
        launch = Launch.of(provider, environment)
        experiments = Experiments(launch, mock_server, CAPABILITIES[capability], ask_for, patience)
        verdicts = kit.check(experiments, skipped)

    counts = Counter(verdict.outcome for verdict in verdicts.values())
    if as_json:
        click.echo(json.dumps({name: each._asdict() for name, each in verdicts.items()}, indent=2))
    else:
        for name, (outcome, why) in verdicts.items():
            label = click.style(f"{outcome:13}", fg=_COLOURS[outcome])
            text = _printable(why) or kit.RULES[name].description
            click.echo(f"{label}  {name:14}  {text}")
        click.echo("\n" + ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    if counts["broken"]:
        sys.exit(1)
    if (results := verdicts["results"]).outcome != "passed":
        click.echo(f"Incomplete: no result was checked, since {_printable(results.why)}", err=True)
        sys.exit(_INCOMPLETE)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


@worker.command()
@click.option("--replace", is_flag=True, help="Make a new key even if there is one.")
@config_option
def keygen(replace: bool) -> None:
    """Create this machine's key pair for remote workers, and print the public key."""
    import zmq

    from frugal_cli.keys import store_key
    from kernel import own_keys
    from kernel.config import load_config

    config = load_config()
    name = config.remote.secret_key_env
    if replace and os.environ.get(name, "").strip():
        raise click.ClickException(
            f"{name} is set in the environment, and would override a new key; unset it first"
        )
    if replace or name not in config.environment:
        store_key(name, zmq.curve_keypair()[1].decode())
        click.echo(f"Stored a new secret key as {name}. Its public key:", err=True)
    click.echo(own_keys(load_config()).public.decode())


@worker.command()
@click.argument("provider")
@click.option(
    "--kernel",
    "address",
    required=True,
    help="The kernel's remote.listen address: tcp://HOST:PORT.",
)
@click.option(
    "--kernel-key",
    required=True,
    help="The kernel's public key, from `frugal worker keygen` on its machine.",
)
@config_option
def join(provider: str, address: str, kernel_key: str) -> None:
    """Run PROVIDER's worker, from this machine's config, for a kernel on another machine."""
    from frugal_cli.remote_worker.joining import RemoteWorker
    from kernel.config import load_config
    from mcp_front.serving.logs import set_up_logs
    from workers.runtime import run

    remote = RemoteWorker(load_config(), provider, address, kernel_key)
    set_up_logs()
    run(remote.run())
