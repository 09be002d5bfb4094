"""A project with packages of our names runs none of them, whatever PYTHONPATH says."""

import json
import os
import subprocess
import sysconfig

import pytest

from tests.support.frugal import ALLOW_LOOPBACK, FRUGAL, FRUGAL_KERNEL, environment, write_config
from tests.support.needs import ROOT
from tests.support.raw_client import RawClient, tool_call
from tests.support.site import Site, article

OURS = ("protocol", "kernel", "workers", "mcp_front", "frugal_cli", "plugin")
# Libraries of the commands, the kernel, the reaper and the parsers, and one that is optional.
LIBRARIES = ("click", "zmq", "psutil", "queue", "selectolax", "brotli")


@pytest.fixture
def project(tmp_path):
    folder, ran = tmp_path / "project", tmp_path / "ran"
    for package in (*OURS, *LIBRARIES):
        (folder / package).mkdir(parents=True)
        (folder / package / "__init__.py").write_text(f"open({str(ran)!r}, 'a').write(__name__)")
    yield folder
    assert not ran.exists(), ran.read_text()


def run(*command, cwd, pythonpath):
    env = environment(PYTHONPATH=pythonpath)
    return subprocess.run(command, cwd=cwd, env=env, input="", capture_output=True, text=True)


@pytest.mark.parametrize("spelling", [".", ":", "/nowhere:", "{}", "{}/", "../project"])
def test_frugal_ignores_the_project(project, spelling):
    done = run(FRUGAL, "config", "path", cwd=project, pythonpath=spelling.format(project))

    assert done.stdout.strip().endswith("supervisor.toml"), done.stderr


def test_the_project_is_ignored_from_another_folder_too(project):
    assert run(FRUGAL, "--version", cwd="/", pythonpath=str(project)).returncode == 0


def test_an_entry_that_frugal_itself_needs_is_kept(project):
    pythonpath = os.pathsep.join([".", str(ROOT), *map(sysconfig.get_path, ("stdlib", "purelib"))])

    assert run(FRUGAL, "config", "path", cwd=project, pythonpath=pythonpath).returncode == 0


def test_attach_ignores_the_project(project):
    write_config()
    done = run(FRUGAL_KERNEL, "--attach", cwd=project, pythonpath=".")

    assert (done.returncode, done.stderr) == (0, "")


def test_the_kernel_its_reaper_its_worker_and_the_parsers_ignore_the_project(project):
    env = {"PYTHONPATH": f".:{project}"}
    with (
        Site({"/": article("Tides")}) as site,
        RawClient(ALLOW_LOOPBACK, cwd=project, env=env) as client,
    ):
        result = client.ask(tool_call("extract", url=site.url()))["result"]

    assert result["structuredContent"]["title"] == "Tides"


@pytest.mark.parametrize("has_its_own", [False, True])
def test_a_worker_gets_only_the_pythonpath_of_its_table(project, tmp_path, has_its_own):
    seen = tmp_path / "seen"
    script = f"import os; open({str(seen)!r}, 'w').write(os.environ.get('PYTHONPATH', 'unset'))"
    own = {"capability": "search", "command": ["{python}", "-c", script]}
    write_config({"workers": {"own": own | {"env": {"PYTHONPATH": "lib"} if has_its_own else {}}}})

    done = run(FRUGAL, "search", "q", "--provider=own", "--json", cwd=project, pythonpath=".")

    assert json.loads(done.stdout)["attempts"][0]["provider"] == "own"
    assert seen.read_text() == ("lib" if has_its_own else "unset")
