"""Frugal as it is installed: from a wheel or a git URL, without the lock file, elsewhere."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from protocol import __version__
from scripts.check_imports import offences
from tests.support.frugal import BIN, environment
from tests.support.needs import ROOT, require

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
REQUIRED = [
    Requirement(line)
    for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["postgres"]
]
DECLARED = {canonicalize_name(required.name): required.specifier for required in REQUIRED}
LOCKED = [Requirement(line) for line in (ROOT / "requirements.lock").read_text().splitlines()]


@pytest.mark.timeout(900)
def test_a_wheel_and_a_git_url_each_install_and_run_from_another_folder(tmp_path):
    require((ROOT / ".git").exists(), "git clone, and test the clone")
    venv, wheels = tmp_path / "venv", tmp_path / "wheels"

    def uv(*arguments):
        variables = os.environ | {"VIRTUAL_ENV": str(venv)}
        subprocess.run([BIN / "uv", "--quiet", *arguments], check=True, cwd=tmp_path, env=variables)

    def frugal(*arguments):
        command = [venv / "bin" / "frugal", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment(), text=True)

    uv("venv", "--python", sys.executable, venv)
    uv("build", "--wheel", "--out-dir", wheels, ROOT)
    uv("pip", "install", *wheels.glob("*.whl"))
    assert "receipt: readability" in frugal("demo")
    assert json.loads(frugal("stats", "--json"))["calls"] == 0

    uv("pip", "uninstall", "frugal-kernel")
    uv("pip", "install", f"git+file://{ROOT}")
    assert "receipt: readability" in frugal("demo")
    assert "wikipedia" in frugal("routes")


def test_every_package_that_the_source_imports_is_declared():
    ours = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    imported = set()
    # The plugin has only the standard library, which the import check holds it to.
    for file in (f for name in ours if name != "plugin" for f in (ROOT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    # Which of these is imported, and installed, depends on the Python release.
    zstd = {"compression": ["backports.zstd"], "backports": ["backports.zstd"]}
    providers = packages_distributions() | zstd

    undeclared = {
        name
        for name in imported - sys.stdlib_module_names - set(ours)
        if not DECLARED.keys() & map(canonicalize_name, providers.get(name, [name]))
    }
    assert "msgspec" in imported and not undeclared


def on_machine(requirements, system, processor):
    machine = {"sys_platform": system, "platform_machine": processor}
    return {
        canonicalize_name(requirement.name): requirement.specifier
        for requirement in requirements
        if not requirement.marker or requirement.marker.evaluate(machine)
    }


@pytest.mark.parametrize(
    "machine", [("linux", "x86_64"), ("darwin", "arm64"), ("darwin", "x86_64"), ("win32", "AMD64")]
)
def test_every_declared_package_is_locked_at_a_version_that_it_allows(machine):
    locked = on_machine(LOCKED, *machine)
    for name, allowed in on_machine(REQUIRED, *machine).items():
        (exact,) = locked[name]
        assert exact.version in allowed, name


def test_only_intel_macs_are_held_to_the_last_cryptography_with_a_wheel_for_them():
    assert "49.0.0" not in on_machine(REQUIRED, "darwin", "x86_64")["cryptography"]
    assert "48.0.1" not in on_machine(REQUIRED, "darwin", "arm64")["cryptography"]


@pytest.mark.parametrize("name", ["mcp", "mcp-types", "uvicorn", "httpx"])
def test_a_package_whose_private_parts_we_use_is_capped_at_the_tested_minor(name):
    ((exact,),) = [pin.specifier for pin in LOCKED if pin.name == name]
    major, minor = exact.version.split(".")[:2]
    assert f"{major}.{int(minor) + 1}" not in DECLARED[name]


def test_the_selectolax_releases_that_cannot_work_are_ruled_out():
    assert not list(DECLARED["selectolax"].filter(["1.0.0", "1.0.1"]))


@pytest.mark.timeout(900)
def test_the_install_script_installs_the_locked_versions(tmp_path):
    # With the folder already on PATH, the script edits no shell profile.
    path = f"{tmp_path / 'bin'}:{BIN}:{os.environ['PATH']}"
    require(shutil.which("uv", path=path), "pip install uv")
    checkout, tools, bin_folder = tmp_path / "a checkout", tmp_path / "tools", tmp_path / "bin"
    skipped = shutil.ignore_patterns(".*", "tests", "node_modules")
    shutil.copytree(ROOT, checkout, ignore=skipped)
    # An old release, which an installer that ignored the lock would not choose.
    pins = ["tomlkit==0.13.3" if pin.name == "tomlkit" else str(pin) for pin in LOCKED]
    (checkout / "requirements.lock").write_text("\n".join(pins))
    variables = {
        "UV_TOOL_DIR": str(tools),
        "UV_TOOL_BIN_DIR": str(bin_folder),
        "PATH": path,
    }

    subprocess.run([checkout / "scripts/install"], check=True, env=os.environ | variables)

    assert [found.name for found in tools.rglob("tomlkit-*")] == ["tomlkit-0.13.3.dist-info"]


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
