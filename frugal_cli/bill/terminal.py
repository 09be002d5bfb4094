"""The bill as text."""

import shutil
import sys

from frugal_cli import output
from frugal_cli.bill import tables
from frugal_cli.bill.figures import Bill, Totals
from frugal_cli.output import Styled
from kernel import format_usd
from plugin.ladder.bill import ModelBill

_MAX_DAYS = 31
_EIGHTHS = " ▏▎▍▌▋▊▉"


def print_bill(bill: Bill, models: ModelBill) -> None:
    output.say(f"Tools: {tables.period(bill)}", bold=True)
    if bill.providers:
        rows = [(a, Styled(figure, "bold"), b) for a, figure, b in tables.headlines(bill)]
        output.print_table(["", "", ""], rows)
    for note in tables.notes(bill):
        output.say(note)
    for table in tables.tables(bill):
        output.say()
        output.print_table(
            table.headers, tables.as_text(table.rows), right=table.headers[table.labels :]
        )
        if table.note:
            output.say(table.note, dim=True)
    if timeline := bill.timeline(_MAX_DAYS):
        output.say()
        _print_chart(timeline)
    if not models.is_empty:
        output.say("\nModels: the Claude Code plugin", bold=True)
        output.say(models.as_text())


def _print_chart(timeline: dict[str, Totals]) -> None:
    width = max(4, min(20, (shutil.get_terminal_size().columns - 38) // 2))
    most_calls = max(totals.calls for totals in timeline.values())
    most_spent = max(totals.spent for totals in timeline.values())
    rows = [
        (
            label,
            f"{totals.calls:,}",
            Styled(_bar(totals.calls, most_calls, width), "cyan"),
            format_usd(totals.spent),
            Styled(_bar(totals.spent, most_spent, width), "yellow"),
        )
        for label, totals in timeline.items()
    ]
    unit = "Day" if len(min(timeline)) == len("YYYY-MM-DD") else "Month"
    output.print_table([unit, "Calls", "", "Spent", ""], rows, right=["Calls", "Spent"])


def _bar(value: int, most: int, width: int) -> str:
    if value <= 0:
        return ""
    whole, part = divmod(max(1, round(value / most * width * 8)), 8)
    if not sys.stdout.encoding.lower().startswith("utf"):
        return "#" * max(1, whole)
    return "█" * whole + _EIGHTHS[part].strip()
