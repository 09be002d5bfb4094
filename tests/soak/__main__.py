import asyncio
import pickle
import sys
import tempfile
from pathlib import Path

import click

from tests.soak import report
from tests.soak.scenarios import SCENARIOS, check


@click.command()
@click.option("--calls", default=50_000, type=click.IntRange(1_000), show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--scenario", "names", type=click.Choice(SCENARIOS), multiple=True, help="Only this.")
@click.option("--recheck", type=click.File("rb"), help="Check a saved run.pickle again.")
def main(calls, seed, names, recheck):
    """Drive Frugal through faults on loopback, and check what it promises."""
    if recheck:
        sys.exit(not _passes(pickle.load(recheck)))
    failed = False
    for name in names or SCENARIOS:
        run = asyncio.run(SCENARIOS[name].run(calls, seed, lambda line: click.echo(line, err=True)))
        if not _passes(run):
            failed = True
            click.echo(f"The kernels' logs and run.pickle are in {_save(run)}\n")
    sys.exit(failed)


def _passes(run):
    results = check(run)
    click.echo(report.describe(run, results) + "\n")
    return not any(result.breaches for result in results.values())


def _save(run):
    folder = Path(tempfile.mkdtemp(prefix=f"frugal-soak-{run.scenario}-"))
    (folder / "run.pickle").write_bytes(pickle.dumps(run))
    for kernel, log in run.logs.items():
        (folder / f"{kernel}.log").write_text(log, encoding="utf-8")
    return folder


main()
