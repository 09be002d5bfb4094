"""Run benchmarks by name and print their tables."""

import importlib
import sys

from bench.report import table

for name in sys.argv[1:]:
    print(table(importlib.import_module(f"bench.{name}").measure()))
