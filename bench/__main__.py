"""Runs the benchmarks beside their peers, and prints the sections of docs/performance.md."""

import argparse
import importlib
import os
import platform
import re
from pathlib import Path

import psutil

from bench.peers import ROOT
from bench.report import table

TITLES = {
    "stdio": "Start, search and memory",
    "windows": "Several windows",
    "routing": "Failover and the ledger",
    "extract": "Reading a page",
    "extraction": "Extraction quality",
    "pdf": "PDFs",
    "office": "Office files",
    "manuals": "Manuals kept whole",
    "entries": "Straight to an entry",
    "focus": "Focus",
    "browse": "Rendering a page",
    "deployment": "A supervised kernel",
    "cli": "The command line",
    "plugin": "The plugin",
    "plugin_savings": "The plugin's reported saving",
}
DOC = ROOT / "docs" / "performance.md"


def introduction() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpu_info.read_text()) if cpu_info.exists() else None
    return (
        "# Performance\n\n"
        "`scripts/bench` prints this page, and `scripts/bench --write [NAME…]` updates it.\n"
        "Each peer is measured in the same run as Frugal, with every provider and site on\n"
        "loopback. For times and sizes, a ratio below 1 is in Frugal's favour.\n\n"
        f"Hardware: {os.cpu_count()} cores ({model[1] if model else platform.processor()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} "
        f"{platform.machine()}, CPython {platform.python_version()}.\n"
    )


def section(name: str) -> str:
    module = importlib.import_module(f"bench.{name}")
    method = module.__doc__.strip()
    return f"## {TITLES[name]}\n\n`scripts/bench {name}`: {method}\n\n{table(module.measure())}\n"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(TITLES)}; or all")
    parser.add_argument("--write", action="store_true", help="update those sections of the page")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - TITLES.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    print(introduction())
    for name in arguments.names or TITLES:
        print(measured := section(name), flush=True)
        if arguments.write:
            written = re.split(r"\n(?=## )", DOC.read_text("utf-8")) if DOC.exists() else []
            sections = {text.partition("\n")[0]: text for text in (*written, measured)}
            in_order = [sections.pop(f"## {title}", None) for title in TITLES.values()]
            # Some figures come from tests, and have sections that no benchmark writes.
            others = [text for heading, text in sections.items() if heading.startswith("## ")]
            DOC.write_text("\n".join([introduction(), *filter(None, in_order), *others]), "utf-8")


main()
