"""The official suite's scenarios for a server that has only tools.

The other `tools-*` scenarios call tools that exist only in the suite's own sample server.
"""

import asyncio
import re
import shutil
import subprocess

import pytest

from tests.support.http_kernel import NO_READERS, http_kernel
from tests.support.needs import ROOT, node_modules, require

SCENARIOS = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]


@pytest.fixture(scope="module")
def suite():
    ours = ROOT / ".cache" / "node22"
    found = (shutil.which("node", path=p) for p in (ours / "bin", ours / "node_modules/.bin", None))
    node = next((node for node in found if node and _major_version(node) >= 22), None)
    require(node, "micromamba create -y -p .cache/node22 -c conda-forge nodejs=22")
    return [node, str(node_modules() / ".bin" / "conformance")]


@pytest.fixture(scope="module")
async def url(suite, tmp_path_factory):
    home = tmp_path_factory.mktemp("conformance")
    async with http_kernel(NO_READERS, token=None, args=["--allow-anon"], home=home) as kernel:
        yield kernel.url


def _major_version(node):
    return int(subprocess.check_output([node, "--version"], text=True)[1:].split(".")[0])


@pytest.mark.parametrize("scenario", SCENARIOS)
async def test_official_scenario(suite, url, scenario, tmp_path):
    command = [*suite, "server", "--url", url, "--scenario", scenario]
    run = await asyncio.to_thread(
        subprocess.run, command, cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed, 0 warnings", run.stdout), run.stdout
