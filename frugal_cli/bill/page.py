"""The bill as one HTML page. It has no script and loads nothing; its charts are boxes and CSS."""

from collections.abc import Callable
from html import escape
from pathlib import Path

from frugal_cli.bill import tables
from frugal_cli.bill.figures import Bill, Totals
from frugal_cli.output import clean
from kernel import format_usd
from plugin.ladder.bill import ModelBill

_MAX_DAYS = 92
_CALLS = {"wins": "Won", "empty": "Found nothing", "errors": "Failed", "cache_hits": "From cache"}
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""


class Html(str):
    """Markup that we made. Any other text is escaped on its way into the page."""


def tag(name: str, *children: str, **attributes: str) -> Html:
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(clean(value))}"'
        for key, value in attributes.items()
    )
    inner = "".join(c if isinstance(c, Html) else escape(clean(c)) for c in children)
    return Html(f"<{name}{written}>{inner}</{name}>")


def as_html(bill: Bill, models: ModelBill) -> str:
    period = tables.period(bill)
    parts = [
        tag("header", tag("h1", "Frugal's bill"), tag("p", period)),
        tag("dl", *map(_headline, tables.headlines(bill)), class_="headlines"),
        *(tag("p", note, class_="note") for note in tables.notes(bill)),
    ]
    if timeline := bill.timeline(_MAX_DAYS):
        calls = _chart("Calls", timeline, _CALLS, "{:,}".format)
        spend = _chart("Spend", timeline, {"spent": "Spent"}, format_usd)
        parts.append(tag("div", calls, spend, class_="charts"))
    parts += map(_table, tables.tables(bill))
    if not models.is_empty:
        report = tag("pre", models.as_text(), class_="scrolls", tabindex="0")
        parts.append(tag("section", tag("h2", "Models: the Claude Code plugin"), report))
    style = Html(Path(__file__).with_suffix(".css").read_text(encoding="utf-8"))
    head = tag("title", f"Frugal's bill, {period}") + tag("style", style)
    return f"{_HEAD}{head}\n{tag('main', *parts)}\n</html>\n"


def _headline(line: tables.Headline) -> Html:
    return tag("div", tag("dt", line.label), tag("dd", tag("b", line.figure), line.detail))


def _chart(
    title: str, timeline: dict[str, Totals], series: dict[str, str], show: Callable[[int], str]
) -> Html:
    values = {label: {key: getattr(t, key) for key in series} for label, t in timeline.items()}
    first, last = min(timeline), max(timeline)
    heading = tag("h2", f"{title} by {'day' if len(first) == len('YYYY-MM-DD') else 'month'}")
    most = max(sum(parts.values()) for parts in values.values())
    if not most:
        return tag("section", heading, tag("p", "None in this period.", class_="note"))
    top = _round_up(most)
    columns = []
    for label, parts in values.items():
        summary = ", ".join(f"{series[key].lower()} {show(n)}" for key, n in parts.items() if n)
        summary = f"{label}: {summary or 'none'}"
        boxes = [tag("i", class_=k, style=f"height:{n / top:.2%}") for k, n in parts.items() if n]
        columns.append(tag("div", *boxes, title=summary, role="img", aria_label=summary))
    chart = tag(
        "div",
        tag("div", *(tag("span", show(n)) for n in (top, top // 2, 0)), class_="scale"),
        tag("div", *columns, class_="plot"),
        tag("div", *(tag("span", label) for label in dict.fromkeys((first, last))), class_="dates"),
        class_="chart",
    )
    legend = [tag("li", tag("i", class_=key), name) for key, name in series.items()]
    return tag("section", heading, chart, tag("ul", *legend, class_="legend"))


def _round_up(most: int) -> int:
    """A round, even number for the top of a chart's scale."""
    unit: int = 10 ** (len(str(most)) - 1)
    return next(n * unit for n in (1, 2, 3, 4, 6, 8, 10) if n * unit >= most and n * unit % 2 == 0)


def _table(table: tables.BillTable) -> Html:
    def row(cells: list[str], kind: str) -> Html:
        made = []
        for column, (text, header) in enumerate(zip(cells, table.headers, strict=True)):
            style = "words" if column < table.labels else "figure"
            made.append(tag(kind, text, class_=style, data_label=header))
        return tag("tr", *made)

    body = tag("tbody", *(row(cells, "td") for cells in tables.as_text(table.rows)))
    grid = tag("table", tag("thead", row(table.headers, "th")), body)
    note = [tag("p", table.note, class_="note")] if table.note else []
    return tag("section", tag("h2", table.title), tag("div", grid, class_="scrolls"), *note)
