"""`frugal stats`."""

import re
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import click

from frugal_cli import output
from frugal_cli.bill import data, terminal
from frugal_cli.bill.figures import read_bill
from frugal_cli.main import config_option
from kernel.config import Config, Provider, load_config, nearest
from kernel.ledger import LedgerError
from plugin.ladder import bill as model_bill

_DEFAULT_PERIOD = "30d"


@click.command()
@click.option(
    "--since",
    metavar="WHEN",
    help=f"today, month, 7d, 2w or a date such as 2026-12-01, in UTC. Default {_DEFAULT_PERIOD}.",
)
@click.option("--all", "all_time", is_flag=True, help="Everything in the ledger.")
@click.option(
    "--baseline",
    "baselines",
    multiple=True,
    metavar="PROVIDER",
    help="Count savings against this paid provider, not the cheapest. One for each tool.",
)
@output.json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print one row for each provider.")
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one self-contained page, with charts.",
)
@config_option
def stats(
    since: str | None,
    all_time: bool,
    baselines: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    page: Path | None,
) -> None:
    """Show the bill: what each provider did and cost, what was saved, and what budget is left."""
    if since and all_time:
        raise click.UsageError("--since and --all cannot be used together.")
    if as_json and as_csv:
        raise click.UsageError("--json and --csv cannot be used together.")
    start = None if all_time else first_day(since or _DEFAULT_PERIOD, datetime.now(UTC).date())
    config = load_config()
    try:
        chosen = [_baseline(config, name) for name in baselines]
        bill = read_bill(config, str(start) if start else None, chosen)
    except LedgerError as error:
        raise click.ClickException(output.clean(str(error))) from None
    models = model_bill.load(datetime.combine(start, time(), UTC).timestamp() if start else None)

    if page:
        from frugal_cli.bill.page import as_html

        page.expanduser().write_text(as_html(bill, models), encoding="utf-8")
        output.say(f"Wrote {page}", err=True)
    if as_json:
        output.print_json(data.as_data(bill) | {"plugin": models.as_data()})
    elif as_csv:
        output.say(data.as_csv(bill), nl=False)
    elif not page:
        terminal.print_bill(bill, models)


def first_day(when: str, today: date) -> date:
    """The ledger sums by day, so a period is whole days, and today is one of them."""
    when = when.strip().lower()
    if when in ("today", "month"):
        return today if when == "today" else today.replace(day=1)
    if span := re.fullmatch(r"([1-9]\d{0,3}) ?(d|days?|w|weeks?)", when):
        return today - timedelta(int(span[1]) * (7 if span[2][0] == "w" else 1) - 1)
    try:
        day = date.fromisoformat(f"{when}-01" if re.fullmatch(r"\d{4}-\d\d", when) else when)
    except ValueError:
        problem = "use today, month, days such as 7d, weeks such as 2w, or a date: YYYY-MM-DD"
        raise click.BadParameter(problem, param_hint="--since") from None
    if day > today:
        raise click.BadParameter(f"{day} is after today ({today}, UTC)", param_hint="--since")
    return day


def _baseline(config: Config, name: str) -> Provider:
    provider = config.provider(name)
    if not provider or not provider.is_paid:
        paid = [each.name for each in config.workers.values() if each.is_paid]
        problem = f"{name!r} is not a paid provider{nearest(name, paid)}"
        raise click.BadParameter(problem, param_hint="--baseline")
    return provider
