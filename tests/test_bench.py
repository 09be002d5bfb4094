"""The benchmarks' own logic: their scores, their page and their need for data."""

import subprocess
import sys

import pytest

from bench.page import MARKED_ROW, updated
from bench.report import Row
from bench.scores import aeb_f1, table_f1, wcxb_f1
from tests.support.needs import ROOT

PAGE = """Hardware: old.

| Start-up<!--stdio:start--> | 9 ms | peer: 9 ms |
| Search<!--stdio:search-beta--> | 9 ms | beta: 9 ms | 1.00x |
| Another benchmark's<!--cli:start--> | 9 ms |
| Written by hand | 9 ms |
"""
ROWS = [
    Row("Start", "1 ms", "peer: 2 ms", "0.50x", "at most 1x", True),
    Row("Restart", "7 ms"),
    Row("Search", "3 ms", "alpha: 6 ms", "0.50x"),
    Row("Search", "3 ms", "`beta`: 1 ms", "3.00x"),
]


def test_writing_changes_only_the_figures_that_the_page_asks_for():
    assert updated(PAGE, "stdio", ROWS, "Hardware: new.").splitlines() == [
        "Hardware: new.",
        "",
        "| Start-up<!--stdio:start--> | 1 ms | peer: 2 ms |",
        "| Search<!--stdio:search-beta--> | 3 ms | `beta`: 1 ms | 3.00x |",
        "| Another benchmark's<!--cli:start--> | 9 ms |",
        "| Written by hand | 9 ms |",
    ]


@pytest.mark.parametrize(("name", "fits"), [("memory", 0), ("search", 2)])
def test_a_comment_must_name_exactly_one_row(name, fits):
    with pytest.raises(LookupError, match=f"fits {fits} rows"):
        updated(f"| Label<!--stdio:{name}--> | 9 ms |", "stdio", ROWS, "")


def test_every_comment_on_the_page_is_one_that_a_benchmark_fills():
    page = (ROOT / "docs" / "performance.md").read_text("utf-8")
    owners = [found[2] for found in MARKED_ROW.finditer(page)]

    assert len(owners) == page.count("<!--")
    assert all((ROOT / "bench" / f"{owner}.py").exists() for owner in owners)


@pytest.mark.parametrize("command", [["bench", "focus", "--corpus"], ["training"]])
def test_missing_data_is_explained(command, tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", *command, tmp_path], cwd=ROOT, capture_output=True, text=True
    )

    assert done.returncode and "Traceback" not in done.stderr
    assert all(part in done.stderr for part in ("-dev.jsonl.gz", str(tmp_path), "docs/datasets.md"))


def test_text_scores():
    assert wcxb_f1([("High tide", "high TIDE"), ("a b c", "a"), ("a", "")]) == 0.5
    # One of two runs is found, and the page without output lowers the recall alone.
    assert aeb_f1([("a b c d e", "a b c d"), ("a b", "")]) == pytest.approx(0.4)


def test_table_score():
    cells = [(0, 0, "Port"), (0, 1, "Fee"), (1, 0, "Hull"), (1, 1, "12")]
    xml = "".join(
        f'<cell start-row="{row}" start-col="{column}"><content>{text}</content></cell>'
        for row, column, text in cells
    )
    label = [f"<document><region>{xml}</region></document>".encode()]

    assert table_f1(label, ["| **Port** | Fee |\n|---|---|\n| Hull | 12 |"]) == 1
    assert table_f1(label, ["| Port | Fee |\n\nHull 12"]) == pytest.approx(0.4)
    assert table_f1(label, ["Port Fee Hull 12"]) == 0
