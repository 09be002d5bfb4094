"""How long the `frugal` command keeps a person waiting."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from bench.peers import TEXT_PEERS, from_pypi
from bench.report import Row, figure, ratio_row
from kernel.ledger import Batch, Charge, Entry, Ledger, SqliteStore, new_id, utc_day
from tests.support.frugal import ALLOW_LOOPBACK, FRUGAL, environment, write_config
from tests.support.providers import Searxng
from tests.support.shared_kernel import open_window
from tests.support.site import Site, article

DAYS = 365
LANG = os.environ.get("LANG", "C.UTF-8")
# Provider, capability, share of the attempts, usual milliseconds, price in billionths of a dollar.
MIX = (
    ("searxng", "search", 30, 700, 0),
    ("youcom-free", "search", 8, 900, 0),
    ("wikipedia", "search", 4, 250, 0),
    ("serper", "search", 8, 600, 1_000_000),
    ("readability", "extract", 38, 400, 0),
    ("jina", "extract", 4, 2000, 0),
    ("firecrawl", "extract", 2, 2500, 1_000_000),
    ("playwright", "browse", 6, 1800, 0),
)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        return [_help(small), *_tools(Path(folder, "tools")), *_stats(small, large)]


def _help(home: Path) -> Row:
    ours, bare = _race([(home, [FRUGAL, "--help"]), (home, [sys.executable, "-c", "pass"])], 15)
    row = (f"{figure(ours)} ms", f"bare Python: {figure(bare)} ms", f"{ours / bare:.2f}x")
    return Row("`frugal --help`", *row, "at most 150 ms or 12x", ours <= max(150, 12 * bare))


def _tools(home: Path) -> list[Row]:
    with Searxng() as searxng, Site({"/": article()}) as site:
        shared = home / "shared"
        for each in (home, shared):
            write_config(ALLOW_LOOPBACK, {"workers": {"searxng": searxng.table}}, home=each)
        fetch = f"import httpx; httpx.get({site.url('/')!r}).raise_for_status()"
        commands = [[FRUGAL, "search", "tides"], [FRUGAL, "extract", site.url("/")]]
        runs = [(each, command) for each in (home, shared) for command in commands]
        runs += [(home, [sys.executable, "-c", fetch]), (home, _trafilatura(home, site.url("/")))]
        with open_window(shared, LANG=LANG):
            times = _race(runs, 5)
    search, extract, shared_search, shared_extract, control, peer = times
    name = "a Python script's one httpx GET"
    return [
        ratio_row("`frugal search`, start to exit, on loopback", search, name, control),
        ratio_row("`frugal extract`, start to exit, on loopback", extract, name, control),
        ratio_row("`frugal extract`, start to exit, on loopback", extract, "`trafilatura`", peer),
        ratio_row("`frugal search` with a shared kernel running", shared_search, "none", search),
        ratio_row("`frugal extract` with a shared kernel running", shared_extract, "none", extract),
    ]


def _trafilatura(home: Path, url: str) -> list[str]:
    (settings := home / "trafilatura.cfg").write_text("[DEFAULT]\nSSRF_PROTECTION = off\n")
    python = [str(from_pypi(*TEXT_PEERS) / "python"), "-W", "ignore", "-m", "trafilatura.cli"]
    command = [*python, "--markdown", f"--config-file={settings}", f"--URL={url}"]
    assert b"harbour office" in _run(home, command)
    return command


def _stats(small: Path, large: Path) -> list[Row]:
    for home, attempts in ((small, 1_000), (large, 1_000_000)):
        fill_ledger(home, attempts)
        reported = json.loads(_run(home, [FRUGAL, "stats", "--all", "--json"]))["calls"]
        assert reported == attempts, f"the bill has {reported} of {attempts} attempts"
    rows = []
    for options in ([], ["--all"]):
        few, many = _race([(home, [FRUGAL, "stats", *options]) for home in (small, large)], 5)
        title = f"`{' '.join(['frugal stats', *options])}`, a million attempts over a year"
        rows.append(ratio_row(title, many, "a thousand", few, at_most=3))
    return rows


def fill_ledger(home: Path, attempts: int, days: int = DAYS) -> None:
    """Through the kernel's own writer, with latencies as widely spread as real ones."""
    chance, now = random.Random(1), time.time()
    weights = [share for _, _, share, _, _ in MIX]
    with closing(SqliteStore(home / "ledger.db")) as store:
        for day in range(days):
            at, batch = now - (days - 1 - day) * 86400, Batch.empty()
            count = attempts // days + (day < attempts % days)
            for name, capability, _, usual_ms, price in chance.choices(MIX, weights, k=count):
                luck, latency_ms = chance.random(), round(usual_ms * chance.lognormvariate(0, 0.8))
                outcome = "error" if luck < 0.08 else "won"
                outcome = "empty" if luck > 0.95 and capability == "search" else outcome
                cost = price * (outcome != "error")
                entry = Entry(new_id(), at, "", capability, name, outcome, "", latency_ms, cost)
                batch.entries.append(entry)
                if cost:
                    batch.charges.append(Charge(entry.id, utc_day(at), name, "", cost))
            Ledger(store).write(batch, utc_day(at))


def _race(runs: list[tuple[Path, list[str]]], rounds: int) -> list[float]:
    """The median milliseconds of each, taking turns, after a round to warm the disk cache."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds + 1):
        for samples, (home, command) in zip(times, runs, strict=True):
            started = time.perf_counter()
            _run(home, command)
            samples.append((time.perf_counter() - started) * 1000)
    return [median(samples[1:]) for samples in times]


def _run(home: Path, command: list[str]) -> bytes:
    variables = environment(home, LANG=LANG)
    return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE).stdout
