"""Frugal as it is installed: from a wheel or a git URL, without the lock file, elsewhere."""

import json
import shutil
import subprocess
import sys

import pytest

from protocol import __version__
from scripts.check_imports import offences
from tests.support.frugal import environment
from tests.support.needs import ROOT, require


@pytest.mark.timeout(900)
def test_a_wheel_and_a_git_url_each_install_and_run_from_another_folder(tmp_path):
    require((ROOT / ".git").exists(), "git clone, and test the clone")
    venv, wheels = tmp_path / "venv", tmp_path / "wheels"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)

    def pip(*arguments):
        subprocess.run([venv / "bin" / "pip", "--quiet", *arguments], check=True, cwd=tmp_path)

    def frugal(*arguments):
        command = [venv / "bin" / "frugal", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment(), text=True)

    pip("wheel", "--no-deps", "--wheel-dir", wheels, ROOT)
    pip("install", *wheels.iterdir())
    assert "receipt: readability" in frugal("demo")
    assert json.loads(frugal("stats", "--json"))["calls"] == 0

    pip("uninstall", "--yes", "frugal-kernel")
    pip("install", f"git+file://{ROOT}")
    assert "receipt: readability" in frugal("demo")
    assert "wikipedia" in frugal("routes")


def test_no_lock_file_names_a_registry():
    locks = [ROOT / "requirements.lock", ROOT / "tests" / "package-lock.json"]
    for lock in [*locks, *ROOT.glob("examples/*/package-lock.json")]:
        assert '"resolved"' not in lock.read_text() and "index-url" not in lock.read_text()


def test_the_release_script_sets_the_package_and_the_plugin_together(tmp_path):
    manifest = "plugin/.claude-plugin/plugin.json"
    for name in ("scripts/release", "protocol/__init__.py", manifest, "CHANGELOG.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    assert json.loads((tmp_path / manifest).read_text())["version"] == __version__
    subprocess.run([sys.executable, tmp_path / "scripts/release", "9.8.7"], check=True)
    assert json.loads((tmp_path / manifest).read_text())["version"] == "9.8.7"
    assert '__version__ = "9.8.7"' in (tmp_path / "protocol/__init__.py").read_text()
    assert "## 9.8.7" in (tmp_path / "CHANGELOG.md").read_text()


def test_the_import_check_names_each_offence(tmp_path):
    sources = {
        "kernel": "import protocol, workers.net",
        "workers": "import mcp",
        "plugin": "import zmq",
    }
    for package, source in sources.items():
        (tmp_path / package).mkdir()
        (tmp_path / package / "a.py").write_text(source)
    assert list(offences(tmp_path)) == [
        "kernel/a.py:1: kernel may not import workers",
        "plugin/a.py:1: the plugin may use only the standard library",
        "workers/a.py:1: only the transports may import the MCP SDK",
    ]
