"""The hooks and the badge find a Python where Windows would have one, in sh and in PowerShell."""

import json
import os
import shutil
import sys

import pytest

from tests.plugin.kit import append, denial, run_line
from tests.support.needs import ROOT, require

POWERSHELL = ROOT / ".cache" / "powershell"
STORE_STUB = "#!/bin/sh\necho 'Python was not found' >&2\nexit 49\n"
SHELLS = {"sh": ["-c"], "bash": ["-c"], "pwsh": ["-NoProfile", "-NonInteractive", "-Command"]}


@pytest.fixture(params=SHELLS)
def programs(request, host, tmp_path):
    """The only folder on the PATH."""
    search_path = os.pathsep.join([str(POWERSHELL / "powershell"), os.environ["PATH"]])
    shell = require(shutil.which(request.param, path=search_path), "scripts/install-test-tools")
    folder = tmp_path / "my programs"
    folder.mkdir()
    host.shell = [shell, *SHELLS[request.param]]
    del host.env["FRUGAL_PYTHON"]
    host.env |= {
        "PATH": str(folder),
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    return folder


def start_session(host):
    return host.start("session-start", json.dumps(host.event("SessionStart")))


@pytest.mark.parametrize("name", ["py", "python"])
def test_hooks_commands_and_the_badge_run_without_python3(host, programs, name):
    (programs / name).symlink_to(os.path.realpath(sys.executable))
    host.env |= {"FRUGAL_INLINE_BUDGET": "0", "OS": "Windows_NT"}
    host.config = host.config.with_name("it's $HOME")
    host.env["CLAUDE_CONFIG_DIR"] = str(host.config)
    append(host.config / "frugal/metrics.jsonl", run_line())
    if host.shell[0].endswith("pwsh"):
        # Claude Code rewrites the placeholder for PowerShell in this way.
        run = host.run
        host.run = lambda line, stdin: run(line.replace("${CLAUDE", "${env:CLAUDE"), stdin)

    assert denial(host.read("é.py"))
    assert "Created" in host.command("setup-statusline")
    badge = json.loads((host.config / "settings.json").read_text())["statusLine"]["command"]
    assert host.run(badge, "{}").stdout == "frugal $0.00/$3.90 saved\n"


def test_a_python_that_does_not_start_is_passed_over(host, programs):
    (programs / "python").symlink_to(os.path.realpath(sys.executable))
    for name in ("py", "python3"):
        (programs / name).write_text(STORE_STUB)
        (programs / name).chmod(0o700)
    host.env["FRUGAL_PYTHON"] = str(programs / "removed")

    done = start_session(host)

    assert done.returncode == 0
    assert "# Frugal routing" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_with_no_python_nothing_is_blocked_and_the_cure_is_named(host, programs):
    done = start_session(host)

    assert (done.returncode, done.stdout) == (1, "")
    assert "Install one, or set FRUGAL_PYTHON" in done.stderr
