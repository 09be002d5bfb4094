"""Each scenario has `run(calls, seed, say)`, which returns a RunRecord, and its `CHECKS`."""

from tests.soak.scenarios import mixed, outages, windows

SCENARIOS = {"mixed": mixed, "windows": windows, "outages": outages}


def check(run):
    return {name: check(run) for name, check in SCENARIOS[run.scenario].CHECKS.items()}
