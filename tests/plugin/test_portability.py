"""The plugin needs only the standard library of Python 3.9, and little of that in a hook."""

import ast
import json
import shutil
import subprocess
import sys

import pytest

from tests.plugin.kit import OPUS, PLUGIN, answered, append, asked, denial, reading
from tests.support.needs import ROOT, require

SOURCES = sorted(PLUGIN.rglob("*.py"))
NEWER_THAN_39 = {"tomllib", "annotationlib", "compression"}
SLOW_TO_IMPORT = {"json", "re", "pathlib", "typing", "dataclasses", "enum", "collections"}
TORN_LINES = '{"torn": \n{"torn": "\n'


def python39():
    candidates = [*ROOT.glob(".cache/python39/**/bin/python3.9"), "python3.9", "/usr/bin/python3"]
    for candidate in filter(shutil.which, map(str, candidates)):
        version = subprocess.run([candidate, "-V"], capture_output=True, text=True).stdout
        if version.startswith("Python 3.9."):
            return candidate
    return require(None, "uv python install 3.9")


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(PLUGIN)))
def test_a_source_file_is_python_39_and_imports_only_the_standard_library(path):
    source = path.read_text()
    nodes = list(ast.walk(ast.parse(source, feature_version=(3, 9))))

    imported = [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    imported += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names - NEWER_THAN_39
    assert " | None" not in source or "from __future__ import annotations" in source


def whole_session(host, earlier_metrics=""):
    host.env |= {"FRUGAL_INLINE_BUDGET": "1", "FRUGAL_BUDGET_USD": "1"}
    host.metrics.parent.mkdir(parents=True)
    host.metrics.write_text(earlier_metrics)
    host.fire("SessionStart")
    host.prompt()
    append(host.transcript, answered(OPUS))
    assert host.use("Bash", {"command": "for f in *; do cat $f; done"}) is None
    assert denial(host.read("a.py"))
    assert host.spawn("frugal:sage") is None
    host.finish(asked("find"), *reading("a.py", 90_000), answered())
    host.spawned("completed")
    host.fire("Stop")
    host.fire("SessionEnd")
    assert host.badge() == "frugal $0.36/$0.36 saved"


def test_a_whole_session_runs_on_python_39(host):
    host.env["FRUGAL_PYTHON"] = python39()

    whole_session(host, TORN_LINES)

    assert "sonnet (override" in host.command("models", "scout=sonnet")
    assert "100% (1 of 1 prompts)" in host.command("router-stats")
    assert "Created" in host.command("setup-statusline")
    (host.project / ".claude/frugal-sensitivity.json").write_text('[{"paths": ["*.pem"]}]')
    assert "sensitivity rule" in denial(host.spawn(prompt="key.pem"))
    command = json.loads((host.config / "settings.json").read_text())["statusLine"]["command"]
    assert b"saved" in subprocess.check_output(command, shell=True, input=b"{}", env=host.env)


def test_torn_lines_in_the_metrics_change_nothing(host):
    whole_session(host, TORN_LINES)


def test_hooks_and_the_badge_import_nothing_slow(host, tmp_path):
    """With sound files: Python 3.13 imports `json` by itself to name a syntax error."""
    log, python = tmp_path / "imports", tmp_path / "python"
    host.env["FRUGAL_PYTHON"] = str(python)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -X importtime "$@" 2>> "{log}"\n')
    python.chmod(0o700)

    whole_session(host)

    imported = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert "ladder.main" in imported
    assert not imported & SLOW_TO_IMPORT


def test_nothing_is_imported_from_the_project(host):
    for name in ("ladder", "fcntl", "_json", "_blake2", "__future__"):
        (host.project / f"{name}.py").write_text("raise SystemExit('imported')")
    host.env["PYTHONPATH"] = str(host.project)

    assert host.read("a.py") is None
