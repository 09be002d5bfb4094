"""`frugal stats`."""

import re
from calendar import monthrange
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
@click.option(
    "--until",
    metavar="WHEN",
    help="The last day to include: yesterday, a date, or a month such as 2026-12. Default today.",
)
@click.option("--all", "all_time", is_flag=True, help="Include everything in the ledger.")
@click.option(
    "--baseline",
    "baselines",
    multiple=True,
    metavar="PROVIDER",
    help="Compute savings against this paid provider, not the cheapest. Repeat for each tool.",
)
@output.json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print one row for each provider and caller.")
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a self-contained HTML page, with charts.",
)
@config_option
def stats(
    since: str | None,
    until: str | None,
    all_time: bool,
    baselines: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    page: Path | None,
) -> None:
    """Show each provider's calls and cost, the savings, and what is left of each budget."""
    if since and all_time:
        raise click.UsageError("--since and --all cannot be used together.")
    if as_json and as_csv:
        raise click.UsageError("--json and --csv cannot be used together.")
    today = datetime.now(UTC).date()
    end = last_day(until, today) if until is not None else None
    start = None if all_time else first_day(since or _DEFAULT_PERIOD, today, end)
    config = load_config()
    try:
        chosen = [_baseline(config, name) for name in baselines]
        bill = read_bill(config, str(start) if start else None, str(end) if end else None, chosen)
    except LedgerError as error:
        raise click.ClickException(output.clean(str(error))) from None
    models = model_bill.load(
        _midnight(start) if start else None, _midnight(end) + 86400 if end else None
    )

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


def first_day(when: str, today: date, end: date | None = None) -> date:
    """The ledger sums by day, so a period is whole days. Spans count back from its last, `end`."""
    when, end = when.strip().lower(), end or today
    if when == "month":
        return end.replace(day=1)
    if span := re.fullmatch(r"([1-9]\d{0,3}) ?(d|days?|w|weeks?)", when):
        days = int(span[1]) * (7 if span[2][0] == "w" else 1)
        return date.fromordinal(max(1, end.toordinal() - days + 1))
    if not (named := _named_days(when, today)):
        problem = "use today, month, days such as 7d, weeks such as 2w, or a date: YYYY-MM-DD"
        raise click.BadParameter(problem, param_hint="--since")
    if named[0] > end:
        problem = f"{named[0]} is after the period's last day ({end}, UTC)"
        raise click.BadParameter(problem, param_hint="--since")
    return named[0]


def last_day(when: str, today: date) -> date:
    if not (named := _named_days(when.strip().lower(), today)):
        problem = "use today, yesterday, a date (YYYY-MM-DD) or a month (YYYY-MM)"
        raise click.BadParameter(problem, param_hint="--until")
    return min(named[1], today)


def _named_days(when: str, today: date) -> tuple[date, date] | None:
    """The first and last day of the day or month that `when` names."""
    try:
        if re.fullmatch(r"\d{4}-\d\d", when):
            first = date.fromisoformat(f"{when}-01")
            return first, first.replace(day=monthrange(first.year, first.month)[1])
        day = {"today": today, "yesterday": today - timedelta(1)}.get(when)
        day = day or date.fromisoformat(when)
    except ValueError:
        return None
    return day, day


def _midnight(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def _baseline(config: Config, name: str) -> Provider:
    provider = config.provider(name)
    if not provider or not provider.is_paid:
        paid = [each.name for each in config.workers.values() if each.is_paid]
        problem = f"{name!r} is not a paid provider{nearest(name, paid)}"
        raise click.BadParameter(problem, param_hint="--baseline")
    return provider
