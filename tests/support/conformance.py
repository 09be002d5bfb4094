"""Runs the real `frugal worker check`."""

import json
import subprocess

from tests.support.frugal import FRUGAL, environment


def check(*arguments, patience=4, cwd=None, env=None, prefix=()):
    """Each rule's `outcome` and `why`. The patience allows for a busy machine."""
    command = [*prefix, FRUGAL, "worker", "check", "--json", "--patience", patience, *arguments]
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
    )
    assert done.stdout, done.stderr
    verdicts = json.loads(done.stdout)
    unbroken = 0 if "results" in rules(verdicts, "passed") else 3
    assert done.returncode == (1 if rules(verdicts, "broken") else unbroken)
    return verdicts


def rules(verdicts, outcome):
    """The rules with this outcome, each with the reason."""
    return {name: each["why"] for name, each in verdicts.items() if each["outcome"] == outcome}
