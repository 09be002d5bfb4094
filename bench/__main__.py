"""Measures Frugal beside its peers, and prints each benchmark's method and figures."""

import argparse
import importlib
import os
import platform
import re
import sys
import time
from pathlib import Path

import psutil

from bench import page, peers
from bench.peers import ROOT
from bench.report import table

# Each benchmark, with what it reads from the corpus folder.
BENCHMARKS = {
    "interfaces": "",
    "stdio": "",
    "windows": "",
    "routing": "",
    "extract": "aeb-dev.jsonl.gz wcxb-dev.jsonl.gz",
    "extraction": "aeb-dev.jsonl.gz wcxb-dev.jsonl.gz wcxb-train.jsonl.gz",
    "pdf": "tables-dev wcxb-dev.jsonl.gz questions-dev.jsonl.gz",
    "office": "",
    "manuals": "",
    "entries": "",
    "focus": "xquad-dev.jsonl.gz questions-dev.jsonl.gz",
    "browse": "",
    "deployment": "",
    "cli": "",
    "plugin": "",
    "plugin_savings": "",
}
DOC = ROOT / "docs" / "performance.md"


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpu_info.read_text()) if cpu_info.exists() else None
    return (
        f"Hardware: {os.cpu_count()} cores ({model[1] if model else platform.processor()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} "
        f"{platform.machine()}, CPython {platform.python_version()}."
    )


def missing_data(name: str, corpus: Path) -> str | None:
    missing = [file for file in BENCHMARKS[name].split() if not (corpus / file).exists()]
    if not missing:
        return None
    return (
        f"`{name}` needs {', '.join(missing)}, not found in {corpus}. Name the folder with "
        "--corpus or FRUGAL_CORPUS. docs/datasets.md says where the data comes from."
    )


def run(name: str, *, write: bool) -> None:
    module, started = importlib.import_module(f"bench.{name}"), time.monotonic()
    rows = module.measure()
    print(f"\n## {name}\n\n{module.__doc__.strip()}\n")
    print(table(rows, getattr(module, "COLUMNS", ("Frugal",))))
    print(f"\nThis took {time.monotonic() - started:.0f} s.", flush=True)
    if write:
        try:
            DOC.write_text(page.updated(DOC.read_text("utf-8"), name, rows, hardware()), "utf-8")
        except LookupError as error:
            sys.exit(f"{DOC} was not updated: {error}")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; default: all"
    )
    parser.add_argument(
        "--write", action="store_true", help="update their figures in docs/performance.md"
    )
    parser.add_argument(
        "--corpus",
        type=Path,
        metavar="FOLDER",
        default=peers.CORPUS,
        help="the data of docs/datasets.md; default: $FRUGAL_CORPUS, or .cache/corpus",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    corpus = arguments.corpus.expanduser().resolve()
    missing = {name: missing_data(name, corpus) for name in arguments.names or BENCHMARKS}
    if arguments.names and any(missing.values()):
        sys.exit("\n".join(filter(None, missing.values())))
    peers.CORPUS = corpus  # No benchmark has been imported yet.
    os.chdir(ROOT)
    print(hardware())
    for name, problem in missing.items():
        if problem:
            print(f"\nSkipped: {problem}", flush=True)
        else:
            run(name, write=arguments.write)


main()
