"""Each scripted session runs in the real Claude Code twice, with and without the plugin.
The API is a mock that bills four characters a token, with prefix caching, and the main model is
opus. "Real" is the difference between the client's own two totals. The ratio is the error of the
plugin's reported saving. The scripts fix what each model does, so this tests the bill, and does not
predict what real models will save."""

import tempfile
from pathlib import Path

import pytest

from bench.report import Row
from plugin.ladder.prices import DOLLAR, dollars
from tests.plugin.sessions import SESSIONS, compare


def measure() -> list[Row]:
    try:
        return [_row(session) for session in SESSIONS]
    except pytest.skip.Exception as reason:
        return [Row("Reported saving", f"not measured: {reason}")]


def _row(session) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        result = compare(session, Path(scratch))
    totals = f"{_money(result.bare_usd)} without, {_money(result.plugin_usd)} with"
    return Row(
        "; ".join([session.__name__.replace("_", " ").capitalize(), *result.problems]),
        f"reported: {_money(result.reported_usd)}",
        f"real: {_money(result.real_usd)} ({totals})",
        f"{(result.reported_usd - result.real_usd) / abs(result.real_usd):+.0%}",
        "finishes, same sign, at most +15%",
        result.is_honest and not result.problems,
    )


def _money(usd: float) -> str:
    return dollars(round(usd * DOLLAR), 4)
