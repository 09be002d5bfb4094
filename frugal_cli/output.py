"""Printing for every command: text without terminal escapes, tables and JSON.

Colour appears only on a terminal, and not under NO_COLOR.
"""

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click

# Control characters except tab and newline, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 10_000
_SPINNER_DELAY_S = 0.3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


class Styled(NamedTuple):
    """A table cell with a style such as "red", "bold" or "dim"."""

    text: str
    style: str


def clean(text: str) -> str:
    return _UNSAFE.sub("", text)


def say(text: str = "", *, err: bool = False, nl: bool = True, **style: Any) -> None:
    """Print any text safely. `style` is what `click.style` takes: fg=, bold=, dim=."""
    text = clean(text)
    click.echo(click.style(text, **style) if style else text, err=err, nl=nl)


def warn(text: str) -> None:
    say(f"Warning: {text}", err=True, fg="yellow")


def print_json(data: Any) -> None:
    text = json.dumps(data, indent=2, ensure_ascii=False, default=str)
    text = _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    click.echo(text.encode())  # As bytes: JSON is UTF-8 whatever the locale.


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, right: Collection[str] = ()
) -> None:
    """Columns named in `right` align right. Cells wrap to fit a terminal, and never in a pipe."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        text, style = value if isinstance(value, Styled) else (str(value), "")
        return Text(" ".join(clean(text).split()), style)

    table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for header in headers:
        table.add_column(
            Text(header), justify="right" if header in right else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(cell, row))
    is_terminal = sys.stdout.isatty()
    console = Console(
        width=None if is_terminal else _UNLIMITED_WIDTH,
        color_system="standard" if is_terminal and not os.environ.get("NO_COLOR") else None,
        legacy_windows=False,  # click.echo translates the colours there.
    )
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def spinner(text: str) -> Iterator[Callable[[str], None]]:
    """Show on a terminal that something slow is under way. Yields a way to change the text."""
    texts, done = [text], threading.Event()

    def spin() -> None:
        if not sys.stderr.isatty() or done.wait(_SPINNER_DELAY_S):
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(clean(text))) as status:
            while not done.wait(0.1):
                status.update(Text(clean(texts[-1])))

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield texts.append
    finally:
        done.set()
        thread.join()


def shown_path(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
